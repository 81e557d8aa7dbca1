-- One of: the account with id $1; those of workspace $2 with the name $3, or with issuer $4 and subject $5; up to $7
-- of workspace $2 after seq $6.
WITH home AS (SELECT id FROM workspaces WHERE name = $2)
SELECT a.workspace AS "workspace!", w.name AS workspace_name, a.id AS "id!", a.seq AS "seq!", a.name AS "name!",
    a.issuer AS "issuer!", a.subject AS "subject!", a.role AS "claimed_role!", a.groups AS "claimed_groups!",
    a.email AS claimed_email, p.role, p.groups, p.other_names, p.version, a.terms AS "terms!",
    a.signed_in_at AS "signed_in_at!",
    (SELECT count(*) FROM logins WHERE account_id = a.id AND expires_at > clock_timestamp()) AS "sessions!",
    p.suspended_at IS NOT NULL AS "is_suspended!"
FROM (
    SELECT * FROM accounts WHERE id = $1
    UNION ALL
    SELECT * FROM accounts WHERE workspace = (SELECT id FROM home) AND (name = $3 OR (issuer = $4 AND subject = $5))
    UNION ALL
    (SELECT * FROM accounts WHERE workspace = (SELECT id FROM home) AND seq > $6 ORDER BY seq LIMIT $7)
) AS a
JOIN workspaces w ON w.id = a.workspace
JOIN principals p ON p.workspace = a.workspace AND p.name = a.name
ORDER BY a.seq
