-- How many cursors sink $1 has, how many are failing, and whether any could be claimed.
SELECT count(*) AS "all!", count(*) FILTER (WHERE failures > 0) AS "failing!",
    count(*) FILTER (
        WHERE disabled_at IS NULL AND free_at <= now() AND seq < (SELECT head_seq FROM workspaces WHERE id = workspace)
    ) > 0 AS "any_due!"
FROM cursors WHERE sink = $1
