-- @description: The best notes by words and meaning.
-- @params: query (required), limit (default: 10)
SELECT n.id, round(h.score, 2) AS score, n.scope, n.tags, n.text
FROM (SELECT id, score FROM search(:query) WHERE score > 0.25 LIMIT :limit) h
CROSS JOIN notes n USING (id)
ORDER BY h.score DESC
