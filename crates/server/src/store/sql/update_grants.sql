UPDATE grants SET
    uses = g.uses, revoked_at = g.revoked_at, revoked_by = g.revoked_by, erased_at = g.erased_at,
    arguments = CASE WHEN g.erased_at IS NULL THEN arguments ELSE '{}' END,
    pattern = CASE WHEN g.erased_at IS NULL THEN grants.pattern ELSE g.pattern END
FROM unnest($1::int[], $2::uuid[], $3::bigint[], $4::timestamptz[], $5::text[], $6::timestamptz[], $7::text[])
    AS g (workspace, id, uses, revoked_at, revoked_by, erased_at, pattern)
WHERE grants.ctid = (SELECT ctid FROM grants s WHERE s.workspace = g.workspace AND s.id = g.id)
