-- One of: the key with hash $1; the key with id $2; the root key, if $3; up to $6 keys of workspace $4 after seq $5,
-- which are those of the principal $7 if that is not null.
SELECT k.workspace AS "workspace!", w.name AS workspace_name, k.id AS "id!", k.secret_hash AS "secret_hash!",
    k.seq AS "seq!", p.name, p.role, p.groups, k.only_binding, k.is_root AS "is_root!", k.created_at AS "created_at!",
    k.expires_at, k.revoked_at, clock_timestamp() AS "now!",
    k.token_key, k.label, k.prefix, k.created_by, k.last_used_at, k.is_invitation AS "is_invitation!", p.other_names, p.version,
    p.suspended_at IS NOT NULL AS "is_suspended!"
FROM (
    SELECT * FROM keys WHERE secret_hash = $1
    UNION ALL
    SELECT * FROM keys WHERE id = $2
    UNION ALL
    SELECT * FROM keys WHERE $3 AND is_root AND revoked_at IS NULL
    UNION ALL
    (
        SELECT * FROM keys
        WHERE workspace = (SELECT id FROM workspaces WHERE name = $4) AND seq > $5 AND ($7::text IS NULL OR principal = $7)
        ORDER BY seq LIMIT $6
    )
) AS k
JOIN workspaces w ON w.id = k.workspace
JOIN principals p ON p.workspace = k.workspace AND p.name = k.principal
ORDER BY k.seq
