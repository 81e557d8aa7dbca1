-- Up to $6 asks of workspace $1 that have every term in $2 and a state in $3 (any, if it is empty), beyond place $4.
-- A place is an ask's seq, negated when $5 puts the newest first.
--
-- Each term, and the states, give an ordered run of places in an index. A step asks each run for its next place: if
-- they agree, that is a match; if not, the walk leaps to the furthest. So the cost follows the rarest condition,
-- with no need to guess which that is. A last row with no id marks where the walk stopped after $7 steps.
WITH RECURSIVE walk (place, is_match, matches, steps) AS (
    SELECT $4::bigint, false, 0, 0
    UNION ALL
    SELECT furthest - (nearest < furthest)::int, nearest = furthest, matches + (nearest = furthest)::int, steps + 1
    FROM walk, LATERAL (
        SELECT min(next) AS nearest, max(next) AS furthest, count(next) = count(*) AS all_go_on
        FROM (
            SELECT CASE WHEN $5
                THEN (SELECT -seq FROM ask_terms WHERE workspace = $1 AND term = wanted AND seq < -place ORDER BY seq DESC LIMIT 1)
                ELSE (SELECT seq FROM ask_terms WHERE workspace = $1 AND term = wanted AND seq > place ORDER BY seq LIMIT 1)
            END
            FROM unnest($2::uuid[]) AS wanted
            UNION ALL
            SELECT min(CASE WHEN $5
                THEN (SELECT -seq FROM asks WHERE workspace = $1 AND state = wanted AND seq > 0 AND seq < -place ORDER BY seq DESC LIMIT 1)
                ELSE (SELECT seq FROM asks WHERE workspace = $1 AND state = wanted AND seq > 0 AND seq > place ORDER BY seq LIMIT 1)
            END)
            FROM unnest($3::text[]) AS wanted HAVING count(*) > 0
            OFFSET 0
        ) AS runs (next)
    ) AS step
    WHERE all_go_on AND matches < $6 AND (steps < $7 OR is_match)
)
SELECT place AS "place!", ask.id AS "id?", ask.size AS "size?"
FROM walk LEFT JOIN LATERAL (
    SELECT a.id, a.size FROM events e, LATERAL (
        SELECT id, ask_size(asks) AS size FROM asks WHERE workspace = $1 AND id = e.ask_id LIMIT 1
    ) AS a
    WHERE is_match AND e.workspace = $1 AND e.seq = abs(place) LIMIT 1
) AS ask ON true
WHERE is_match OR steps >= $7
ORDER BY place
