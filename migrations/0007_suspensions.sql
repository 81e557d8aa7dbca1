-- Suspending a principal, and ending what someone who has lost access had approved.

-- The name is a principal's or an account's, and stays suspended if the account is removed.
--
-- Restoring an older backup with `--clean` leaves this table behind, and a foreign key would make that restore fail.
DROP TABLE IF EXISTS suspensions;
CREATE TABLE suspensions (
    workspace    int NOT NULL,
    name         text NOT NULL,
    suspended_by text NOT NULL,
    suspended_at timestamptz NOT NULL,
    PRIMARY KEY (workspace, name)
);

-- The bulk changes that are in force and have not yet reached every row, as a JSON array. It is read with the lock.
ALTER TABLE workspaces ADD bulk text;

CREATE INDEX keys_of_principal ON keys (workspace, principal, expires_at) WHERE revoked_at IS NULL;
CREATE INDEX asks_with_votes ON asks (workspace, seq) WHERE state = 'pending' AND voters IS NOT NULL;

-- Whether an update treats the route, the votes and the edited arguments as it should.
CREATE OR REPLACE FUNCTION keeps_ballot(was asks, now asks) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    votes int := coalesce(cardinality(now.voters), 0);
BEGIN
    IF was.state = 'pending' AND now.state IN ('pending', 'approved') AND coalesce(was.proposed_digest, was.digest)
        <> coalesce(CASE now.state WHEN 'pending' THEN now.proposed_digest ELSE now.edited_digest END, now.digest)
    THEN
        -- An edit is routed anew, and no vote but its editor's counts.
        RETURN was.editable AND now.edited_arguments IS NOT NULL AND votes <= (now.state = 'pending')::int;
    ELSIF (now.route, now.approvals_needed, now.proposed_digest)
        IS DISTINCT FROM (was.route, was.approvals_needed, was.proposed_digest)
    THEN
        RETURN false;
    ELSIF now.erased_at IS DISTINCT FROM was.erased_at THEN
        RETURN now.voters IS NOT DISTINCT FROM was.voters;
    ELSIF now.edited_arguments IS DISTINCT FROM was.edited_arguments THEN
        RETURN false;
    ELSIF (now.voters, now.ballot) IS NOT DISTINCT FROM (was.voters, was.ballot) THEN
        RETURN true;
    END IF;
    -- A vote begins the count or adds one new voter to it, or voters who have lost access leave it.
    RETURN now.state = 'pending' AND (
        votes = 1
        OR (now.voters[:votes - 1] = was.voters AND now.voters[votes] <> ALL (was.voters))
        OR (votes < cardinality(was.voters) AND coalesce(now.voters, '{}')
            = ARRAY(SELECT voter FROM unnest(was.voters) AS voter WHERE voter = ANY (now.voters)))
    );
END
$$;
