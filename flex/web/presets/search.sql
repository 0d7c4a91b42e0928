-- @description: The best matches by words and meaning, each with its thread and address.
-- @params: query (required), limit (default: 10)
SELECT i.id, round(h.score, 2) AS score, i.type, i.thread_id,
    coalesce(o.title, json_extract(i.extra, '$.thread_title')) AS title, i.author, i.created_at, i.url, h.snippet
FROM (SELECT id, score, snippet FROM search(:query) WHERE score > 0.25 LIMIT :limit) h
CROSS JOIN items i ON i.id = h.id
LEFT JOIN items o ON o.id = i.thread_id
ORDER BY h.score DESC
