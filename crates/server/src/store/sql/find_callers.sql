-- Each way in which the principal named $2 in workspace $1 can act now: as their account, if it signed in under the
-- settings $3 within $4 seconds, and as the holder of each valid key. Those with no filter come first.
SELECT p.workspace, p.role, p.groups, p.other_names, p.version, way.key_id, way.only_binding
FROM workspaces w JOIN principals p ON p.workspace = w.id, LATERAL (
    SELECT NULL::uuid AS key_id, NULL::text AS only_binding, NULL::bigint AS seq FROM accounts a
    WHERE a.workspace = w.id AND a.name = p.name AND terms = $3 AND signed_in_at > now() - make_interval(secs => $4)
    UNION ALL
    SELECT id, only_binding, seq FROM keys k
    WHERE k.workspace = w.id AND k.principal = p.name AND revoked_at IS NULL AND NOT is_invitation
        AND (expires_at IS NULL OR expires_at > clock_timestamp())
) AS way
WHERE w.name = $1 AND p.name = $2 AND p.suspended_at IS NULL
ORDER BY way.only_binding IS NOT NULL, way.seq DESC
LIMIT 1000
