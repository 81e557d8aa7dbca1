//! A database whose default privileges give everything to another role, as Supabase's do.

use askd_testkit::*;

const KINDS: [&str; 3] = ["TABLES", "SEQUENCES", "FUNCTIONS"];

/// Objects in the schema on which `role` has any privilege.
async fn open_to(db: &Database, role: &str) -> Vec<String> {
    db.scalar(&format!(
        "SELECT ARRAY(
             SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace AND CASE relkind
                 WHEN 'S' THEN has_sequence_privilege('{role}', oid, 'USAGE, SELECT, UPDATE')
                 ELSE has_table_privilege('{role}', oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')
             END
             UNION SELECT proname::text FROM pg_proc
             WHERE pronamespace = 'public'::regnamespace AND has_function_privilege('{role}', oid, 'EXECUTE')
             ORDER BY 1
         )"
    ))
    .await
}

async fn new_role(db: &Database) -> String {
    let role = format!("role_{}", uuid::Uuid::new_v4().simple());
    db.execute(&format!("CREATE ROLE {role}")).await;
    role
}

async fn with_default_privileges() -> (Database, String) {
    let db = Database::create().await;
    let role = new_role(&db).await;
    for kind in KINDS {
        db.execute(&format!(
            "ALTER DEFAULT PRIVILEGES FOR ROLE askd IN SCHEMA public GRANT ALL ON {kind} TO {role}"
        ))
        .await;
    }
    (db, role)
}

#[tokio::test]
async fn default_privileges_give_nothing_of_askds_and_other_grants_are_left_alone() {
    let (db, role) = with_default_privileges().await;
    db.execute("SET ROLE askd; CREATE TABLE neighbour (id serial)").await;
    let mut server = Settings::new(&db.url()).serve().await;
    assert_eq!(open_to(&db, &role).await, ["neighbour", "neighbour_id_seq"]);
    let (agent, operator) = server.pair().await;
    agent.ask_in("consumed", &operator, shell("ls")).await;

    let reader = new_role(&db).await;
    db.execute(&format!("GRANT SELECT ON events TO {reader}; GRANT SELECT ON signing_keys TO PUBLIC")).await;
    server.restart().await;
    assert_eq!(open_to(&db, &reader).await, ["events"]);
}

#[tokio::test]
async fn a_dump_restored_under_default_privileges_is_closed_at_the_start() {
    let dump = TestApp::start().await.db.dump().await;
    let (db, role) = with_default_privileges().await;
    let mut psql = Cluster::shared().client("psql");
    psql.args([
        "--no-psqlrc",
        "--set=ON_ERROR_STOP=1",
        "--username=askd",
        "--file",
        &Sandbox::file(dump),
        &db.name,
    ]);
    Process::spawn(&mut psql).finish().await.success();
    assert!(open_to(&db, &role).await.contains(&"signing_keys".to_owned()));

    Settings::new(&db.url()).serve().await;
    assert_eq!(open_to(&db, &role).await, [""; 0]);
}

#[tokio::test]
async fn the_upgrade_from_the_first_schema_closes_what_earlier_default_privileges_opened() {
    let (db, role) = with_default_privileges().await;
    let mut connection = <sqlx::PgConnection as sqlx::Connection>::connect(&db.url()).await.unwrap();
    sqlx::migrate!().run_to(5, &mut connection).await.unwrap();
    for kind in KINDS {
        db.execute(&format!(
            "ALTER DEFAULT PRIVILEGES FOR ROLE askd IN SCHEMA public REVOKE ALL ON {kind} FROM {role}"
        ))
        .await;
    }
    assert!(open_to(&db, &role).await.contains(&"signing_keys".to_owned()));

    Settings::new(&db.url()).serve().await;
    assert_eq!(open_to(&db, &role).await, [""; 0]);
}

#[tokio::test]
async fn a_privilege_that_askd_cannot_revoke_stops_the_start() {
    let app = TestApp::start().await;
    app.db.execute("ALTER TABLE signing_keys OWNER TO postgres; GRANT ALL ON signing_keys TO PUBLIC").await;
    app.run(&["serve"]).await.failure("which belongs to postgres; make askd its owner");
}
