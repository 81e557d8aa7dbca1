-- Up to $4 pending asks of workspace $1 that were requested, or announced again, at a seq with $2 < seq <= $3.
SELECT id AS "id!", seq AS "seq!", octet_length(binding) + coalesce(octet_length(ballot), 0) AS "size!" FROM (
    (
        SELECT id, seq, binding, ballot FROM asks
        WHERE workspace = $1 AND state = 'pending' AND seq > 0 AND seq > $2 AND seq <= $3 AND announced_seq IS NULL
        ORDER BY seq LIMIT $4
    ) UNION ALL (
        SELECT id, announced_seq, binding, ballot FROM asks
        WHERE workspace = $1 AND state = 'pending' AND announced_seq > $2 AND announced_seq <= $3
        ORDER BY announced_seq LIMIT $4
    )
) AS announced
ORDER BY seq LIMIT $4
