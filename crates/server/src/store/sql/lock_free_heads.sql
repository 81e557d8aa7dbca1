-- Locks those of the log heads $1 that nobody holds. The outer query reads the clock after the lock, and checks the
-- database against ($2, $3, $4, $5).
WITH locked AS MATERIALIZED (
    SELECT id, name, head_seq, head_hash, policy_version, policy_digest, bulk
    FROM workspaces WHERE id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED
)
SELECT id, name, head_seq, head_hash, policy_version, policy_digest, bulk, clock_timestamp() AS "now!",
    (SELECT intact_since($2, $3, $4, $5)) AS intact_since
FROM locked
