SELECT id, name, head_seq, head_hash, policy_version, policy_digest, NULL::text AS bulk, clock_timestamp() AS "now!",
    NULL::timestamptz AS intact_since
FROM workspaces WHERE id = ANY($1)
