-- @description: Threads that mention this item, that it mentions, or that share a link or an author with it.
-- @params: id (required), limit (default: 20)
WITH own AS (SELECT id FROM items WHERE id = :id OR thread_id = :id), ties (id, how, weight) AS (
    SELECT item_id, 'mentions it', 8 FROM mentions WHERE target_id = :id
    UNION SELECT target_id, 'is mentioned', 8 FROM mentions WHERE item_id IN own
    UNION SELECT item_id, 'same link', 3 FROM links WHERE url IN (SELECT url FROM links WHERE item_id IN own)
    UNION SELECT a.item_id, 'same author', 1 FROM authors a JOIN items i ON i.id = a.item_id AND i.id = i.thread_id
        WHERE a.author IN (SELECT author FROM authors WHERE item_id = :id)
)
SELECT i.thread_id, o.title, o.state, group_concat(DISTINCT t.how) AS how, o.url
FROM ties t CROSS JOIN items i ON i.id = t.id LEFT JOIN items o ON o.id = i.thread_id
WHERE i.thread_id != :id AND i.id != :id
GROUP BY i.thread_id
ORDER BY sum(DISTINCT t.weight) DESC, max(i.timestamp) DESC
LIMIT :limit
