-- The asks ($1, $2), with their text if it is at most $3 bytes. LIMIT holds the plan to one index probe for each,
-- even when it was made while the table was small.
SELECT a.workspace, a.id, a.seq, a.agent, a.kind, a.editable, a.digest, a.subject, a.action_name, a.effect, a.binding,
    a.ttl_seconds, a.use_within_seconds, a.created_at, a.state, a.expires_at, a.ended_at, a.cause,
    a.decision, a.answered_by, a.answered_via, a.answered_at, a.remarks, a.edited_digest, a.grant_id,
    a.attempt, a.signer, a.outcome, a.outcome_note, a.reported_at, a.erased_at, a.route, a.ballot,
    a.needs_person, a.context, a.is_reminded, a.is_escalated, a.announced_seq,
    CASE WHEN a.state = 'pending' THEN a.seq < (SELECT restored_seq FROM workspaces WHERE id = a.workspace) END IS TRUE
        AS "predates_restore!",
    CASE WHEN a.size <= $3 THEN a.arguments END AS arguments,
    CASE WHEN a.size <= $3 THEN a.title END AS title,
    CASE WHEN a.size <= $3 THEN a.detail END AS detail,
    CASE WHEN a.size <= $3 THEN a.metadata END AS metadata,
    CASE WHEN a.size <= $3 THEN a.edited_arguments END AS edited_arguments,
    a.size AS "size!", clock_timestamp() AS "now!"
FROM unnest($1::int[], $2::uuid[]) AS wanted (workspace, id), LATERAL (
    SELECT *, ask_size(asks) AS size FROM asks WHERE workspace = wanted.workspace AND id = wanted.id LIMIT 1
) AS a
