-- The sessions that hold a log head and are waiting on their client in mid-statement. It ends each that has waited for
-- longer than any replica waits, and `ended` is NULL for the rest. No timeout of PostgreSQL 15 or 16 reaches such a
-- session. One that is committing is never ended.
SELECT pid AS "pid!",
    CASE WHEN query_start < statement_timestamp() - interval '4 seconds' THEN pg_terminate_backend(pid) END AS ended
FROM pg_stat_activity
WHERE datname = current_database() AND usename = current_user AND state = 'active'
    AND wait_event IN ('ClientRead', 'ClientWrite')
    AND EXISTS (SELECT FROM workspaces WHERE workspaces.xmax = backend_xid)
