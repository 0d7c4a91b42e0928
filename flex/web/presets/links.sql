-- @description: The addresses that are linked to most.
-- @params: domain, limit (default: 20)
SELECT url, count(*) AS items, min(item_id) AS example_id
FROM links
WHERE :domain IS NULL OR domain = lower(:domain) OR substr(domain, -length(:domain) - 1) = '.' || lower(:domain)
GROUP BY url
ORDER BY items DESC, url
LIMIT :limit
