-- The blocks of $4 events in workspace $1 that hold an ask whose words have changed at a seq with $2 < seq <= $3, and
-- that have not been indexed since.
SELECT block AS "block!" FROM (
    SELECT CASE type
        WHEN 'ask.requested' THEN seq
        ELSE (SELECT a.seq FROM asks a WHERE a.workspace = $1 AND a.id = e.ask_id)
    END / $4 AS block, max(seq) AS changed
    FROM events e
    WHERE workspace = $1 AND seq > $2 AND seq <= $3
        AND type IN ('ask.requested', 'ask.voted', 'ask.approved', 'ask.denied', 'ask.erased')
    GROUP BY 1
) AS touched
WHERE block IS NOT NULL
    AND changed > coalesce((SELECT as_of FROM search_blocks b WHERE b.workspace = $1 AND b.block = touched.block), 0)
ORDER BY block
