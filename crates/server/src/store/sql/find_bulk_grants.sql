-- Up to $4 grants of workspace $1 with $2 < seq < $3 that have not ended, have every term in $5, and were given by $6
-- if that is not null.
SELECT id, seq, octet_length(binding) AS "size!" FROM grants
WHERE workspace = $1 AND seq > 0 AND seq > $2 AND seq < $3 AND revoked_at IS NULL AND expires_at > statement_timestamp()
    AND terms @> $5 AND ($6::text IS NULL OR granted_by = $6)
ORDER BY seq LIMIT $4
