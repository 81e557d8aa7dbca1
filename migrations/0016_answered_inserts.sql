-- An ask that a rule or a grant answers as it is made is now inserted with that answer, and with its consume.

CREATE OR REPLACE FUNCTION check_new_ask() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.answered_via IN ('policy', 'grant') AND NEW.answered_by IS NOT NULL AND NEW.answered_at < NEW.expires_at
        AND num_nonnulls(NEW.cause, NEW.erased_at, NEW.voters, NEW.edited_digest, NEW.outcome) = 0
        AND (NEW.decision = 'deny' OR NEW.approvals_needed <= (NEW.answered_via = 'grant')::int)
        AND (CASE NEW.state
            WHEN 'approved' THEN NEW.decision = 'approve' AND NEW.ended_at IS NULL
            WHEN 'denied' THEN NEW.decision = 'deny' AND NEW.ended_at IS NOT NULL
            WHEN 'consumed' THEN NEW.decision = 'approve' AND NEW.ended_at < NEW.expires_at AND NEW.signer IS NOT NULL
        END)
    THEN
        RETURN NULL;
    END IF;
    RAISE integrity_constraint_violation USING MESSAGE = 'an ask begins as pending, or as answered by a rule or a grant';
END
$$;

CREATE OR REPLACE TRIGGER asks_begin_pending AFTER INSERT ON asks FOR EACH ROW
    WHEN (NEW.state <> 'pending' OR num_nonnulls(NEW.decision, NEW.ended_at, NEW.cause, NEW.erased_at, NEW.voters) > 0)
    EXECUTE FUNCTION check_new_ask();
