-- The asks of workspace $1 with $2 <= seq <= $3, oldest first.
SELECT found.id, found.seq, found.size AS "size!"
FROM unnest('{pending, approved, denied, consumed, expired}'::text[]) AS wanted, LATERAL (
    SELECT id, seq, ask_size(asks) AS size FROM asks
    WHERE workspace = $1 AND state = wanted AND seq > 0 AND seq BETWEEN $2 AND $3
    ORDER BY seq OFFSET 0
) AS found
ORDER BY found.seq
