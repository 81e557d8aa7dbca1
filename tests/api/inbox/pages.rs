use askd_testkit::*;

use super::{Browser, html, linked, next_page};

fn for_user(user: &str, command: &str) -> Value {
    shell(command).plus(json!({"binding": {"user": user}}))
}

/// The id of a new grant for `request`.
async fn grant(agent: &Client, operator: &Client, request: Value) -> String {
    let answer = json!({"decision": "approve", "grant": {"scope": "always"}});
    operator.answer(&agent.ask(request).await, answer).await.ok()["ask"]["answer"]["grant_id"]
        .text()
        .to_owned()
}

#[tokio::test]
async fn the_history_has_all_but_the_pending_newest_first_and_filters_them() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut ids = Vec::new();
    for state in STATES {
        ids.push(agent.ask_in(state, &operator, for_user(&format!("a={state}"), "ls")).await.id);
    }
    let other =
        app.agent("other").await.ask_in("denied", &operator, json!({"action": {"name": "deploy"}})).await.id;
    let browser = Browser::sign_in(&app, &operator).await;
    let cases: [(&str, Vec<&str>); 7] = [
        ("", vec![&other, &ids[4], &ids[3], &ids[2], &ids[1]]),
        ("state=&agent=other&action=&binding=", vec![&other]),
        ("state=denied", vec![&other, &ids[2]]),
        ("state=denied&action=shell", vec![&ids[2]]),
        ("binding=user%3Da%3Dconsumed", vec![&ids[3]]),
        ("agent=nobody", vec![]),
        ("agent=%00", vec![]),
    ];
    for (query, expected) in cases {
        assert_eq!(linked(&browser.page(&format!("/history?{query}")).await), expected, "{query}");
    }
    for (query, says) in
        [("binding=user", "key=value"), ("state=gone", "must be one of"), ("cursor=x", "cursor")]
    {
        assert!(html(browser.get(&format!("/history?{query}")).await.expect(400)).contains(says));
    }
}

#[tokio::test]
async fn the_history_shows_the_arguments_that_were_approved_not_those_that_were_edited_away() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("remove everything").plus(json!({"editable": true}))).await;
    operator
        .answer(&ask, json!({"decision": "approve", "arguments": {"command": "remove little"}}))
        .await
        .ok();
    let page = Browser::sign_in(&app, &operator).await.page("/history").await;
    assert!(page.contains("remove little") && !page.contains("remove everything"), "{page}");
}

#[tokio::test]
async fn the_next_page_of_the_history_keeps_the_filter_and_loses_no_ask() {
    let app = TestApp::start().await;
    let agent = app.agent("a&b =c").await;
    app.agent("other").await.ask_in("expired", &agent, shell("ls")).await;
    agent.ask_many(70, for_user("u-7", "ls")).await;
    agent.post("/v1/asks/cancel", json!({"binding": {"user": "u-7"}})).await.ok();

    let browser = Browser::sign_in(&app, &app.root()).await;
    let first = browser.page(&format!("/history?agent={}", escape("a&b =c"))).await;
    let second = browser.page(&next_page(&first).unwrap()).await;
    assert_eq!(next_page(&second), None);
    assert_eq!([linked(&first), linked(&second)].concat(), agent.list_ids("order=newest").await);
}

#[tokio::test]
async fn a_session_reaches_only_what_its_keys_filter_and_workspace_allow() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (own, foreign) = (
        grant(&agent, &operator, for_user("u-7", "own")).await,
        grant(&agent, &operator, for_user("u-8", "foreign")).await,
    );
    let ask = agent.ask(for_user("u-8", "foreign too")).await;
    let narrow = app.key(json!({"name": "portal", "role": "operator", "only": {"user": "u-7"}})).await;
    let (narrow, abroad) = (
        Browser::sign_in(&app, &narrow).await,
        Browser::sign_in(&app, &app.member("other", "admin").await).await,
    );

    for browser in [&narrow, &abroad] {
        for path in
            ["/", "/history", "/history?binding=user%3Du-8", "/grants", "/grants?state=&binding=user%3Du-8"]
        {
            assert!(!browser.page(path).await.contains("foreign"), "{path}");
        }
        assert!(browser.watch().await.view.pending.is_empty());
        browser.get(&format!("/asks/{}", ask.id)).await.expect(404);
        browser.approve(&ask).await.problem(404, "not_found");
        browser.submit(&format!("/grants/{foreign}/revoke"), &[]).await.expect(404);
    }
    assert_eq!(linked(&narrow.page("/history").await).len(), 1);
    assert!(narrow.page("/grants").await.contains(&own));

    operator.delete(&format!("/v1/grants/{foreign}")).await.ok();
    let says_revoked = async |browser: &Browser, id| {
        browser.page(&format!("/grants?revoked={id}")).await.contains("is revoked")
    };
    assert!(says_revoked(&Browser::sign_in(&app, &operator).await, &foreign).await);
    assert!(!says_revoked(&narrow, &foreign).await && !says_revoked(&narrow, &own).await);

    abroad.get("/keys?workspace=default").await.expect(403);
    abroad.submit("/keys", &[("name", "x"), ("role", "admin"), ("workspace", "default")]).await.expect(403);
    abroad.submit(&format!("/keys/{}/revoke", operator.key["id"].text()), &[]).await.expect(404);
}

#[tokio::test]
async fn an_auditor_changes_nothing_and_only_an_admin_has_the_keys() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (grant, ask) = (grant(&agent, &operator, shell("ls")).await, agent.ask(shell("pwd")).await);
    let auditor = Browser::sign_in(&app, &app.member("default", "auditor").await).await;
    let (operator, events) = (Browser::sign_in(&app, &operator).await, app.db.count("events").await);

    let revoke = format!("/grants/{grant}/revoke");
    assert!(
        operator.page("/grants").await.contains(&revoke) && !auditor.page("/grants").await.contains(&revoke)
    );
    auditor.approve(&ask).await.problem(403, "forbidden");
    auditor.submit(&revoke, &[]).await.expect(403);
    for browser in [&auditor, &operator] {
        assert!(html(browser.get("/keys").await.expect(403)).contains("admin"));
        browser.submit("/keys", &[("name", "new"), ("role", "admin")]).await.expect(403);
        browser.submit(&format!("/keys/{}/revoke", agent.key["id"].text()), &[]).await.expect(403);
    }
    assert_eq!(app.db.count("events").await, events);
}

#[tokio::test]
async fn the_key_form_has_the_apis_rules_and_keeps_what_was_typed() {
    let app = TestApp::start().await;
    app.agent("bot").await;
    let (browser, events) = (Browser::sign_in(&app, &app.root()).await, app.db.count("events").await);
    let refused = [
        ("bot", "operator", "", "", 409, "has the role agent"),
        ("root", "admin", "", "", 409, "root key"),
        ("a\u{202e}b", "agent", "", "", 400, "invisible"),
        ("new", "admin", "user=u-7", "", 400, "cannot be given to an admin"),
        ("new", "agent", "user", "", 400, "key=value"),
        ("new", "agent", "user=a\r\nuser=b", "", 400, "twice"),
        ("new", "agent", "", "0", 400, "whole number"),
    ];
    for (name, role, only, ttl, status, says) in refused {
        let fields = [("name", name), ("role", role), ("only", only), ("ttl_seconds", ttl)];
        let page = html(browser.submit("/keys", &fields).await.expect(status));
        assert!(page.contains(says) && page.contains(&format!("value=\"{name}\"")), "{page}");
    }
    assert_eq!(app.db.count("events").await, events);
}

#[tokio::test]
async fn an_operator_sees_the_timeline_of_an_ask_though_not_the_log() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    agent.consume_with(&ask, json!({"action": {"name": "other"}})).await.conflict("digest_mismatch");
    agent.consume(&ask).await.ok();
    agent.post(&ask.path("/outcome"), json!({"status": "failed"})).await.ok();

    let page = Browser::sign_in(&app, &operator).await.page(&format!("/asks/{}", ask.id)).await;
    let mut rest = &page[..];
    for step in
        ["Requested", "Approved", "a different action was presented", "Consumed", "Reported as failed"]
    {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("no {step} in its place: {page}")).1;
    }
}
