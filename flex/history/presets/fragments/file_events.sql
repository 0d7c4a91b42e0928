-- The events of the file under each of its names. A move shows once, on the row of the new name.
events AS (
    SELECT n, s, f.path, f.operation, f.inferred, f.content_hash, f.change, f.moved_to, m.timestamp, m.position,
        m.success, m.tool_name, m.agent_id, m.cwd
    FROM json_each(:file_spans) span
    CROSS JOIN _edges_file f ON f.path = span.value ->> 0
    CROSS JOIN _raw_messages m USING (n)
    WHERE coalesce(m.timestamp, 0) BETWEEN span.value ->> 1 AND (span.value ->> 2) - 1
        AND (f.moved_to IS NULL OR f.moved_to NOT IN (SELECT value ->> 0 FROM json_each(:file_spans))) AND
-- @include: visible
)
