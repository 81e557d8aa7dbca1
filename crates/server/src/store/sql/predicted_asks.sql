-- The asks that were predicted not to exist, and do.
SELECT FROM predicted_asks wanted, LATERAL (
    SELECT FROM asks WHERE workspace = wanted.workspace AND id = wanted.id LIMIT 1
) AS found
