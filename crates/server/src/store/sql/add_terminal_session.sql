-- Adds the session $1, with the owner and the deadline of the session $2, and keeps only the owner's $3 newest others.
WITH browser AS (
    SELECT key_id, account_id, expires_at FROM logins
    WHERE token_hash = $2 AND kind = 'session' AND expires_at > clock_timestamp()
), surplus AS (
    DELETE FROM logins WHERE token_hash IN (
        SELECT token_hash FROM logins l JOIN browser b ON l.key_id = b.key_id OR l.account_id = b.account_id
        WHERE kind = 'session' AND token_hash <> $2 ORDER BY l.expires_at DESC OFFSET $3
    )
)
INSERT INTO logins (token_hash, kind, key_id, account_id, expires_at)
SELECT $1, 'session', key_id, account_id, expires_at FROM browser
RETURNING key_id, account_id, expires_at
