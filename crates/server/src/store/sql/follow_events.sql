-- For each workspace $1, up to $4 events from seq $2 on. The first is one that the reader has seen, so that it can
-- check the hash. Where $3 asks for it, an event of a type in $5 comes with the size of its ask, if that has terms $6.
-- An erased ask may have lost a term, so it counts as having them all.
SELECT start.workspace AS "workspace!", e.seq, e.hash, e.type AS kind, e.ask_id,
    CASE WHEN start.sized AND e.type = ANY($5) THEN (
        SELECT ask_size(a) FROM asks a
        WHERE a.workspace = start.workspace AND a.id = e.ask_id
            AND (cardinality($6::uuid[]) = 0 OR a.erased_at IS NOT NULL OR ask_has_terms(a.workspace, a.seq, $6))
    ) END AS ask_size
FROM unnest($1::int[], $2::bigint[], $3::boolean[]) AS start (workspace, seq, sized), LATERAL (
    SELECT seq, hash, type, ask_id FROM events WHERE workspace = start.workspace AND seq >= start.seq ORDER BY seq LIMIT $4
) AS e
