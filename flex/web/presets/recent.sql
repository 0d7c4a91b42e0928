-- @description: The threads with the latest activity.
-- @params: channel, type, state, limit (default: 20)
SELECT thread_id, type, channel, title, author, state, score, replies, last_at, url
FROM threads
WHERE (:channel IS NULL OR channel = :channel COLLATE NOCASE) AND (:type IS NULL OR type = :type)
    AND (:state IS NULL OR state = :state)
ORDER BY last_at DESC, thread_id
LIMIT :limit
