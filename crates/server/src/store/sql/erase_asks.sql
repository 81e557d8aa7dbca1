UPDATE asks SET
    arguments = '{}', title = NULL, detail = NULL, metadata = '{}', outcome_note = NULL, context = NULL,
    edited_arguments = CASE WHEN edited_arguments IS NOT NULL THEN '{}' END,
    remarks = e.remarks, ballot = e.ballot, erased_at = e.erased_at
FROM unnest($1::int[], $2::uuid[], $3::text[], $4::timestamptz[], $5::text[]) AS e (workspace, id, remarks, erased_at, ballot)
WHERE asks.ctid = (SELECT ctid FROM asks a WHERE a.workspace = e.workspace AND a.id = e.id)
