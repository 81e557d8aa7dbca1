//! The People page, a principal's page, and invitations.

use super::*;

const ANA: &str = "/principal?workspace=default&name=ana";

fn accept(server: &Server, link: &str) -> Call {
    let token = link.split_once("/login/invitation#").expect("a token in the fragment").1;
    Browser::signed_out(server).submit("/login/invitation", &[("token", token), ("proof", PROOF)])
}

#[tokio::test]
async fn an_invitation_gives_one_key_and_one_session_and_then_counts_as_a_failed_sign_in() {
    let mut app = TestApp::start().await;
    let admin = Browser::sign_in(&app, &app.root()).await;
    let form = [
        ("name", " ana "),
        ("role", "operator"),
        ("email", " ana@example.com "),
        ("groups", "ops,\r\n finance ,"),
    ];
    let link = secret(&html(admin.submit("/people", &form).await.expect(201)));

    let events = app.db.count("events").await;
    Browser::signed_out(&app).get("/login/invitation").await.expect(200);
    let token = link.split_once('#').unwrap().1;
    Browser::signed_out(&app).submit("/login/invitation", &[("token", token)]).await.expect(403);
    assert_eq!(app.db.count("events").await, events);

    let reply = accept(&app, &link).await.expect(201);
    let cookie = reply.header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
    assert!(Browser { client: app.anonymous(), cookie }.is_signed_in().await);
    let me = app.with_key(&secret(&html(reply))).get("/v1/me").await.ok();
    assert_eq!((me["name"].text(), me["email"].text()), ("ana", "ana@example.com"));
    assert_eq!(me["groups"], json!(["finance", "ops"]));

    assert_eq!(accept(&app, &link).await.expect(403).header("set-cookie"), None);
    let log = app.terminate().await.stderr;
    assert_eq!(
        log.lines().filter(|line| line.contains("a sign-in failed") && line.contains("invitation")).count(),
        2
    );
}

#[tokio::test]
async fn a_refused_invitation_keeps_what_was_typed_and_makes_nothing() {
    let app = TestApp::start().await;
    app.agent("bot").await;
    let (admin, events) = (Browser::sign_in(&app, &app.root()).await, app.db.count("events").await);
    for (name, role, email, status, says) in [
        ("bot", "operator", "", 409, "bot already has the role agent"),
        ("ana", "agent", "", 400, "The role must be a person"),
        ("ana", "operator", "ana at example", 400, "The address must be one email address"),
        (" ", "operator", "", 400, "The name is required"),
    ] {
        let page = html(
            admin.submit("/people", &[("name", name), ("role", role), ("email", email)]).await.expect(status),
        );
        assert!(page.contains(says) && page.contains(&format!("value=\"{name}\"")), "{page}");
    }
    assert_eq!(app.db.count("events").await, events);
}

#[tokio::test]
async fn saving_changes_only_the_fields_that_were_edited() {
    let app = TestApp::start().await;
    let ana = app.key(json!({"name": "ana", "role": "operator", "groups": ["cn=ops,dc=example"]})).await;
    let admin = Browser::sign_in(&app, &app.root()).await;
    app.root().call("PATCH", "/v1/principals/ana").body(json!({"role": "auditor"}).to_string()).await.ok();

    let form = [
        ("shown_role", "operator"),
        ("role", "operator"),
        ("shown_groups", "cn=ops,dc=example"),
        ("groups", "cn=ops,dc=example\r\nfinance, legal "),
        ("shown_aliases", ""),
        ("aliases", " ana-gh\n"),
    ];
    assert!(html(admin.submit(ANA, &form).await.expect(200)).contains("Saved."));
    let me = ana.get("/v1/me").await.ok();
    assert_eq!(me["role"], "auditor");
    assert_eq!(me["groups"], json!(["cn=ops,dc=example", "finance", "legal"]));
    assert_eq!(me["aliases"], json!(["ana-gh"]));

    app.operator("bo").await;
    let taken = admin.submit("/principal?name=bo", &[("aliases", "ana-gh")]).await.expect(409);
    assert!(html(taken).contains("belongs to"));
    admin.submit(ANA, &[("role", "agent")]).await.expect(409);
}

#[tokio::test]
async fn only_an_admin_of_the_workspace_sees_or_changes_its_people() {
    let app = TestApp::start().await;
    app.operator("ana").await;
    let mut browsers = Vec::new();
    for (workspace, role) in [("default", "operator"), ("default", "auditor"), ("other", "admin")] {
        browsers.push(Browser::sign_in(&app, &app.member(workspace, role).await).await);
    }
    let events = app.db.count("events").await;
    for browser in &browsers {
        browser.get("/people?workspace=default").await.expect(403);
        browser.get(ANA).await.expect(403);
        browser.submit(ANA, &[("role", "admin")]).await.expect(403);
        browser.submit("/principal/suspend?workspace=default&name=ana", &[]).await.expect(403);
        browser
            .submit("/people", &[("name", "x"), ("role", "admin"), ("workspace", "default")])
            .await
            .expect(403);
    }
    assert_eq!(app.db.count("events").await, events);
    assert!(!browsers[2].page("/people").await.contains("default"));
}

#[tokio::test]
async fn the_root_key_suspends_and_resumes_in_any_workspace() {
    let app = TestApp::start().await;
    let agent =
        app.key(json!({"name": "../a b", "role": "agent", "workspace": "other", "label": "ci"})).await;
    let root = Browser::sign_in(&app, &app.root()).await;
    assert!(root.page("/people").await.contains("<option>other</option>"));
    let query = format!("workspace=other&name={}", escape("../a b"));
    let page = root.page(&format!("/principal?{query}")).await;
    assert!(page.contains(&agent.secret[..12]) && !page.contains(&agent.secret), "{page}");

    root.submit(&format!("/principal/suspend?{query}"), &[]).await.expect(303);
    agent.post("/v1/asks", shell("ls")).await.problem(403, "suspended");
    assert!(root.page("/people?workspace=other").await.contains(">suspended<"));
    root.submit(&format!("/principal/resume?{query}"), &[]).await.expect(303);
    agent.ask(shell("ls")).await;
    root.get("/principal?name=nobody").await.expect(404);
}
