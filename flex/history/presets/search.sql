-- @description: The best matches by words and meaning, grouped by session; it favours the current project.
-- @params: query (required), limit (default: 10), project, host, since, until
-- The score cuts off what only resembles the question from afar.
SELECT m.id, round(h.score, 2) AS score, m.session_id, m.project, m.host, m.created_at, m.type, h.snippet,
    '@full ' || m.id AS more
FROM (SELECT id, score, snippet FROM search(:query, :prefilter, :caller_project) WHERE score > 0.25 LIMIT :limit) h
CROSS JOIN messages m USING (id)
ORDER BY max(h.score) OVER (PARTITION BY m.session_id) DESC, m.session_id, h.score DESC
