-- For each request, the oldest pending ask that is the same and still has time at $6, other than asks ($7, $8).
SELECT wanted.workspace AS "workspace!", twin.id
FROM unnest($1::int[], $2::bytea[], $3::bytea[], $4::text[], $5::boolean[], $6::timestamptz[], $9::boolean[])
    AS wanted (workspace, subject, digest, kind, editable, now, needs_person),
LATERAL (
    SELECT id FROM asks
    WHERE workspace = wanted.workspace AND subject = wanted.subject AND digest = wanted.digest AND state = 'pending'
        AND kind = wanted.kind AND editable = wanted.editable AND needs_person = wanted.needs_person
        AND expires_at > wanted.now
        AND (workspace, id) NOT IN (SELECT * FROM unnest($7::int[], $8::uuid[]))
    ORDER BY seq LIMIT 1
) AS twin
