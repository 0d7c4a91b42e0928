-- @description: Who has shared what, and how lately.
SELECT author, machine, kind, project, count(*) AS records, max(created_at) AS newest
FROM chunks
GROUP BY 1, 2, 3, 4
ORDER BY newest DESC
