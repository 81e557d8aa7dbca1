use askd_testkit::*;

const OTHER_KEY: &str = "another-root-key-0123456789abcdefghij";

fn shown_key(server: &Server) -> Option<String> {
    server.process.stdout().lines().find_map(|line| Some(line.strip_prefix("Root key: ")?.to_owned()))
}

#[tokio::test]
async fn without_a_setting_a_root_key_is_made_and_shown_on_the_first_start_only() {
    let db = Database::create().await;
    let mut server = Settings::new(&db.url()).without("ASKD_ROOT_KEY").serve().await;
    let secret = shown_key(&server).expect("the first start shows the key");
    let root = server.with_key(&secret);
    root.create_key(json!({"name": "bot", "role": "agent", "workspace": "acme"})).await;
    server.anonymous().get("/v1/asks").await.problem(401, "unauthenticated");
    assert!(!server.terminate().await.stderr.contains(&secret));

    server.restart().await;
    assert_eq!(shown_key(&server), None);
    root.get("/v1/keys").await.ok();
}

#[tokio::test]
async fn the_root_key_cannot_be_deleted_or_given_a_twin() {
    let app = TestApp::start().await;
    let root = &app.root().get("/v1/keys").await.ok()["items"][0];
    assert_eq!(
        *root,
        root.plus(json!({"name": "root", "role": "admin", "workspace": "default", "root": true}))
    );
    for admin in [app.root(), app.member("default", "admin").await] {
        admin.delete(&format!("/v1/keys/{}", root["id"].text())).await.problem(409, "conflict");
        admin.post("/v1/keys", json!({"name": "root", "role": "admin"})).await.problem(409, "conflict");
    }
}

#[tokio::test]
async fn a_changed_setting_replaces_the_root_key_and_the_old_one_cannot_come_back() {
    let mut app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let original = app.settings.clone();
    app.settings = original.with(&[("ASKD_ROOT_KEY", OTHER_KEY)]);
    app.restart().await;

    app.root().get("/v1/keys").await.problem(401, "unauthenticated");
    agent.ask(shell("ls")).await;
    original.run(&["serve"]).await.failure("ASKD_ROOT_KEY");
    app.with_key(OTHER_KEY).get("/v1/keys?workspace=other").await.ok();
}

#[tokio::test]
async fn a_short_root_key_stops_the_start() {
    let db = Database::create().await;
    let short = &ROOT_KEY[..31];
    let output = Settings::new(&db.url()).with(&[("ASKD_ROOT_KEY", short)]).run(&["serve"]).await;
    output.failure("32");
    assert!(!output.stderr.contains(short));
}

#[tokio::test]
async fn whoever_reaches_the_database_can_replace_a_lost_root_key() {
    let app = TestApp::start().await;
    let mut stream = app.root().watch("").await;
    let secret = app.settings.without("ASKD_ROOT_KEY").run(&["root-key", "reset"]).await.success();
    within(1.0, "ending the old key's stream", stream.until_end()).await;
    app.root().get("/v1/keys").await.problem(401, "unauthenticated");

    let root = app.with_key(&secret);
    root.create_key(json!({"name": "bot", "role": "agent", "workspace": "acme"})).await;
    let events = root.pages("/v1/events").await.concat();
    check_chain(&events).unwrap();
    let count = |kind| events.iter().filter(|event| event["type"] == kind).count();
    assert_eq!((count("key.created"), count("key.revoked")), (2, 1));
}
