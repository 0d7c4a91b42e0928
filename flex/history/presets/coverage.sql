-- @description: What share of the rows has each optional column filled.

-- @gather: filled
SELECT count(*) AS messages, count(timestamp) AS timed, count(cwd) AS placed, count(git_branch) AS branched,
    count(tool_name) AS calls, count(success) AS settled, count(exit_status) AS exited, count(target_file) AS targeted
FROM _raw_messages
WHERE
-- @include: visible

-- @query: coverage
WITH m AS MATERIALIZED (
    SELECT total(messages) AS messages, total(timed) AS timed, total(placed) AS placed, total(branched) AS branched,
        total(calls) AS calls, total(settled) AS settled, total(exited) AS exited, total(targeted) AS targeted
    FROM filled
),
s AS MATERIALIZED (
    SELECT count(*) AS sessions, count(title) AS titled, count(project) AS projects, count(git_root) AS in_git,
        count(centrality) AS ranked, count(community_id) AS grouped
    FROM sessions
),
shares(field, part, whole, note) AS (
    SELECT 'timestamp', timed, messages, 'of messages' FROM m
    UNION ALL SELECT 'cwd', placed, messages, 'of messages' FROM m
    UNION ALL SELECT 'git_branch', branched, messages, 'of messages; not every host records it' FROM m
    UNION ALL SELECT 'success', settled, calls, 'of tool calls; NULL where the transcript does not say' FROM m
    UNION ALL SELECT 'exit_status', exited, calls, 'of tool calls; only commands have one' FROM m
    UNION ALL SELECT 'target_file', targeted, calls, 'of tool calls; only those that name a file' FROM m
    UNION ALL SELECT 'title', titled, sessions, 'of sessions' FROM s
    UNION ALL SELECT 'project', projects, sessions, 'of sessions' FROM s
    UNION ALL SELECT 'git_root', in_git, sessions, 'of sessions; the repository must be on this machine' FROM s
    UNION ALL SELECT 'centrality', ranked, sessions, 'of sessions; `flex sync` fills it' FROM s
    UNION ALL SELECT 'community_id', grouped, sessions, 'of sessions; one that resembles no other has none' FROM s
)
SELECT field, round(100.0 * part / nullif(whole, 0), 1) || '%' AS coverage, note FROM shares
