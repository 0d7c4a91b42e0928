-- @description: Words in the files that agents read or wrote.
-- @params: query (required), limit (default: 50)

SELECT m.target_file, m.session_id, m.tool_name, m.created_at, k.snippet AS match, m.id
FROM (
    SELECT id, rank, snippet FROM keyword(:query) k
    WHERE EXISTS (SELECT 1 FROM file_events f WHERE f.chunk_id = k.id AND f.success IS NOT 0)
    ORDER BY rank DESC LIMIT :limit
) k
CROSS JOIN messages m USING (id)
ORDER BY k.rank DESC
