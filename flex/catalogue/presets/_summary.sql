-- @params: whole (default: 0)
-- @query: holds
SELECT coalesce(host, iif(scope = 'public', 'GitHub', 'no host')) AS host, sum(kind = 'skill') AS skills,
    sum(kind = 'mcp_server') AS mcp_servers, sum(kind = 'hook') AS hooks, sum(kind = 'plugin') AS plugins
FROM tools GROUP BY 1 ORDER BY count(*) DESC;
-- @query: topics
SELECT feed AS topic, complete_at, substr(coalesce(error, capped), 1, 160) AS problem FROM feeds LIMIT iif(:whole, -1, 8);
-- @query: notes
SELECT 'scope: user, project, or public (on GitHub, not installed). A hook is named after its event. No value of a'
    || ' variable, header or flag is stored. call_pattern is a GLOB for messages.tool_name in history.' AS text;
-- @query: examples
SELECT '@unused' AS query
UNION ALL
SELECT 'ATTACH ''history'' AS h; SELECT t.name, m.tool_name, count(*) AS calls FROM h.messages m CROSS JOIN tools t'
    || ' ON t.host = m.host AND m.tool_name GLOB t.call_pattern GROUP BY 1, 2';
