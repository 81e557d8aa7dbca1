//! Data that a release stored is read back unchanged. `tests/released` has a dump of each format, and that release's
//! responses about it.

use askd_testkit::*;

const DUMP: &str = include_str!("../../released/d421b4e.sql");
const ANSWERS: &str = include_str!("../../released/d421b4e.json");

async fn open(db: &Database) -> (Server, Client, Value) {
    let released: Value = serde_json::from_str(ANSWERS).unwrap();
    let root_key = released["ASKD_ROOT_KEY"].text();
    let server = Settings::new(&db.url()).with(&[("ASKD_ROOT_KEY", root_key)]).serve().await;
    let root = server.with_key(root_key);
    (server, root, released)
}

/// Later versions may add fields. What has passed its deadline since the dump was made may have expired.
#[track_caller]
fn assert_kept(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            let is_live =
                ["pending", "approved", "active", "exhausted"].iter().any(|it| then["state"] == *it);
            let is_overdue = is_live && then["expires_at"].time() < time::OffsetDateTime::now_utc();
            for (name, value) in
                fields.iter().filter(|(name, _)| !(is_overdue && ["state", "cause"].contains(&name.as_str())))
            {
                assert_kept(&now[name], value, &format!("{place}/{name}"));
            }
        }
        Value::Array(items) => {
            assert!(
                now.list().len() == items.len() || place == "/v1/events?limit=1000/items",
                "{place}: {now}"
            );
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| assert_kept(&now[index], item, &format!("{place}/{index}")));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[tokio::test]
async fn the_data_of_d421b4e_opens_whole_and_keeps_its_approvals_and_grants() {
    let db = Database::create().await;
    db.run_script(DUMP).await;
    let (_server, root, released) = open(&db).await;
    for (path, then) in released["GET"].as_object().unwrap() {
        assert_kept(&root.get(path).await.ok(), then, path);
    }

    let agent = root.create_key(json!({"name": "builder", "role": "agent"})).await;
    agent.consume(&agent.ask_in("approved", &root, shell("after the upgrade")).await).await.ok();
    let events = root.pages("/v1/events?limit=1000").await.concat();
    check_chain(&events).unwrap();
    assert!(events.iter().all(|event| event["type"] != "database.restored"));
}

#[tokio::test]
async fn a_backup_of_d421b4e_can_be_restored_with_clean_over_a_newer_schema_and_is_taken_for_a_restore() {
    let old = Database::create().await;
    old.run_script(DUMP).await;
    let backup = old.dump_to_replace().await;

    let db = Database::create().await;
    Settings::new(&db.url()).serve().await.terminate().await;
    db.run_script(&backup).await;
    let (_server, root, released) = open(&db).await;
    assert_eq!(root.list("").await.len(), released["GET"]["/v1/asks"]["items"].list().len());
    assert_eq!(root.list_ids("state=approved").await, [""; 0]);
    assert!(db.count("events WHERE type = 'database.restored'").await > 0);
}

#[tokio::test]
async fn the_upgrade_ends_what_someone_who_had_already_left_had_approved() {
    let db = Database::create().await;
    db.run_script(DUMP).await;
    // The deadlines move too, so that nothing in the dump has expired.
    db.execute(
        "SET LOCAL session_replication_role = replica;
         UPDATE grants SET expires_at = now() + '1 day'; UPDATE asks SET expires_at = now() + '1 day' WHERE ended_at IS NULL;
         UPDATE keys SET revoked_at = now() WHERE NOT is_root AND principal <> 'builder' AND revoked_at IS NULL",
    )
    .await;
    let left = [
        "grants WHERE revoked_at IS NULL",
        "asks WHERE state = 'approved'",
        "asks WHERE state = 'pending' AND voters IS NOT NULL",
    ];
    for rows in left {
        assert!(db.count(rows).await > 0, "{rows}");
    }

    let _askd = open(&db).await;
    for rows in left {
        eventually(&format!("there are no {rows}"), async || db.count(rows).await == 0).await;
    }
}

#[tokio::test]
async fn the_upgrade_makes_one_principal_of_a_key_and_an_account_and_widens_no_valid_key() {
    let db = Database::create().await;
    db.run_script(DUMP).await;
    db.execute(
        "INSERT INTO principals SELECT 1, name, 'operator', '{legal}' FROM unnest('{both, lapsed}'::text[]) AS name;
        INSERT INTO keys SELECT 1, gen_random_uuid(), sha256(name::bytea), 1000 + n, name, NULL, false, now(), NULL,
            CASE name WHEN 'lapsed' THEN now() END FROM unnest('{both, lapsed}'::text[]) WITH ORDINALITY AS it (name, n);
        INSERT INTO accounts SELECT 1, gen_random_uuid(), n, name, 'https://login.test', name, 'admin',
            '{finance}', sha256(''), now()
            FROM unnest('{both, lapsed, sso}'::text[]) WITH ORDINALITY AS it (name, n);
        INSERT INTO logins SELECT sha256(name::bytea), 'session', NULL, id, now() + '1 day' FROM accounts",
    )
    .await;
    let (_server, root, released) = open(&db).await;
    let accounts = root.pages("/v1/accounts").await.concat();
    let rows = Value::from_iter(
        accounts.iter().map(|it| json!([it["name"], it["role"], it["groups"], it["sessions"]])),
    );
    assert_eq!(
        rows,
        json!([
            ["both", "operator", ["legal"], 0],
            ["lapsed", "admin", ["finance"], 1],
            ["sso", "admin", ["finance"], 1]
        ])
    );
    assert_eq!(root.get("/v1/principals/sso").await.ok()["account_id"], accounts[2]["id"]);
    assert_eq!(root.pages("/v1/keys?name=builder").await[0][0]["created_by"], "root");
    let old = &released["GET"]["/v1/asks"]["items"][0];
    let key = old["action"]["arguments"].as_object().unwrap().keys().next().unwrap();
    assert!(root.list_ids(&format!("q={}", escape(key))).await.contains(&old["id"].text().to_owned()));
}
