-- Up to $5 grants of workspace $1 after seq $4 that have every term in $2 and a state in $3.
SELECT id, seq, octet_length(arguments) + octet_length(binding) AS "size!" FROM grants
WHERE workspace = $1 AND seq > 0 AND seq > $4 AND terms @> $2 AND CASE
    WHEN revoked_at IS NOT NULL THEN 'revoked'
    WHEN expires_at <= statement_timestamp() THEN 'expired'
    WHEN uses = max_uses THEN 'exhausted'
    ELSE 'active'
END = ANY($3)
ORDER BY seq LIMIT $5
