-- Default privileges (ALTER DEFAULT PRIVILEGES) give other roles rights on whatever is created or restored in a
-- database, and so would let them read the signing key and add keys. This function takes those rights back from the
-- tables, views, sequences and functions in `names`, and askd calls it at every start. It revokes from PUBLIC and from
-- the roles that default privileges name, or from every other role if `from_all`.
CREATE OR REPLACE FUNCTION revoke_askd_privileges(names text[], from_all boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    held record;
BEGIN
    FOR held IN
        WITH relations AS (
            SELECT oid FROM pg_class WHERE relname = ANY (names::name[]) AND pg_table_is_visible(oid)
        ), objects (object, owner, acl) AS (
            SELECT 'TABLE ' || oid::regclass, relowner, relacl FROM pg_class
            WHERE oid IN (
                SELECT oid FROM relations
                UNION ALL
                -- The sequences of their identity and serial columns.
                SELECT objid FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
                    AND refobjid IN (SELECT oid FROM relations)
            )
            UNION ALL
            SELECT 'ROUTINE ' || oid::regprocedure, proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc
            WHERE proname = ANY (names::name[]) AND pg_function_is_visible(oid)
        )
        SELECT DISTINCT object, owner, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM objects, aclexplode(acl)
        WHERE grantee <> owner AND pg_get_userbyid(grantee) <> current_user AND (
            from_all OR grantee = 0 OR grantee IN (SELECT (aclexplode(defaclacl)).grantee FROM pg_default_acl)
        )
    LOOP
        -- Anyone else's REVOKE would do nothing, and only warn.
        IF NOT pg_has_role(held.owner, 'USAGE') THEN
            RAISE EXCEPTION '% has privileges on %, which belongs to %; make % its owner',
                held.role, held.object, held.owner::regrole, current_user;
        END IF;
        EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', held.object, held.role);
    END LOOP;
END
$$;

-- The default privileges that the existing tables were made under may have been changed since.
SELECT revoke_askd_privileges(ARRAY[
    '_sqlx_migrations', 'workspaces', 'events', 'principals', 'keys', 'signing_keys', 'asks', 'ask_terms', 'grants',
    'installation', 'accounts', 'logins', 'policies', 'cursors', 'webhooks', 'slack_messages',
    'refuse', 'ask_size', 'keeps_ballot', 'check_move', 'ask_has_terms'
], true);
