-- Those of the keys $1 that no longer admit anyone, a suspended person's among them.
-- After a restore, a key may not be there at all.
SELECT wanted AS "id!" FROM unnest($1::uuid[]) AS wanted
WHERE (
    SELECT revoked_at IS NULL AND (expires_at IS NULL OR expires_at > clock_timestamp()) AND (
        SELECT role FROM suspensions JOIN principals USING (workspace, name)
        WHERE workspace = k.workspace AND name = k.principal AND role <> 'agent'
    ) IS NULL
    FROM keys k WHERE id = wanted
) IS NOT TRUE
