-- Waits for the log head $1, for as long as lock_timeout allows. The outer query reads the clock after the lock, and
-- checks the database against ($2, $3, $4, $5).
WITH locked AS MATERIALIZED (
    SELECT id, name, head_seq, head_hash, policy_version, policy_digest, bulk
    FROM workspaces WHERE id = $1 FOR NO KEY UPDATE
)
SELECT id, name, head_seq, head_hash, policy_version, policy_digest, bulk, clock_timestamp() AS "now!",
    intact_since($2, $3, $4, $5) AS intact_since
FROM locked
