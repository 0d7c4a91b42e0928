-- @params: whole (default: 0)
-- @query: scopes
SELECT scope, count(*) AS notes FROM notes GROUP BY scope;
-- @query: tags
SELECT tag, count(*) AS notes FROM note_tags GROUP BY tag ORDER BY notes DESC, tag LIMIT iif(:whole, -1, 20);
-- @query: examples
SELECT '@recall how do we deploy' AS query
UNION ALL SELECT 'SELECT id, text FROM keyword(''timeout'') JOIN notes USING (id)'
UNION ALL SELECT 'ATTACH ''history'' AS h; SELECT n.text, m.content FROM notes n JOIN h.messages m ON m.id = n.origin'
