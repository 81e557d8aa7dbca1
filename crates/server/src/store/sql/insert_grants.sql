-- The action is copied from the ask that the grant was given on. Terms ($12, $13) are each grant's, by its id.
INSERT INTO grants (
    workspace, id, seq, ask_id, scope, binding, cover, granted_by, created_at, expires_at, max_uses,
    decision, pattern, fixed_digest, uses, agent, action_name, effect, arguments, terms
)
SELECT g.*, 0, a.agent, a.action_name, a.effect, a.arguments,
    ARRAY(SELECT term FROM unnest($12::uuid[], $13::uuid[]) AS t (grant_id, term) WHERE t.grant_id = g.id)
FROM unnest(
    $1::int[], $2::uuid[], $3::bigint[], $4::uuid[], $5::text[], $6::text[], $7::bytea[], $8::text[],
    $9::timestamptz[], $10::timestamptz[], $11::int[], $14::text[], $15::text[], $16::bytea[]
) AS g (
    workspace, id, seq, ask_id, scope, binding, cover, granted_by, created_at, expires_at, max_uses, decision, pattern,
    fixed_digest
),
LATERAL (SELECT * FROM asks WHERE workspace = g.workspace AND id = g.ask_id LIMIT 1) AS a
