-- The subjects that were predicted to have no recent denial by a person, and have one. It must look for the same rows as
-- find_denials.sql.
SELECT FROM predicted_denials wanted, LATERAL (
    SELECT answered_at FROM asks
    WHERE workspace = wanted.workspace AND subject = wanted.subject AND decision = 'deny' AND answered_via = 'operator'
    ORDER BY seq DESC LIMIT 1
) AS found
WHERE found.answered_at > wanted.since
