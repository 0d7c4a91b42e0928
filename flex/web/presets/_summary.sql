-- @params: whole (default: 0)
-- @query: holds
SELECT type, count(*) AS items, date(min(timestamp), 'unixepoch', 'localtime') AS first,
    date(max(timestamp), 'unixepoch', 'localtime') AS last
FROM items GROUP BY type ORDER BY items DESC LIMIT iif(:whole, -1, 8);
-- @query: feeds
SELECT substr(feed, 1, 80) AS feed, since, complete_at, substr(coalesce(error, capped), 1, 160) AS problem
FROM feeds ORDER BY error IS NULL, feed LIMIT iif(:whole, -1, 8);
-- @query: channels
SELECT channel, count(*) AS items FROM items WHERE channel IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1
LIMIT iif(:whole, -1, 5);
-- @query: tags
SELECT substr(tag, 1, 40) AS tag, count(*) AS items FROM tags GROUP BY 1 ORDER BY 2 DESC, 1
LIMIT iif(:whole, -1, 6);
-- @query: notes
SELECT 'items.id joins to search(), keyword(), vec_ops() and every item_id. thread_id is the id of the item that opens'
    || ' the thread. Some keys of the JSON in items.extra: ' || coalesce((
        SELECT group_concat(key, ' ') FROM (
            SELECT DISTINCT e.key FROM (SELECT extra FROM items ORDER BY timestamp DESC LIMIT 2000) i, json_each(i.extra) e
            ORDER BY 1 LIMIT 16
        )
    ), 'none') || '.' AS text;
-- @query: examples
SELECT '@thread ''' || replace(thread_id, '''', '''''') || '''' AS query
FROM (SELECT thread_id FROM items ORDER BY timestamp DESC, id LIMIT 1)
UNION ALL
SELECT 'SELECT id, author, url, snippet FROM keyword(''memory'') JOIN items USING (id) ORDER BY rank DESC LIMIT 5'
UNION ALL
SELECT 'SELECT thread_id, title, replies FROM threads ORDER BY replies DESC LIMIT 5';
