-- `prompt_behind` has the prompt that led to each call in `shown`. One pass over a session finds them all.
prompts AS MATERIALIZED (
    SELECT n, s, position, timestamp, row_number() OVER (ORDER BY s, position) AS number
    FROM _raw_messages p INDEXED BY messages_by_session
    WHERE s IN (SELECT s FROM shown) AND type IN ('user_prompt', 'agent_prompt', 'command') AND agent_id IS NULL AND (
        SELECT
-- @include: asks_for_work
        FROM _raw_chunks c WHERE c.n = p.n
    )
),
-- A sub-agent counts its positions apart from its parent's, so its calls are placed by their time.
placed AS MATERIALIZED (
    SELECT call, iif(agent_id IS NULL, max(number) OVER (PARTITION BY s ORDER BY position),
        max(number) OVER (PARTITION BY s ORDER BY timestamp)) AS number
    FROM (
        SELECT NULL AS call, s, position, timestamp, NULL AS agent_id, number FROM prompts
        UNION SELECT n, s, position, timestamp, agent_id, NULL FROM shown
    )
),
prompt_behind AS MATERIALIZED (
    SELECT call AS n, (SELECT substr(content, 1, 1000) FROM _raw_chunks c WHERE c.n = prompts.n) AS prompt
    FROM placed JOIN prompts USING (number) WHERE call IS NOT NULL
)
