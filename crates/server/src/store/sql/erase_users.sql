-- Gives the asks ($1, $2, $3) the bindings $4 and the grants $5 the bindings $6, and removes the terms $7 and $8, which
-- are hashes of the user that those bindings no longer name.
WITH e AS (
    SELECT * FROM unnest($1::int[], $2::uuid[], $3::bigint[], $4::text[], $5::uuid[], $6::text[], $7::uuid[], $8::uuid[])
        AS e (workspace, id, seq, binding, grant_id, grant_binding, user_term, end_user_term)
), terms AS (
    DELETE FROM ask_terms WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM ask_terms t WHERE t.workspace = e.workspace AND t.term = wanted AND t.seq = e.seq)
        FROM e, unnest(ARRAY[e.user_term, e.end_user_term]) AS wanted
    ))
), of_grants AS (
    UPDATE grants SET binding = e.grant_binding, terms = array_remove(terms, e.user_term) FROM e
    WHERE grants.ctid = (SELECT ctid FROM grants g WHERE g.workspace = e.workspace AND g.id = e.grant_id)
)
UPDATE asks SET binding = e.binding FROM e
WHERE asks.ctid = (SELECT ctid FROM asks a WHERE a.workspace = e.workspace AND a.id = e.id)
