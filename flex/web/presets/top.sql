-- @description: The threads with the most votes and replies, of all time or of the last days.
-- @params: days (default: 0), channel, limit (default: 20)
SELECT thread_id, type, channel, title, author, score, replies, participants, created_at, url
FROM threads
WHERE (:days = 0 OR last_at >= datetime('now', -:days || ' days'))
    AND (:channel IS NULL OR channel = :channel COLLATE NOCASE)
ORDER BY coalesce(score, 0) + replies DESC, last_at DESC, thread_id
LIMIT :limit
