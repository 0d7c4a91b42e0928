-- @description: The items with a label, flair or category, newest first.
-- @params: tag (required), state, limit (default: 20)
SELECT i.id, i.type, i.title, i.author, i.state, i.created_at, i.url
FROM tags t JOIN items i ON i.id = t.item_id
WHERE t.tag = :tag AND (:state IS NULL OR i.state = :state)
ORDER BY i.timestamp DESC, i.id
LIMIT :limit
