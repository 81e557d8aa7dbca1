-- Saves each holder's progress, and renews its lease or releases it. Returns the cursors that were still theirs. After
-- a replay a holder keeps its lease, so that nobody sends beside it, but its progress no longer counts.
UPDATE cursors c SET
    seq = CASE WHEN c.replays = s.replays THEN coalesce(s.seq, c.seq) ELSE c.seq END,
    failures = CASE WHEN c.replays = s.replays THEN s.failures ELSE c.failures END,
    last_error = coalesce(s.error, c.last_error),
    failed_at = CASE WHEN s.error IS NULL THEN c.failed_at ELSE now() END,
    holder = CASE WHEN NOT s.release THEN c.holder END,
    -- An admin's replay of a webhook ends its backoff. askd rewinds the other cursors itself, and they keep theirs.
    free_at = clock_timestamp() + make_interval(
        secs => CASE WHEN s.release AND c.replays <> s.replays AND c.sink = 'webhook' THEN 0 ELSE s.seconds END)
FROM unnest($1::uuid[], $2::uuid[], $3::int[], $4::bigint[], $5::bytea[], $6::int[], $7::text[], $8::boolean[], $9::float8[])
    AS s (id, holder, replays, seq, hash, failures, error, release, seconds)
WHERE c.id = s.id AND c.holder = s.holder
    -- A failover can take back events. Their numbers then go to others, which have not been delivered.
    AND (s.seq IS NULL OR s.hash = (SELECT hash FROM events e WHERE e.workspace = c.workspace AND e.seq = s.seq))
RETURNING c.id, c.replays <> s.replays AS "replayed!"
