-- Seconds until the first deadline, reminder or escalation of any ask, negative if it has passed. NULL if no ask is live.
SELECT extract(epoch FROM min(first.at) - statement_timestamp())::float8
FROM workspaces w, LATERAL (
    (SELECT expires_at AS at FROM asks WHERE workspace = w.id AND ended_at IS NULL ORDER BY expires_at LIMIT 1)
    UNION ALL
    (
        SELECT follow_up_at FROM asks WHERE workspace = w.id AND state = 'pending' AND follow_up_at IS NOT NULL
        ORDER BY follow_up_at LIMIT 1
    )
) AS first
