-- @description: The best matches by words and meaning.
-- @params: query (required), limit (default: 10)
SELECT c.id, round(h.score, 2) AS score, c.source_id, c.start_line, c.end_line, c.section_title, h.snippet
FROM (SELECT id, score, snippet FROM search(:query) WHERE score > 0.25 LIMIT :limit) h
CROSS JOIN chunks c USING (id)
ORDER BY h.score DESC
