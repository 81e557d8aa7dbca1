-- Removes up to $1 overdue logins. An index cannot be searched by clock_timestamp(), which changes from row to row.
-- ARRAY makes the subquery run once, where IN could run it again for each row.
DELETE FROM logins WHERE token_hash = ANY(ARRAY(
    SELECT token_hash FROM logins WHERE expires_at <= statement_timestamp()
    ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED
))
