-- Seconds until the first deadline of any live ask, negative if it has passed. NULL if no ask is live.
SELECT extract(epoch FROM min(first.expires_at) - statement_timestamp())::float8
FROM workspaces w, LATERAL (
    SELECT expires_at FROM asks WHERE workspace = w.id AND ended_at IS NULL ORDER BY expires_at LIMIT 1
) AS first
