-- What each budget ($1, $2) has lost after the time $3, in the order given.
SELECT coalesce((
    SELECT total_after FROM spending WHERE workspace = wanted.workspace AND budget = wanted.budget
    ORDER BY at DESC, total_after DESC LIMIT 1
) - (
    SELECT total_before FROM spending WHERE workspace = wanted.workspace AND budget = wanted.budget AND at > wanted.since
    ORDER BY at, total_after LIMIT 1
), 0)::text AS "spent!"
FROM unnest($1::int[], $2::bytea[], $3::timestamptz[]) WITH ORDINALITY AS wanted (workspace, budget, since, place)
ORDER BY place
