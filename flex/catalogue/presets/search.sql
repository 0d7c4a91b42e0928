-- @description: The tools that best match, installed or public.
-- @params: query (required), limit (default: 10)
SELECT t.id, round(max(h.score), 2) AS score, t.kind, t.name, t.scope, group_concat(DISTINCT t.host) AS hosts, t.stars,
    coalesce(t.path, t.url) AS source_id, h.snippet
FROM search(:query) h CROSS JOIN tools t ON t.id = h.id
WHERE h.score > 0.25
GROUP BY t.kind, t.name, source_id
ORDER BY max(h.score) DESC
LIMIT :limit
