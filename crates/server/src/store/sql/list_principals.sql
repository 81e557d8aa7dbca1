-- The principal named $2 in workspace $1, or else up to $6 of its principals after the first $5, in order of name.
-- Those have a role in $3, and are suspended if $4.
WITH home AS (SELECT id FROM workspaces WHERE name = $1)
SELECT p.name AS "name!", p.role AS "role!", p.groups AS "groups!", p.email, p.aliases AS "aliases!", p.muted AS "muted!",
    p.suspended_by, p.suspended_at, valid.keys AS "keys!", valid.invitations > 0 AS "is_invited!",
    (SELECT id FROM accounts a WHERE a.workspace = p.workspace AND a.name = p.name) AS account_id
FROM (
    SELECT * FROM principals WHERE workspace = (SELECT id FROM home) AND name = $2
    UNION ALL
    (
        SELECT * FROM principals
        WHERE workspace = (SELECT id FROM home) AND role = ANY ($3) AND (suspended_at IS NOT NULL OR NOT $4)
        ORDER BY name OFFSET $5 LIMIT $6
    )
) AS p, LATERAL (
    SELECT count(*) FILTER (WHERE NOT is_invitation) AS keys, count(*) FILTER (WHERE is_invitation) AS invitations
    FROM keys k
    WHERE k.workspace = p.workspace AND k.principal = p.name AND revoked_at IS NULL
        AND (expires_at IS NULL OR expires_at > clock_timestamp())
) AS valid
ORDER BY p.name
