-- Up to $5 events of workspace $1 with $2 < seq <= $3, about ask $4 if given. With terms $6, only those about an
-- ask or a grant that has them.
SELECT seq AS "seq!", type AS "kind!", at AS "at!", actor, ask_id, digest, data AS "data!", hash AS "hash!"
FROM (
    (SELECT * FROM events WHERE $4::uuid IS NULL AND workspace = $1 AND seq > $2 AND seq <= $3 ORDER BY seq)
    UNION ALL
    (
        SELECT about.* FROM (
            (SELECT unnest(seq || steps) FROM asks WHERE workspace = $1 AND id = $4 ORDER BY 1)
            UNION ALL
            (
                SELECT seq FROM events
                WHERE workspace = $1 AND ask_id = $4 AND seq > $2 AND seq <= $3 AND type NOT IN (
                    'ask.requested', 'ask.approved', 'ask.denied', 'ask.consumed', 'ask.expired', 'ask.outcome'
                )
                ORDER BY seq
            )
        ) AS wanted (seq), LATERAL (
            SELECT * FROM events WHERE workspace = $1 AND seq = wanted.seq LIMIT 1
        ) AS about
        WHERE wanted.seq > $2 AND wanted.seq <= $3
        ORDER BY wanted.seq
    )
) AS e
WHERE cardinality($6::uuid[]) = 0 OR (
    SELECT CASE
        WHEN e.type LIKE 'grant.%' THEN (SELECT g.terms @> $6 FROM grants g WHERE g.workspace = $1 AND g.id = a.grant_id)
        ELSE ask_has_terms($1, a.seq, $6)
    END
    FROM asks a WHERE a.workspace = $1 AND a.id = e.ask_id
)
ORDER BY seq
LIMIT $5
