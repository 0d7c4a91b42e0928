-- @description: A whole thread, oldest first, from the id or address of any item in it.
-- @params: id (required), limit (default: 500), whole (default: 0)
SELECT id, parent_id, type, author, created_at, score,
    iif(:whole, content, substr(content, 1, 2000))
        || iif(left_out('characters of content', 2000, length(content)), '…', '') AS content
FROM items
WHERE thread_id = coalesce(
    (SELECT thread_id FROM items WHERE id IN (:id, lower(:id), 't3_' || :id)),
    (SELECT thread_id FROM items WHERE url = :id OR id LIKE '%#' || ltrim(:id, '#') ORDER BY id LIMIT 1),
    :id
)
ORDER BY id != thread_id, timestamp, id
LIMIT :limit
