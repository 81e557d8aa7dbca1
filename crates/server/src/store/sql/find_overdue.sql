-- Up to $2 overdue asks in each workspace, or in workspace $1 alone, with the size of what the rules load.
SELECT w.id AS workspace, due.id, due.size AS "size!"
FROM workspaces w, LATERAL (
    SELECT id, octet_length(binding) + coalesce(octet_length(ballot), 0) AS size FROM asks
    WHERE workspace = w.id AND ended_at IS NULL AND expires_at <= statement_timestamp()
    ORDER BY expires_at LIMIT $2
) AS due
WHERE $1::int IS NULL OR w.id = $1
