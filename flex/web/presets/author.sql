-- @description: What one person wrote or co-wrote, newest first.
-- @params: name (required), limit (default: 20)
SELECT i.id, i.type, i.thread_id, i.created_at, i.score,
    substr(i.content, 1, 300) || iif(length(i.content) > 300, '…', '') AS content, i.url
FROM authors a JOIN items i ON i.id = a.item_id
WHERE a.author = :name
ORDER BY i.timestamp DESC, i.id
LIMIT :limit
