SELECT coalesce(sum(a.size), 0) AS "bytes!"
FROM unnest($2::uuid[]) AS wanted, LATERAL (
    SELECT ask_size(asks) AS size, agent FROM asks WHERE workspace = $1 AND id = wanted LIMIT 1
) AS a
WHERE a.agent = $3
