//! Testing a draft against history.

use std::collections::BTreeMap;

use super::*;

/// The counts of all pages added up, and each finding by its ask's id.
async fn test(reader: &Client, query: &str, rules: &[Value]) -> (Value, BTreeMap<String, String>) {
    let (mut counts, mut findings, mut cursor) = (json!({}), BTreeMap::new(), String::new());
    loop {
        let page =
            reader.post(&format!("/v1/policy/test?{query}{cursor}"), json!({"rules": rules})).await.ok();
        for (name, count) in page["counts"].as_object().unwrap() {
            counts[name] = json!(counts[name].as_u64().unwrap_or(0) + count.as_u64().unwrap());
        }
        for item in page["items"].list() {
            assert_eq!(findings.insert(item["ask"]["id"].text().into(), item["finding"].text().into()), None);
        }
        let Some(next) = page["next_cursor"].as_str() else { return (counts, findings) };
        cursor = format!("&cursor={next}");
    }
}

#[tokio::test]
async fn a_draft_is_set_against_what_people_did_and_changes_nothing() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut expected = BTreeMap::new();
    let (approve, deny) = (json!({"decision": "approve"}), json!({"decision": "deny"}));
    let edit = approve.plus(json!({"arguments": {"amount": 2000}}));
    for (amount, answer, finding) in [
        ("1", &approve, None),
        ("2", &deny, Some("allows_denied")),
        ("3", &deny, Some("allows_denied")),
        ("4", &edit, Some("allows_edited")),
        ("600", &deny, None),
        ("2000", &approve, Some("denies_approved")),
        ("3000", &deny, Some("denies")),
        ("null", &approve, Some("fails")),
    ] {
        let ask = agent.ask(refund(amount)).await;
        operator.answer(&ask, answer).await.ok();
        expected.extend(finding.map(|finding| (ask.id, finding.to_owned())));
    }
    let revoked = agent.ask(refund("5")).await;
    operator.revoke(&revoked).await.ok();
    expected.insert(revoked.id, "allows_revoked".into());
    put(&app.root(), &[rule("none", "true", "deny")]).await.ok();
    expected.insert(agent.ask(refund("6")).await.id, "allows_blocked".into());
    agent.ask(refund("200")).await;

    let events = app.db.count("events").await;
    let counts = json!({
        "tested": 11, "erased": 0, "allowed": 6, "denied": 2, "asked": 3, "failed": 1,
        "prompts": 9, "prompts_saved": 7, "prompts_added": 1,
    });
    for query in ["", "limit=2"] {
        assert_eq!(test(&app.root(), query, &refund_rules()).await, (counts.clone(), expected.clone()));
    }
    assert_eq!(app.db.count("events").await, events);
    let flawed = json!({"rules": [rule("bad", "title", "allow")]});
    app.root().post("/v1/policy/test", flawed).await.invalid("/rules/0/when");
}

#[tokio::test]
async fn it_sees_only_what_the_key_and_the_filter_select() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let of = |user: &str| shell("ls").plus(json!({"binding": {"user": user}}));
    let own = agent.ask_in("denied", &operator, of("ada")).await;
    agent.ask_in("denied", &operator, of("bob")).await;
    let auditor = app.key(json!({"name": "audit", "role": "auditor", "only": {"user": "ada"}})).await;
    for (reader, query) in [(&auditor, ""), (&app.root(), "binding.user=ada")] {
        let (counts, findings) = test(reader, query, &[rule("all", "true", "allow")]).await;
        assert_eq!((&counts["tested"], Vec::from_iter(findings.keys())), (&json!(1), vec![&own.id]));
    }
}

#[tokio::test]
async fn an_erased_ask_is_counted_but_not_routed() {
    let app = TestApp::with(&[("ASKD_RETENTION_DAYS", "0.00001")]).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("denied", &operator, shell("ls")).await;
    eventually("the ask is erased", async || !agent.read(&ask).await["erased_at"].is_null()).await;
    let (counts, findings) = test(&app.root(), "", &[rule("all", "true", "allow")]).await;
    assert_eq!((&counts["erased"], &counts["tested"], findings.len()), (&json!(1), &json!(0), 0));
}

#[tokio::test]
async fn now_is_each_asks_own_time() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let (first, _) = (agent.ask(shell("ls")).await, agent.ask(shell("pwd")).await);
    let early = rule("early", &format!("now <= timestamp({})", first["created_at"]), "allow");
    let page = app.root().post("/v1/policy/test", json!({"rules": [early]})).await.ok();
    assert_eq!((&page["counts"]["allowed"], &page["counts"]["asked"]), (&json!(1), &json!(1)));
}
