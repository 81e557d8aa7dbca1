-- For each subject ($1, $2), the latest ask that a person denied, if that was after $3.
SELECT wanted.workspace AS "workspace!", denied.id
FROM unnest($1::int[], $2::bytea[], $3::timestamptz[]) AS wanted (workspace, subject, since), LATERAL (
    SELECT id, answered_at FROM asks
    WHERE workspace = wanted.workspace AND subject = wanted.subject AND decision = 'deny' AND answered_via = 'operator'
    ORDER BY seq DESC LIMIT 1
) AS denied
WHERE denied.answered_at > wanted.since
