-- The guarded UPDATE: an ask moves only from the state that the rules saw. The caller checks the row count.
--
-- Going by ctid, with a guard that no index can serve, leaves one plan: a primary key probe for each row. A plain
-- join that was planned while the table was small would go on scanning all of it.
UPDATE asks SET
    steps = CASE WHEN m.state = 'pending' THEN asks.steps ELSE asks.steps || m.seq END,
    state = m.state, expires_at = m.expires_at, ended_at = m.ended_at, cause = m.cause,
    decision = m.decision, answered_by = m.answered_by, answered_via = m.answered_via, answered_at = m.answered_at,
    remarks = m.remarks, edited_digest = m.edited_digest, grant_id = m.grant_id,
    edited_arguments = coalesce(m.edited_arguments, asks.edited_arguments),
    route = coalesce(m.route, asks.route), approvals_needed = coalesce(m.approvals_needed, asks.approvals_needed),
    ballot = m.ballot, voters = string_to_array(m.voters, E'\n'), proposed_digest = m.proposed_digest,
    is_reminded = m.is_reminded, is_escalated = m.is_escalated, follow_up_at = m.follow_up_at, announced_seq = m.announced_seq,
    attempt = m.attempt, signer = m.signer, outcome = m.outcome, outcome_note = m.outcome_note, reported_at = m.reported_at
FROM (
    SELECT unnest($1::int[]) AS workspace, unnest($2::uuid[]) AS id, unnest($3::text[]) AS was,
        unnest($4::text[]) AS state, unnest($5::timestamptz[]) AS expires_at, unnest($6::timestamptz[]) AS ended_at,
        unnest($7::text[]) AS cause, unnest($8::text[]) AS decision, unnest($9::text[]) AS answered_by,
        unnest($10::text[]) AS answered_via, unnest($11::timestamptz[]) AS answered_at, unnest($12::text[]) AS remarks,
        unnest($13::bytea[]) AS edited_digest, unnest($14::uuid[]) AS grant_id, unnest($15::text[]) AS edited_arguments,
        unnest($16::bytea[]) AS attempt, unnest($17::int[]) AS signer, unnest($18::text[]) AS outcome,
        unnest($19::text[]) AS outcome_note, unnest($20::timestamptz[]) AS reported_at, unnest($21::bigint[]) AS seq,
        unnest($22::text[]) AS route, unnest($23::smallint[]) AS approvals_needed, unnest($24::text[]) AS ballot,
        unnest($25::text[]) AS voters, unnest($26::bytea[]) AS proposed_digest, unnest($27::boolean[]) AS is_reminded,
        unnest($28::boolean[]) AS is_escalated, unnest($29::timestamptz[]) AS follow_up_at,
        unnest($30::bigint[]) AS announced_seq
) AS m
WHERE asks.ctid = (SELECT ctid FROM asks a WHERE a.workspace = m.workspace AND a.id = m.id)
    AND asks.state IS NOT DISTINCT FROM m.was
