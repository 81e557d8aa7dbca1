-- The access status, the rights and the backlog of each name ($1, $2). Each row also says whether any of the asks ($3, $4)
-- exists, a person has denied any of the subjects ($5, $6), and a grant may be active for any of the covers ($7, $8).
SELECT p.workspace, p.name, p.pending, p.granted, p.role, p.groups, p.other_names, p.version,
    p.suspended_at IS NOT NULL AS "is_suspended!",
    coalesce(
        CASE WHEN p.role = 'agent' THEN true END,
        (
            SELECT true FROM keys
            WHERE workspace = wanted.workspace AND principal = wanted.name AND revoked_at IS NULL AND NOT is_invitation
                AND (expires_at IS NULL OR expires_at > clock_timestamp())
            ORDER BY expires_at DESC LIMIT 1
        ),
        (SELECT true FROM accounts WHERE workspace = wanted.workspace AND name = wanted.name),
        false
    ) AS "has_access!",
    EXISTS (
        SELECT FROM unnest($3::int[], $4::uuid[]) AS probe (workspace, id), LATERAL (
            SELECT FROM asks WHERE workspace = probe.workspace AND id = probe.id LIMIT 1
        ) AS found
    ) AS "has_asks!",
    EXISTS (
        SELECT FROM unnest($5::int[], $6::bytea[]) AS probe (workspace, subject), LATERAL (
            SELECT FROM asks
            WHERE workspace = probe.workspace AND subject = probe.subject AND decision = 'deny' AND answered_via = 'operator'
            ORDER BY seq DESC LIMIT 1
        ) AS found
    ) AS "has_denials!",
    EXISTS (
        SELECT FROM unnest($7::int[], $8::bytea[]) AS probe (workspace, cover), LATERAL (
            SELECT FROM grants
            WHERE workspace = probe.workspace AND cover = probe.cover AND expires_at > now() AND revoked_at IS NULL
            ORDER BY expires_at DESC LIMIT 1
        ) AS found
    ) AS "has_grants!",
    clock_timestamp() AS "now!"
FROM unnest($1::int[], $2::text[]) AS wanted (workspace, name), LATERAL (
    SELECT * FROM principals WHERE workspace = wanted.workspace AND name = wanted.name LIMIT 1
) AS p
