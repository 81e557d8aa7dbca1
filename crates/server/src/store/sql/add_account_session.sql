-- Adds the session $1 for account $2, to end at $3, and keeps only the $4 newest others.
WITH surplus AS (
    DELETE FROM logins WHERE token_hash IN (
        SELECT token_hash FROM logins WHERE account_id = $2 ORDER BY expires_at DESC OFFSET $4
    )
)
INSERT INTO logins (token_hash, kind, account_id, expires_at) VALUES ($1, 'session', $2, $3)
