-- @description: Who writes most.
-- @params: limit (default: 20)
SELECT a.author, count(*) AS items, count(DISTINCT i.thread_id) AS threads, sum(i.score) AS score,
    max(i.created_at) AS last_at
FROM authors a JOIN items i ON i.id = a.item_id
GROUP BY a.author
ORDER BY items DESC, a.author
LIMIT :limit
