-- The grants ($1, $2), and those with covers ($3, $4) that are active at $5; with their arguments if $6. A
-- project's wide grants share one cover, and only the 1,000 that last longest count.
SELECT g.workspace, g.id, g.seq, g.ask_id, g.scope, g.agent, g.action_name, g.effect, g.binding, g.cover, g.granted_by,
    g.created_at, g.expires_at, g.max_uses, g.uses, g.revoked_at, g.revoked_by, g.erased_at,
    g.decision, g.pattern, g.fixed_digest,
    CASE WHEN $6 THEN g.arguments END AS arguments, clock_timestamp() AS "now!"
FROM (
    SELECT * FROM unnest($1::int[], $2::uuid[])
    UNION ALL
    SELECT wanted.workspace, active.id
    FROM unnest($3::int[], $4::bytea[], $5::timestamptz[]) AS wanted (workspace, cover, now), LATERAL (
        SELECT id FROM grants
        WHERE workspace = wanted.workspace AND cover = wanted.cover AND expires_at > wanted.now AND revoked_at IS NULL
            AND uses IS DISTINCT FROM max_uses
        ORDER BY expires_at DESC LIMIT 1000
    ) AS active
) AS wanted (workspace, id), LATERAL (
    SELECT * FROM grants WHERE workspace = wanted.workspace AND id = wanted.id LIMIT 1
) AS g
