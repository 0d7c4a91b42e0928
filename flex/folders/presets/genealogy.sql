-- @description: The files in which an idea comes up, oldest first.
-- @params: concept (required), whole (default: 0)

-- @query: timeline
SELECT * FROM (
    -- A note's own day counts as it is written. SQLite would take any number for a day of the Julian calendar.
    SELECT source_id, coalesce(
        (SELECT day FROM (SELECT substr(s.note_created, 1, 10) AS day) WHERE date(day) = day),
        date(s.file_modified, 'localtime')
    ) AS file_date, s.title
    FROM (SELECT id, score FROM search(:concept) WHERE score > 0.25) h
    CROSS JOIN chunks c USING (id) CROSS JOIN sources s USING (source_id)
    GROUP BY source_id
    ORDER BY max(h.score) DESC
    LIMIT iif(:whole, -1, 15)
)
ORDER BY file_date, source_id

-- @query: hub_sources
SELECT source_id, title, round(1.0 * backlinks / (SELECT count(*) FROM notes), 4) AS centrality
FROM notes
WHERE backlinks AND source_id IN (
    SELECT source_id FROM (SELECT id FROM search(:concept) WHERE score > 0.25) CROSS JOIN chunks USING (id)
)
ORDER BY backlinks DESC, source_id
LIMIT iif(:whole, -1, 5)

-- @query: excerpts
SELECT h.snippet AS excerpt, c.source_id, c.id
FROM (SELECT id, snippet FROM search(:concept) WHERE score > 0.25 LIMIT iif(:whole, -1, 6)) h
CROSS JOIN chunks c USING (id)
