-- @description: Sessions that link one community of work to another.
-- @params: limit (default: 20)
-- @needs: enrichments
SELECT session_id AS session, title, community_id, centrality, community_label, project
FROM sessions
WHERE is_bridge = 1
ORDER BY centrality DESC, session_id
LIMIT :limit
