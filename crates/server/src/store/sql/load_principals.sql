-- The standing and the backlog of each name ($1, $2). Someone who has only an account has no row in `principals`.
SELECT wanted.workspace AS "workspace!", wanted.name AS "name!",
    coalesce(p.pending, 0) AS "pending!", coalesce(p.granted, 0) AS "granted!",
    (SELECT true FROM suspensions WHERE workspace = wanted.workspace AND name = wanted.name) IS TRUE AS "is_suspended!",
    coalesce(
        CASE WHEN p.role = 'agent' THEN true END,
        (
            SELECT true FROM keys
            WHERE workspace = wanted.workspace AND principal = wanted.name AND revoked_at IS NULL
                AND (expires_at IS NULL OR expires_at > clock_timestamp())
            ORDER BY expires_at DESC LIMIT 1
        ),
        (SELECT true FROM accounts WHERE workspace = wanted.workspace AND name = wanted.name),
        false
    ) AS "has_access!",
    clock_timestamp() AS "now!"
FROM unnest($1::int[], $2::text[]) AS wanted (workspace, name) LEFT JOIN LATERAL (
    SELECT * FROM principals WHERE workspace = wanted.workspace AND name = wanted.name LIMIT 1
) AS p ON true
