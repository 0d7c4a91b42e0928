WITH period(since, until) AS (
    SELECT :since_time, coalesce(:until_time, unixepoch())
),
chosen AS MATERIALIZED (
    SELECT s FROM _raw_sessions LEFT JOIN _enrich_projects USING (project_root), period
    WHERE end_time >= since AND start_time <= until AND (:project_name IS NULL OR project = :project_name) AND
        (:visible IS NULL OR s IN (SELECT value FROM json_each(:visible)))
)
