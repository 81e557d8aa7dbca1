-- A batch can be one statement, which changes each ask once and has no later statement in which to roll back.

CREATE OR REPLACE FUNCTION check_rows(what text, changed bigint, expected bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF changed <> expected THEN
        RAISE integrity_constraint_violation USING MESSAGE = format('%s %s changed where %s should have', changed, what, expected);
    END IF;
END
$$;

-- One update can now answer an ask and consume it, if it records a step for each, and has no edit or earlier vote.
CREATE OR REPLACE FUNCTION check_move() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    legal boolean;
BEGIN
    IF OLD.state = 'pending' AND (NEW.state IN ('approved', 'denied')
        OR (NEW.state = 'consumed' AND NEW.decision = 'approve' AND cardinality(NEW.steps) = cardinality(OLD.steps) + 2
            AND num_nonnulls(NEW.ballot, NEW.voters, NEW.edited_digest) = 0))
    THEN
        legal := NEW.answered_at < OLD.expires_at AND num_nulls(NEW.answered_by, NEW.answered_via) = 0
            AND (NEW.expires_at = OLD.expires_at
                OR NEW.expires_at = NEW.answered_at + OLD.use_within_seconds * interval '1 second')
            AND (NEW.state = 'denied' OR NEW.approvals_needed <= coalesce(cardinality(NEW.voters), 0)
                + (NEW.answered_via <> 'policy' AND array_position(NEW.voters, NEW.answered_by) IS NULL)::int);
    ELSIF (NEW.expires_at, NEW.decision, NEW.answered_by, NEW.answered_via, NEW.answered_at, NEW.edited_digest, NEW.grant_id)
        IS DISTINCT FROM
        (OLD.expires_at, OLD.decision, OLD.answered_by, OLD.answered_via, OLD.answered_at, OLD.edited_digest, OLD.grant_id)
        OR (NEW.erased_at IS NOT DISTINCT FROM OLD.erased_at AND NEW.remarks IS DISTINCT FROM OLD.remarks)
    THEN
        legal := false;
    ELSIF OLD.ended_at IS NULL THEN
        legal := NEW.state IN (OLD.state, 'expired') OR (OLD.state = 'approved' AND NEW.state = 'consumed');
    ELSE
        legal := (NEW.state, NEW.ended_at, NEW.cause, NEW.attempt, NEW.signer)
            IS NOT DISTINCT FROM (OLD.state, OLD.ended_at, OLD.cause, OLD.attempt, OLD.signer)
            AND (OLD.outcome IS NULL OR NEW.outcome = OLD.outcome);
    END IF;

    -- Most asks have no votes and no edit, and need no closer look.
    IF num_nonnulls(OLD.ballot, NEW.ballot, NEW.voters, NEW.proposed_digest, OLD.edited_arguments, NEW.edited_arguments) > 0
        OR (NEW.route, NEW.approvals_needed) IS DISTINCT FROM (OLD.route, OLD.approvals_needed)
    THEN
        legal := legal AND keeps_ballot(OLD, NEW);
    END IF;

    IF legal AND NEW.steps[:cardinality(OLD.steps)] = OLD.steps AND (NEW.outcome IS NULL OR NEW.state = 'consumed') AND (CASE
        WHEN NEW.state = 'pending' THEN num_nonnulls(NEW.ended_at, NEW.cause, NEW.erased_at) = 0
        WHEN NEW.state = 'approved' THEN NEW.decision = 'approve' AND num_nonnulls(NEW.ended_at, NEW.cause, NEW.erased_at) = 0
        WHEN NEW.state = 'denied' THEN NEW.decision = 'deny' AND NEW.ended_at IS NOT NULL AND NEW.cause IS NULL
        WHEN NEW.state = 'consumed' THEN NEW.ended_at < NEW.expires_at AND NEW.signer IS NOT NULL AND NEW.cause IS NULL
        WHEN NEW.state = 'expired' THEN num_nulls(NEW.ended_at, NEW.cause) = 0
    END) THEN
        RETURN NULL;
    END IF;
    RAISE integrity_constraint_violation
        USING MESSAGE = 'illegal transition: an ask only moves forward, with the approvals that it needs, and keeps its route, answer and deadline';
END
$$;
