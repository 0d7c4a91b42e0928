-- @description: One item whole, from its id or address.
-- @params: id (required)
SELECT *,
    (SELECT group_concat(author, ', ') FROM (SELECT author FROM authors WHERE item_id = i.id ORDER BY position)) AS authors,
    (SELECT group_concat(tag, ', ') FROM tags WHERE item_id = i.id) AS tags,
    (SELECT group_concat(url, ' ') FROM links WHERE item_id = i.id) AS links
FROM items i
WHERE id = coalesce((SELECT id FROM items WHERE id = :id), (SELECT id FROM items WHERE id = lower(:id)),
    (SELECT id FROM items WHERE url = :id))
