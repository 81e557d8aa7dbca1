//! Which account owns a name, and how a session ends.

use super::*;

#[tokio::test]
async fn a_name_and_its_account_stay_together_until_an_admin_removes_it() {
    let ctx = Context::start(&[]).await;
    let (root, first) = (ctx.app.root(), ctx.sign_in(ana()).await);
    let (account, event) = (ctx.accounts().await.remove(0), ctx.last_event().await);
    assert_eq!((event["type"].text(), event["actor"].text()), ("account.signed_in", "ana@example.com"));
    for field in ["name", "role", "groups", "issuer", "subject"] {
        assert_eq!(event["data"][field], account[field]);
    }
    assert_eq!((account["issuer"].text(), account["subject"].text()), (&*ctx.provider.url, "id-ana"));

    let namesake = ana().plus(json!({"sub": "id-other"}));
    refused(ctx.attempt(namesake.clone()).await, 403, "belongs to another account");
    assert!(first.is_signed_in().await);
    refused(
        ctx.attempt(ana().plus(json!({"email": "a@example.com"}))).await,
        403,
        "known here as ana@example.com",
    );
    root.post("/v1/keys", json!({"name": "ana@example.com", "role": "agent"})).await.problem(409, "conflict");
    assert!(!first.is_signed_in().await);
    let second = ctx.sign_in(ana()).await;

    let path = format!("/v1/accounts/{}", account["id"].text());
    assert_eq!(root.delete(&path).await.ok()["ended_sessions"], 1);
    assert_eq!(ctx.last_event().await["type"], "account.removed");
    root.delete(&path).await.problem(404, "not_found");
    ctx.sign_in(namesake).await;
    assert!(!second.is_signed_in().await);
}

#[tokio::test]
async fn the_same_subject_at_another_issuer_is_another_account() {
    let (ctx, other) = (Context::start(&[]).await, Provider::start().await);
    ctx.sign_in(ana()).await;
    let moved = ctx.app.settings.with(&settings(&other.url)).serve().await;
    let url = begin(&moved, "/").await;
    refused(finish(&moved, &url, &other.authorize(&url, ana())).await, 403, "belongs to another account");
}

#[tokio::test]
async fn an_admin_ends_all_of_an_accounts_sessions_and_streams_on_every_replica() {
    let ctx = Context::start(&[]).await;
    let other = ctx.app.replica().await;
    let (laptop, phone) = (ctx.sign_in(ana()).await, ctx.sign_in(ana()).await.on(&other));
    let (admin, bystander) =
        (ctx.sign_in(person("bo", &["it"])).await, ctx.sign_in(person("cy", &["staff"])).await);
    let (accounts, mut stream) = (ctx.accounts().await, phone.watch().await);
    assert_eq!(Vec::from_iter(accounts.iter().map(|account| &account["sessions"])), [2, 1, 1]);

    let path = format!("/accounts/{}/sign-out", accounts[0]["id"].text());
    bystander.post(&path, "").await.expect(403);
    assert!(admin.page("/principal?name=ana%40example.com").await.contains(&path));
    admin.post(&path, "").await.expect(303);
    stream.until_end().await;
    assert!(!laptop.is_signed_in().await && !phone.is_signed_in().await && bystander.is_signed_in().await);
    let event = ctx.last_event().await;
    assert_eq!((event["type"].text(), event["actor"].text()), ("account.signed_out", "bo@example.com"));

    assert_eq!(ctx.app.root().post(&format!("/v1{path}"), "").await.ok()["ended_sessions"], 0);
    assert_eq!(ctx.last_event().await, event);
}

#[tokio::test]
async fn a_session_ends_with_signing_out_or_its_time_but_not_with_a_wrong_proof() {
    let mut ctx = Context::start(&[]).await;
    let ask = ctx.app.agent("bot").await.ask(shell("ls")).await;
    let (leaving, copied) = (ctx.sign_in(ana()).await, ctx.sign_in(ana()).await);
    leaving.post("/logout", "").await.expect(303);
    assert!(!leaving.is_signed_in().await && copied.is_signed_in().await);
    let event = ctx.last_event().await;
    assert_eq!((event["type"].text(), event["actor"].text()), ("account.signed_out", "ana@example.com"));
    assert_eq!(event["data"]["one_session"], true);

    let answer =
        || copied.post_unproven(&format!("/inbox/asks/{}/answer", ask.id), json!({"decision": "approve"}));
    answer().await.expect(401);
    answer().header("askd-proof", "the-proof-that-some-other-browser-keeps").await.expect(401);
    assert!(copied.is_signed_in().await);

    ctx.app.settings = ctx.app.settings.with(&[("ASKD_OIDC_SESSION_SECONDS", "1")]);
    ctx.app.restart().await;
    let brief = ctx.sign_in(ana()).await;
    sleep_past(&ctx.last_event().await["data"]["expires_at"]).await;
    assert!(!brief.is_signed_in().await);
}

#[tokio::test]
async fn a_session_does_not_outlast_the_claims_or_the_settings_that_gave_it_its_rights() {
    let ctx = Context::start(&[]).await;
    let as_admin = ctx.sign_in(person("ana", &["it"])).await;
    let as_operator = ctx.sign_in(ana()).await;
    assert!(!as_admin.is_signed_in().await);

    let unset: Vec<_> = settings("").iter().map(|(name, _)| (*name, "")).collect();
    for (change, holds) in
        [(&[][..], true), (&[("ASKD_OIDC_OPERATORS", "others")][..], false), (&unset[..], false)]
    {
        let server = ctx.app.settings.with(change).serve().await;
        assert_eq!(as_operator.on(&server).is_signed_in().await, holds, "{change:?}");
    }

    refused(ctx.attempt(person("ana", &[])).await, 403, "has no access");
    assert!(!as_operator.is_signed_in().await);
    assert_eq!(ctx.last_event().await["type"], "account.signed_out");
}

#[tokio::test]
async fn another_letter_case_gives_no_second_vote_and_none_to_the_requester() {
    let ctx = Context::start(&[]).await;
    let rule =
        json!({"name": "two", "when": "true", "then": "ask", "approvals": 2, "exclude_requester": true});
    ctx.app.root().call("PUT", "/v1/policy").body(json!({"rules": [rule]}).to_string()).await.ok();
    let request = shell("ls").plus(json!({"binding": {"user": "zoë@example.com"}}));
    let ask = ctx.app.agent("bot").await.ask(request).await;
    ctx.sign_in(person("ZOË", &["staff"])).await.approve(&ask).await.problem(403, "forbidden");

    let by_key = Browser::sign_in(&ctx.app, &ctx.app.operator("ana@example.com").await).await;
    assert_eq!(by_key.approve(&ask).await.ok()["ask"]["state"], "pending");
    let again = ctx.sign_in(person("Ana", &["staff"])).await.approve(&ask).await.ok();
    assert_eq!((again["ask"]["state"].text(), again["ask"]["votes"].list().len()), ("pending", 1));
    let other = ctx.sign_in(person("Bo", &["staff"])).await;
    assert_eq!(other.approve(&ask).await.ok()["ask"]["state"], "approved");
}
