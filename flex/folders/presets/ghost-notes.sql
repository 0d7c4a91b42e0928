-- @description: Notes that are linked to but do not exist.
-- @params: limit (default: 200), whole (default: 0)
WITH ghosts AS MATERIALIZED (
    SELECT min(target) AS raw_target, count(DISTINCT source_id) AS mentions, json_group_array(DISTINCT source_id) AS files
    FROM (
        SELECT source_id, target, key FROM _raw_links JOIN _raw_files USING (f)
        WHERE to_path IS NULL AND (kind != 'markdown' OR target LIKE '%.md')
        ORDER BY source_id
    )
    -- A missing attachment is no note.
    WHERE substr(key, -4) NOT IN
        ('.png', '.jpg', 'jpeg', '.gif', '.svg', '.bmp', 'webp', 'avif', '.pdf', '.mp3', '.m4a', '.wav', '.mp4', '.mov')
    -- By the name in any case, and the folder before it.
    GROUP BY key, lower(rtrim(target, replace(target, '/', '')))
    ORDER BY mentions DESC, 1
    LIMIT :limit
)
SELECT raw_target, mentions,
    (SELECT group_concat(value) FROM json_each(files) WHERE :whole OR key < 10)
        || coalesce(' +' || left_out('files in linked_from', 10, mentions), '') AS linked_from
FROM ghosts
ORDER BY mentions DESC, raw_target
