-- Takes the amounts $4 from the budgets ($1, $2) at $3. A budget's times never go back, even if the clock does.
INSERT INTO spending (workspace, budget, at, total_before, total_after)
SELECT taken.workspace, taken.budget, greatest(taken.at, last.at), coalesce(last.total_after, 0),
    coalesce(last.total_after, 0) + taken.amount
FROM (
    SELECT workspace, budget, at, sum(amount::numeric) AS amount
    FROM unnest($1::int[], $2::bytea[], $3::timestamptz[], $4::text[]) AS charges (workspace, budget, at, amount)
    GROUP BY workspace, budget, at
) AS taken LEFT JOIN LATERAL (
    SELECT at, total_after FROM spending WHERE workspace = taken.workspace AND budget = taken.budget
    ORDER BY at DESC, total_after DESC LIMIT 1
) AS last ON true
WHERE taken.amount > 0
