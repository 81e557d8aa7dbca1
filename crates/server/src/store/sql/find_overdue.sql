-- Up to $2 asks in each workspace, or in workspace $1 alone, whose deadline, reminder or escalation has come, with the
-- size of what the rules load.
SELECT w.id AS workspace, due.id AS "id!", octet_length(binding) + coalesce(octet_length(ballot), 0) AS "size!"
FROM workspaces w, LATERAL (
    (
        SELECT id, binding, ballot FROM asks
        WHERE workspace = w.id AND ended_at IS NULL AND expires_at <= statement_timestamp()
        ORDER BY expires_at LIMIT $2
    ) UNION ALL (
        SELECT id, binding, ballot FROM asks
        WHERE workspace = w.id AND state = 'pending' AND follow_up_at <= statement_timestamp()
        ORDER BY follow_up_at LIMIT $2
    )
    LIMIT $2
) AS due
WHERE $1::int IS NULL OR w.id = $1
