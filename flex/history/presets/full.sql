-- @description: One message whole; for a tool call, its input and output.
-- @params: id (required)
SELECT :id AS requested_id, id AS resolved_id, session_id, position, tool_name, target_file, type,
    CASE WHEN file_body IS NULL THEN 'content' ELSE 'file_body' END AS source_column,
    1 AS full_available, 0 AS stripped_wrapper, length(content) AS content_len,
    length(coalesce(file_body, content)) AS source_body_len, length(coalesce(file_body, content)) AS body_len,
    coalesce(file_body, content) AS body, tool_input, success, created_at
FROM messages
WHERE id = :message_id
