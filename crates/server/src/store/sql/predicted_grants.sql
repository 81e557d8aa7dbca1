-- The covers that were predicted to have no active grant, and have one. It must look for the same rows as
-- load_grants.sql.
SELECT FROM predicted_grants wanted, LATERAL (
    SELECT FROM grants
    WHERE workspace = wanted.workspace AND cover = wanted.cover AND expires_at > wanted.now AND revoked_at IS NULL
        AND uses IS DISTINCT FROM max_uses
    ORDER BY expires_at DESC LIMIT 1
) AS found
