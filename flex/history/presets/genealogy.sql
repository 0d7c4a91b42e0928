-- @description: The sessions in which an idea came up, oldest first.
-- @params: concept (required), whole (default: 0)

-- @query: timeline
SELECT * FROM (
    SELECT m.session_id AS source_id, date(min(m.timestamp), 'unixepoch', 'localtime') AS file_date, m.title, m.project,
        count(*) AS mentions
    FROM (SELECT id, score FROM search(:concept) WHERE score > 0.25) h CROSS JOIN messages m USING (id)
    GROUP BY m.session_id
    ORDER BY max(h.score) DESC
    LIMIT iif(:whole, -1, 15)
)
ORDER BY file_date, source_id

-- @query: hub_sources
SELECT session_id AS source_id, title, centrality
FROM sessions
WHERE is_hub AND session_id IN (
    SELECT m.session_id
    FROM (SELECT id FROM search(:concept) WHERE score > 0.25) h CROSS JOIN messages m USING (id)
)
ORDER BY centrality DESC
LIMIT iif(:whole, -1, 5)

-- @query: excerpts
SELECT h.snippet AS excerpt, m.session_id AS source_id, m.id, m.created_at
FROM (SELECT id, snippet FROM search(:concept) WHERE score > 0.25 LIMIT iif(:whole, -1, 6)) h
CROSS JOIN messages m USING (id)
ORDER BY m.timestamp
