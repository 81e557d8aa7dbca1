-- Up to $4 asks of workspace $1 after (subject $2, seq $3) that a person denied, edited or revoked, or whose grant a person
-- revoked.
SELECT id AS "id!", subject AS "subject!", seq AS "seq!", size AS "size!" FROM (
    (
        SELECT id, subject, seq, ask_size(asks) AS size FROM asks
        WHERE workspace = $1 AND (subject, seq) > ($2, $3) AND erased_at IS NULL AND (
            (decision = 'deny' AND answered_via = 'operator') OR edited_arguments IS NOT NULL OR cause IN ('revoked', 'suspended')
        )
        ORDER BY subject, seq LIMIT $4
    ) UNION (
        SELECT a.id, a.subject, a.seq, ask_size(a) FROM grants g JOIN asks a ON a.workspace = g.workspace AND a.id = g.ask_id
        WHERE g.workspace = $1 AND g.revoked_by IS NOT NULL AND (a.subject, a.seq) > ($2, $3) AND a.erased_at IS NULL
        ORDER BY a.subject, a.seq LIMIT $4
    )
) AS found
ORDER BY subject, seq LIMIT $4
