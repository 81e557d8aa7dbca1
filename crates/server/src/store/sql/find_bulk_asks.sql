-- Up to $4 live asks of workspace $1 with $2 < seq < $3, oldest first. One of: those that the person $5 has approved or
-- voted for; the approvals of grants $6; the pending ones with subject $7.
SELECT id AS "id!", seq AS "seq!", octet_length(binding) + coalesce(octet_length(ballot), 0) AS "size!"
FROM (
    (
        SELECT id, seq, binding, ballot FROM asks
        WHERE $5::text IS NOT NULL AND workspace = $1 AND state = 'approved' AND seq > 0 AND seq > $2 AND seq < $3
            AND (answered_by = $5 OR $5 = ANY (voters))
        ORDER BY seq LIMIT $4
    ) UNION ALL (
        SELECT id, seq, binding, ballot FROM asks
        WHERE $5::text IS NOT NULL AND workspace = $1 AND state = 'pending' AND voters IS NOT NULL AND seq > $2
            AND $5 = ANY (voters)
        ORDER BY seq LIMIT $4
    ) UNION ALL (
        SELECT granted.* FROM unnest($6::uuid[]) AS wanted, LATERAL (
            SELECT id, seq, binding, ballot FROM asks WHERE workspace = $1 AND state = 'approved' AND grant_id = wanted
            OFFSET 0
        ) AS granted
    ) UNION ALL (
        SELECT id, seq, binding, ballot FROM asks
        WHERE cardinality($6) > 0 AND workspace = $1 AND state = 'approved' AND grant_id IS NOT NULL AND grant_id <> ALL ($6)
            AND CASE WHEN answered_via = 'grant' THEN remarks::jsonb -> 'other_grants' ?| $6::uuid[]::text[] END
    ) UNION ALL (
        SELECT id, seq, binding, ballot FROM asks WHERE workspace = $1 AND state = 'pending' AND subject = $7
        ORDER BY digest OFFSET 0
    )
) AS found
WHERE seq > $2 AND seq < $3
ORDER BY seq LIMIT $4
