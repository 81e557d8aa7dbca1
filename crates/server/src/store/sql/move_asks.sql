-- The guarded UPDATE: an ask moves only from the state that the rules saw.
--
-- Going by ctid, with a guard that no index can serve, leaves one plan: a primary key probe for each row. A plain
-- join that was planned while the table was small would go on scanning all of it.
UPDATE asks SET
    steps = asks.steps || m.steps,
    state = m.state, expires_at = m.expires_at, ended_at = m.ended_at, cause = m.cause,
    decision = m.decision, answered_by = m.answered_by, answered_via = m.answered_via, answered_at = m.answered_at,
    remarks = m.remarks, edited_digest = m.edited_digest, grant_id = m.grant_id,
    edited_arguments = coalesce(m.edited_arguments, asks.edited_arguments),
    route = coalesce(m.route, asks.route), approvals_needed = coalesce(m.approvals_needed, asks.approvals_needed),
    ballot = m.ballot, voters = string_to_array(m.voters, E'\n'), proposed_digest = m.proposed_digest,
    is_reminded = m.is_reminded, is_escalated = m.is_escalated, follow_up_at = m.follow_up_at, announced_seq = m.announced_seq,
    attempt = m.attempt, signer = m.signer, outcome = m.outcome, outcome_note = m.outcome_note, reported_at = m.reported_at
FROM moves m
WHERE asks.ctid = (SELECT ctid FROM asks a WHERE a.workspace = m.workspace AND a.id = m.id)
    AND asks.state IS NOT DISTINCT FROM m.was
RETURNING 1
