-- Adds the login $1 of kind $2 for key $3, to last $4 seconds, and keeps only the $5 newest others like it.
WITH surplus AS (
    DELETE FROM logins WHERE token_hash IN (
        SELECT token_hash FROM logins WHERE key_id = $3 AND kind = $2 ORDER BY expires_at DESC OFFSET $5
    )
)
INSERT INTO logins (token_hash, kind, key_id, expires_at)
VALUES ($1, $2, $3, clock_timestamp() + make_interval(secs => $4))
RETURNING expires_at
