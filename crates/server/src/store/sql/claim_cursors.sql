-- Gives holder $2, for $3 seconds, up to $4 free cursors of sink $1 that are behind their logs, the longest waiting
-- first. They are failing or not, as $5 says, and none is in $6.
WITH due AS MATERIALIZED (
    SELECT id FROM cursors c
    WHERE sink = $1 AND free_at <= now() AND (failures > 0) = $5 AND id <> ALL($6)
        AND disabled_at IS NULL AND seq < (SELECT head_seq FROM workspaces w WHERE w.id = c.workspace)
    ORDER BY free_at LIMIT $4
    FOR NO KEY UPDATE SKIP LOCKED
)
UPDATE cursors c SET holder = $2, free_at = clock_timestamp() + make_interval(secs => $3)
FROM due WHERE c.id = due.id
RETURNING c.id, c.workspace, c.seq, c.replays, c.failures,
    (SELECT name FROM workspaces w WHERE w.id = c.workspace) AS "workspace_name!"
