-- Arrays are unnested in the select list, where they are read in step. In FROM, each would first be copied to a
-- table of its own. move_asks.sql and append_events.sql do the same.
WITH indexed AS (
    INSERT INTO ask_terms (workspace, term, seq) SELECT unnest($20::int[]), unnest($21::uuid[]), unnest($22::bigint[])
)
INSERT INTO asks (
    workspace, id, seq, agent, kind,
    editable, digest, subject, action_name, effect,
    binding, ttl_seconds, use_within_seconds, created_at, expires_at,
    arguments, title, detail, metadata, route, approvals_needed, needs_person, context, follow_up_at,
    state, ended_at, decision, answered_by, answered_via,
    answered_at, grant_id, remarks, attempt, signer,
    steps
)
SELECT unnest($1::int[]), unnest($2::uuid[]), unnest($3::bigint[]), unnest($4::text[]), unnest($5::text[]),
    unnest($6::boolean[]), unnest($7::bytea[]), unnest($8::bytea[]), unnest($9::text[]), unnest($10::text[]),
    unnest($11::text[]), unnest($12::int[]), unnest($13::int[]), unnest($14::timestamptz[]), unnest($15::timestamptz[]),
    unnest($16::text[]), unnest($17::text[]), unnest($18::text[]), unnest($19::text[]),
    unnest($23::text[]), unnest($24::smallint[]), unnest($25::boolean[]), unnest($26::text[]),
    unnest($27::timestamptz[]),
    unnest($28::text[]), unnest($29::timestamptz[]), unnest($30::text[]), unnest($31::text[]), unnest($32::text[]),
    unnest($33::timestamptz[]), unnest($34::uuid[]), unnest($35::text[]), unnest($36::bytea[]), unnest($37::int[]),
    array_remove(ARRAY[unnest($38::bigint[]), unnest($39::bigint[])], NULL)
