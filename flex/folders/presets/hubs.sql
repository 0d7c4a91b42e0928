-- @description: The notes that most others link to.
-- @params: limit (default: 20)
SELECT source_id, title, backlinks, outlinks FROM notes WHERE backlinks
ORDER BY backlinks DESC, outlinks DESC, source_id
LIMIT :limit
