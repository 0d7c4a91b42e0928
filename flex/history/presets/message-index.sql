-- @description: The opening of each prompt and reply; the last ones, or with tail=0 the first.
-- @params: session (required), chars (default: 60), limit (default: 1000), tail (default: 1), role (default: all), compact (default: 0)
WITH numbered AS (
    SELECT row_number() OVER (ORDER BY timestamp, position) AS message_number, id, type, created_at,
        replace(replace(substr(content, 1, :chars), char(13), ''), char(10), ' ') AS opening,
        length(content) AS full_chars
    FROM messages
    WHERE session_id = :session_id AND agent_id IS NULL AND +type IN ('user_prompt', 'agent_prompt', 'assistant')
),
kept AS (
    SELECT *, iif(type = 'assistant', 'assistant', 'user') AS role, count(*) OVER () AS total_turns
    FROM numbered
    WHERE :role_type = 'all' OR (type = 'assistant') = (:role_type = 'assistant')
    ORDER BY iif(:tail, -message_number, message_number)
    LIMIT :limit
)
SELECT message_number, iif(:compact, substr(role, 1, 1), role) AS role, opening, full_chars,
    iif(:compact, NULL, id) AS message_id, iif(:compact, NULL, created_at) AS created_at,
    total_turns, max(0, total_turns - :limit) AS omitted
FROM kept
ORDER BY message_number
