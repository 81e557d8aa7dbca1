-- Moves each log's head from where it was found, and hints to the tailers.
UPDATE workspaces SET head_seq = heads.seq, head_hash = heads.hash
FROM heads WHERE id = heads.workspace AND head_seq = heads.was
RETURNING pg_notify('askd', '')
