-- Up to $2 asks and $2 grants in each workspace that ended over $1 seconds ago and still have their text.
SELECT w.id AS workspace, old.id AS "id!", old.size AS "size!", old.is_grant AS "is_grant!"
FROM workspaces w, LATERAL (
    (
        SELECT id, octet_length(binding) + coalesce(octet_length(ballot), 0) AS size, false AS is_grant FROM asks
        WHERE workspace = w.id AND erased_at IS NULL AND ended_at < statement_timestamp() - make_interval(secs => $1)
        ORDER BY ended_at LIMIT $2
    ) UNION ALL (
        SELECT id, octet_length(binding), true FROM grants
        WHERE workspace = w.id AND erased_at IS NULL
            AND least(expires_at, revoked_at) < statement_timestamp() - make_interval(secs => $1)
        ORDER BY least(expires_at, revoked_at) LIMIT $2
    )
) AS old
