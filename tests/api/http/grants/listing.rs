//! `GET /v1/grants`, and what a key's `only` filter lets it see and do.

use super::*;

async fn ids(reader: &Client, query: &str) -> Vec<String> {
    list_grants(reader, query).await.iter().map(|grant| grant["id"].text().to_owned()).collect()
}

#[tokio::test]
async fn a_grant_is_listed_with_its_terms_and_the_default_lifetime_of_its_scope() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for (scope, hours, binding) in [
        ("session", 12, json!({"user": "u-7", "session": "s-1"})),
        ("always", 30 * 24, json!({"user": "u-7"})),
    ] {
        let grant =
            Granted::new(&agent, &operator, call(&format!("{scope}\0")), json!({"scope": scope})).await;
        let listed = grant.read(&operator).await;
        let expected = json!({
            "id": grant.id, "state": "active", "scope": scope, "agent": "bot", "action": grant.first["action"],
            "binding": binding, "ask_id": grant.first.id, "granted_by": "ops", "max_uses": null, "uses": 0,
            "created_at": agent.read(&grant.first).await["answer"]["at"], "expires_at": listed["expires_at"],
            "revoked_at": null, "revoked_by": null, "erased_at": null,
            "decision": "approve", "pattern": {"kind": "command"},
        });
        assert_eq!(listed, expected);
        assert_eq!(listed["expires_at"].time() - listed["created_at"].time(), Duration::from_hours(hours));
    }
}

#[tokio::test]
async fn grants_are_paged_oldest_first_and_filtered() {
    let app = TestApp::start().await;
    let ((agent, operator), other) = (app.pair().await, app.agent("bot-2").await);
    let mut made = Vec::new();
    for (holder, request, terms) in [
        (&agent, call("a"), session()),
        (&agent, call("b"), always().plus(json!({"max_uses": 1}))),
        (&other, call_in("c", "u-8", "s-1"), session()),
        (&agent, call("").plus(json!({"action": {"name": "mail"}})), always()),
        (&agent, call("e"), always().plus(json!({"ttl_seconds": 1}))),
    ] {
        made.push(Granted::new(holder, &operator, request, terms).await);
    }
    agent.ask(call("b")).await;
    operator.delete(&made[3].path()).await.ok();
    sleep_past(&made[4].read(&operator).await["expires_at"]).await;

    let pages = operator.pages("/v1/grants?limit=2").await;
    assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [2, 2, 1]);
    for (query, expected) in [
        ("limit=2", &[0, 1, 2, 3, 4][..]),
        ("state=active&limit=1", &[0, 2]),
        ("state=exhausted", &[1]),
        ("state=revoked", &[3]),
        ("state=expired", &[4]),
        ("agent=bot-2", &[2]),
        ("action=mail", &[3]),
        ("binding.session=s-1", &[0, 2]),
        ("binding.user=u-7&action=shell&limit=1", &[0, 1, 4]),
        ("binding.user=u-%25", &[]),
    ] {
        let expected: Vec<_> = expected.iter().map(|index| &*made[*index].id).collect();
        assert_eq!(ids(&operator, query).await, expected, "{query}");
    }
    for (query, pointer) in [("state=pending", "/state"), ("limit=0", "/limit"), ("cursor=!", "/cursor")] {
        operator.get(&format!("/v1/grants?{query}")).await.invalid(pointer);
    }
    assert_eq!(ids(&app.member("default", "auditor").await, "").await.len(), 5);
    assert!(ids(&app.member("other", "admin").await, "").await.is_empty());
    agent.get("/v1/grants").await.problem(403, "forbidden");
}

#[tokio::test]
async fn a_key_with_only_neither_sees_nor_revokes_another_users_grant() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let only = json!({"only": {"user": "u-7"}});
    let narrow = app.key(only.plus(json!({"name": "u-7", "role": "operator"}))).await;
    let auditor = app.key(only.plus(json!({"name": "eye", "role": "auditor"}))).await;
    let ours = Granted::new(&agent, &narrow, call("ls"), always()).await;
    let theirs = Granted::new(&agent, &operator, call_in("ls", "u-8", "s-1"), always()).await;

    assert_eq!(ids(&narrow, "").await, [&*ours.id]);
    assert!(ids(&narrow, "binding.user=u-8").await.is_empty());
    narrow.delete(&theirs.path()).await.problem(404, "not_found");
    let stopped = narrow.post("/v1/asks/revoke", json!({"agent": "bot"})).await.ok();
    assert_eq!(stopped, json!({"revoked": 1, "grants_revoked": 1}));
    assert_eq!(theirs.read(&operator).await["state"], "active");

    let seen = auditor.pages("/v1/events").await.concat();
    let of_grants = seen.iter().filter(|event| event["type"].text().starts_with("grant."));
    assert_eq!(of_grants.map(|event| event["data"]["grant_id"].text()).collect::<Vec<_>>(), [&*ours.id; 2]);
    assert!(!json!(seen).to_string().contains(&theirs.id));
}

#[tokio::test]
async fn a_key_held_to_one_session_can_neither_give_nor_see_a_grant_that_outlasts_it() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let narrow = app.key(json!({"name": "s-1", "role": "operator", "only": {"session": "s-1"}})).await;
    let ask = agent.ask(call("ls")).await;
    narrow.answer(&ask, approve_with(json!({"grant": always()}))).await.problem(403, "forbidden");
    assert_eq!(agent.read(&ask).await["state"], "pending");

    let own = Granted::new(&agent, &narrow, call("pwd"), session()).await;
    let wide = Granted::new(&agent, &operator, call("id"), always()).await;
    assert_eq!(ids(&narrow, "").await, [own.id]);
    narrow.delete(&wide.path()).await.problem(404, "not_found");
}

#[tokio::test]
async fn one_grant_is_read_as_it_is_listed_by_a_key_that_sees_it() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let narrow = app.key(json!({"name": "eye", "role": "auditor", "only": {"user": "u-7"}})).await;
    let ours = Granted::new(&agent, &operator, call("ls"), always()).await;
    let theirs = Granted::new(&agent, &operator, call_in("ls", "u-8", "s-1"), always()).await;
    assert_eq!(narrow.get(&ours.path()).await.ok(), ours.read(&operator).await);
    narrow.get(&theirs.path()).await.problem(404, "not_found");
    operator.get(&format!("/v1/grants/{}", new_id())).await.problem(404, "not_found");
    operator.delete(&theirs.path()).await.ok();
    assert_eq!(operator.get(&theirs.path()).await.ok()["state"], "revoked");
}
