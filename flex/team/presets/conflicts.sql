-- @description: Versions that lost to a later one from another machine, newest first.
-- @params: limit (default: 20)
SELECT id, editor, machine, written_at, content AS lost, winner FROM conflicts ORDER BY written_at DESC, id LIMIT :limit
