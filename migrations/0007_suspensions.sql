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

-- Whoever lost access before this migration still has grants, approvals or votes. A bulk change for each ends them.
WITH approvers AS (
    SELECT workspace, granted_by AS name FROM grants WHERE revoked_at IS NULL AND expires_at > now()
    UNION
    SELECT workspace, unnest(CASE WHEN answered_via <> 'policy' THEN voters || answered_by ELSE voters END)
    FROM asks WHERE ended_at IS NULL
), leavers AS (
    SELECT workspace, name FROM approvers
    LEFT JOIN (
        SELECT workspace, principal AS name, max(revoked_at) AS last_revoked_at,
            max(coalesce(expires_at, 'infinity')) FILTER (WHERE revoked_at IS NULL) AS others_valid_until
        FROM keys GROUP BY workspace, principal
    ) AS keys USING (workspace, name)
    WHERE (others_valid_until IS NULL OR others_valid_until <= last_revoked_at)
        AND NOT EXISTS (SELECT FROM accounts a WHERE a.workspace = approvers.workspace AND a.name = approvers.name)
)
UPDATE workspaces SET bulk = (
    SELECT json_agg(json_build_object(
        'target', json_build_object('person', name), 'actor', '{"name": null, "sees": []}'::json,
        'before_seq', head_seq + 1, 'began_at', '1970-01-01T00:00:00.000000Z', 'asks_ended', 0, 'grants_ended', 0
    ))
    FROM leavers WHERE workspace = id
) WHERE id IN (SELECT workspace FROM leavers);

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
