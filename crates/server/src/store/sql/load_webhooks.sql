-- Up to $4 webhooks of workspace $1 after seq $3, or only the one with id $2. One that is being tried again is due now.
SELECT h.id, h.seq, h.url, h.types, h.created_by, h.created_at, c.seq AS position, c.failures, c.last_error, c.failed_at,
    (SELECT head_seq FROM workspaces WHERE id = $1) AS "head!",
    CASE WHEN c.failures = 0 OR c.disabled_at IS NOT NULL THEN NULL WHEN c.holder IS NULL THEN c.free_at ELSE now() END
        AS next_attempt_at,
    c.disabled_at, CASE WHEN h.old_secrets_expire_at > now() THEN h.old_secrets_expire_at END AS old_secrets_expire_at
FROM webhooks h JOIN cursors c USING (id)
WHERE h.workspace = $1 AND h.seq > $3 AND ($2::uuid IS NULL OR h.id = $2)
ORDER BY h.seq LIMIT $4
