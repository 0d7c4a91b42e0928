-- @description: What is installed.
-- @params: host, kind
SELECT id, kind, name, host, project, plugin, enabled,
    substr(coalesce(description, command, url), 1, 120)
        || iif(length(coalesce(description, command, url)) > 120, '…', '') AS about
FROM tools
WHERE scope != 'public' AND (:host IS NULL OR host = :host) AND (:kind IS NULL OR kind = :kind)
ORDER BY host, kind, name, id
