-- @description: The files that are changed in the same turns as this one, leaving out turns that changed over 20.
-- @params: path (required), limit (default: 15)
-- @needs: enrichments
SELECT other_path AS path, count(DISTINCT turn_id) AS turns, count(DISTINCT session_id) AS sessions,
    datetime(max(timestamp), 'unixepoch') AS last_seen
-- Under each name that the file has had.
FROM json_each(:file_spans) span CROSS JOIN co_changes c
WHERE c.path = span.value ->> 0 AND coalesce(timestamp, 0) < span.value ->> 2
GROUP BY other_path
ORDER BY turns DESC, last_seen DESC, other_path
LIMIT :limit
