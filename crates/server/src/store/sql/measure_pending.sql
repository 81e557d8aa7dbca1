SELECT (SELECT coalesce(sum(pending), 0) FROM principals) AS "count!",
    coalesce(extract(epoch FROM clock_timestamp() - min(oldest.created_at)), 0)::float8 AS "oldest_seconds!"
FROM workspaces w, LATERAL (
    SELECT created_at FROM asks WHERE workspace = w.id AND state = 'pending' AND seq > 0 ORDER BY seq LIMIT 1
) AS oldest
