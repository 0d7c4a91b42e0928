-- @description: What agents saw of a file, with previews.
-- @params: path (required), limit (default: 30)

-- @gather: observed
-- @include: observations

-- @query:
SELECT * FROM observed ORDER BY created_at DESC, position DESC LIMIT :limit
