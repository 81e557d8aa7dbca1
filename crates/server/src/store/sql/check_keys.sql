-- Those of the keys $1 that still admit someone, each with the version of its principal's rights. A suspended person's
-- key admits nobody. After a restore, a key may not be there at all.
SELECT wanted AS "id!", found.version
FROM unnest($1::uuid[]) AS wanted, LATERAL (
    SELECT p.version FROM keys k JOIN principals p ON p.workspace = k.workspace AND p.name = k.principal
    WHERE k.id = wanted AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > clock_timestamp())
        AND (p.suspended_at IS NULL OR p.role = 'agent')
    LIMIT 1
) AS found
