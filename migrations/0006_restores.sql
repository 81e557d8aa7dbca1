-- Noticing a database that may have lost commits.
--
-- Restoring an older backup with `--clean` leaves these functions behind, and the migration then runs again.

ALTER TABLE installation
    -- What `database_identity()` was when askd last had reason to trust the data.
    ADD identity      text NOT NULL DEFAULT '',
    ADD identified_at timestamptz NOT NULL DEFAULT now();

-- If they are here, this database has been migrated before, so its data has just been restored.
UPDATE installation SET identity = 'restored' WHERE to_regproc('database_identity') IS NOT NULL;

ALTER TABLE workspaces
    -- The seq of the last `database.restored` event, or 0.
    ADD restored_seq   bigint NOT NULL DEFAULT 0,
    -- Its time, until an admin dismisses the notice.
    ADD restore_notice timestamptz;

-- The cluster, its timeline, the database and the tables. A restart, a crash and VACUUM FULL change none of them, and any
-- role may read them.
CREATE OR REPLACE FUNCTION database_identity() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    files_made_at numeric;
BEGIN
    -- The embedded database is backed up by copying its folder. No copy keeps a file's change time, and PostgreSQL never
    -- changes this file.
    IF current_setting('cluster_name') = 'askd' AND current_setting('is_superuser') = 'on' THEN
        files_made_at := extract(epoch FROM (pg_stat_file('PG_VERSION')).change);
    END IF;
    RETURN concat_ws(' ',
        (SELECT system_identifier FROM pg_control_system()),
        -- pg_control_checkpoint() has the old timeline for a while after a promotion. Amazon Aurora has no WAL files.
        CASE WHEN to_regproc('pg_catalog.aurora_version') IS NULL THEN left(pg_walfile_name(pg_current_wal_lsn()), 8) END,
        (SELECT oid FROM pg_database WHERE datname = current_database()),
        'installation'::regclass::oid, 'asks'::regclass::oid, 'grants'::regclass::oid,
        files_made_at);
END
$$;

-- `identified_at`, or null if commits may have been lost since then. A replica passes the last `identified_at` that it
-- read, and events that it has seen since. A later time means that another replica has already dealt with any loss.
CREATE OR REPLACE FUNCTION intact_since(known timestamptz, in_workspaces int[], seqs bigint[], hashes bytea[])
RETURNS timestamptz LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT identified_at FROM installation
        WHERE identity = database_identity() AND (known IS NULL OR identified_at > known OR (
            identified_at = known AND NOT EXISTS (
                SELECT FROM unnest(in_workspaces, seqs, hashes) AS seen (workspace, seq, hash)
                WHERE hash IS DISTINCT FROM
                    (SELECT e.hash FROM events e WHERE e.workspace = seen.workspace AND e.seq = seen.seq)
            )
        ))
    );
END
$$;

-- Declares that this database has every commit, so that its approvals, grants and sessions stay. It keeps the search
-- path, because the script that pg_restore writes empties it.
CREATE OR REPLACE PROCEDURE adopt_database() LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE installation SET identity = database_identity(), identified_at = clock_timestamp();
END
$$;

UPDATE installation SET identity = database_identity() WHERE identity = '';
