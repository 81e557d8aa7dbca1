-- Appends events, adds to agents' backlogs, moves each head from where it was found, and hints to the tailers.
-- Returns the heads moved.
WITH appended AS (
    INSERT INTO events (workspace, seq, type, at, actor, ask_id, digest, data, hash)
    SELECT unnest($1::int[]), unnest($2::bigint[]), unnest($3::text[]), unnest($4::timestamptz[]), unnest($5::text[]),
        unnest($6::uuid[]), unnest($7::bytea[]), unnest($8::text[]), unnest($9::bytea[])
), counted AS (
    UPDATE principals SET pending = principals.pending + c.pending, granted = principals.granted + c.granted
    FROM unnest($14::int[], $15::text[], $16::int[], $17::int[]) AS c (workspace, name, pending, granted)
    WHERE principals.workspace = c.workspace AND principals.name = c.name
), moved AS (
    UPDATE workspaces SET head_seq = head.seq, head_hash = head.hash
    FROM unnest($10::int[], $11::bigint[], $12::bigint[], $13::bytea[]) AS head (workspace, was, seq, hash)
    WHERE id = head.workspace AND head_seq = head.was
    RETURNING id
)
SELECT (SELECT count(*) FROM moved) AS "moved!" FROM pg_notify('askd', '')
