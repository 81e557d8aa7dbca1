-- Up to $5 of the pending asks with subjects ($1, $2) and the approved asks of grants ($3, $4).
SELECT wanted.workspace AS "workspace!", found.id AS "id!"
FROM unnest($1::int[], $2::bytea[]) AS wanted (workspace, subject), LATERAL (
    SELECT id FROM asks WHERE workspace = wanted.workspace AND subject = wanted.subject AND state = 'pending'
    ORDER BY digest, seq OFFSET 0
) AS found
UNION ALL
SELECT wanted.workspace, found.id
FROM unnest($3::int[], $4::uuid[]) AS wanted (workspace, grant_id), LATERAL (
    SELECT id FROM asks WHERE workspace = wanted.workspace AND grant_id = wanted.grant_id AND state = 'approved' OFFSET 0
) AS found
UNION ALL
-- An approval that took several grants has all but the first in its remarks.
SELECT workspace, id FROM asks
WHERE workspace = ANY ($3) AND state = 'approved' AND grant_id IS NOT NULL
    AND CASE WHEN answered_via = 'grant' THEN remarks::jsonb -> 'other_grants' ?| $4::uuid[]::text[] END
LIMIT $5
