-- @description: Public tools from GitHub, most stars first.
-- @params: kind, limit (default: 20)
SELECT name, kind, stars, excerpt(description, 160) AS description, updated_at, url
FROM tools
WHERE scope = 'public' AND (:kind IS NULL OR kind = :kind)
ORDER BY stars DESC, name
LIMIT :limit
