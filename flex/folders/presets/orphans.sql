-- @description: Notes with no link to or from another file.
-- @params: limit (default: 200)
SELECT source_id, title, file_modified FROM notes WHERE NOT backlinks AND NOT outlinks
ORDER BY source_id
LIMIT :limit
