-- The rights and the backlog of each name ($1, $2), and until when it has access. Access with no end counts as a day.
SELECT p.workspace, p.name, p.pending, p.granted, p.role, p.groups, p.other_names, p.version,
    p.suspended_at IS NOT NULL AS "is_suspended!",
    coalesce(
        CASE WHEN p.role = 'agent' THEN now() + interval '1 day' END,
        (
            SELECT coalesce(expires_at, now() + interval '1 day') FROM keys
            WHERE workspace = wanted.workspace AND principal = wanted.name AND revoked_at IS NULL AND NOT is_invitation
                AND (expires_at IS NULL OR expires_at > clock_timestamp())
            ORDER BY expires_at DESC LIMIT 1
        ),
        (SELECT now() + interval '1 day' FROM accounts WHERE workspace = wanted.workspace AND name = wanted.name)
    ) AS access_until,
    clock_timestamp() AS "now!"
FROM unnest($1::int[], $2::text[]) AS wanted (workspace, name), LATERAL (
    SELECT * FROM principals WHERE workspace = wanted.workspace AND name = wanted.name LIMIT 1
) AS p
