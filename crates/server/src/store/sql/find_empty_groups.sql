-- Those of the groups $2 in which nobody in workspace $1 can answer.
SELECT unnest($2::text[]) AS "name!"
EXCEPT
SELECT unnest(groups) FROM principals p
WHERE workspace = $1 AND role IN ('operator', 'admin') AND suspended_at IS NULL AND groups && $2 AND (
    EXISTS (SELECT FROM accounts a WHERE a.workspace = $1 AND a.name = p.name) OR EXISTS (
        SELECT FROM keys k
        WHERE k.workspace = $1 AND k.principal = p.name AND revoked_at IS NULL AND NOT is_invitation
            AND (expires_at IS NULL OR expires_at > now())
    )
)
ORDER BY 1
