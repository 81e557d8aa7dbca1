//! Someone who uses single sign-on is one principal, with their keys, their Slack user and their address.

use super::*;
use crate::fixtures::{assert_has, change, set_policy};
use crate::notify::recipients::Recipients;
use crate::slack::mock::Slack;

const ANA: &str = "ana@example.com";

impl Context {
    async fn principal(&self) -> Value {
        self.app.root().get(&format!("/v1/principals/{ANA}")).await.ok()
    }
}

#[tokio::test]
async fn an_admins_change_holds_for_sessions_and_keys_until_the_provider_changes_its_claims() {
    let ctx = Context::start(&[]).await;
    let browser = ctx.sign_in(person("ana", &["staff", "finance"])).await;
    let key = ctx.app.operator(ANA).await;
    assert_has(
        &ctx.principal().await,
        json!({"role": "operator", "groups": ["finance"], "email": ANA, "keys": 1}),
    );
    ctx.app.root().post("/v1/keys", json!({"name": ANA, "role": "admin"})).await.problem(409, "conflict");

    let mut stream = browser.watch().await;
    change(&ctx.app, ANA, json!({"role": "admin", "groups": ["finance", "legal"], "email": null})).await.ok();
    stream.until_end().await;
    browser.get("/keys").await.expect(200);
    ctx.sign_in(person("ana", &["staff", "finance"])).await;
    assert_has(&ctx.accounts().await[0], json!({"role": "admin", "groups": ["finance", "legal"]}));

    set_policy(
        &ctx.app,
        json!([{"name": "two", "when": "true", "then": "ask", "approvals": 2, "groups": ["finance"]}]),
    )
    .await;
    let ask = ctx.app.agent("bot").await.ask(shell("ls")).await;
    key.approve(&ask).await.ok();
    ctx.sign_in(person("ana", &["staff", "on-call"])).await;
    assert_has(&ctx.principal().await, json!({"role": "admin", "groups": ["legal", "sre"], "email": null}));
    assert_eq!(key.read(&ask).await["votes"], json!([]));
    ctx.sign_in(person("ana", &["compliance"])).await;
    key.deny(&ask).await.problem(403, "forbidden");
    assert_has(&ctx.principal().await, json!({"role": "auditor", "groups": ["legal"]}));
}

#[tokio::test]
async fn the_next_account_with_a_freed_name_inherits_nothing() {
    let ctx = Context::start(&[]).await;
    ctx.sign_in(ana()).await;
    change(
        &ctx.app,
        ANA,
        json!({"role": "admin", "groups": ["legal"], "aliases": ["ana-dev", "slack:U1"], "email": "home@example.com"}),
    )
    .await
    .ok();
    ctx.app.root().delete(&format!("/v1/accounts/{}", ctx.accounts().await[0]["id"].text())).await.ok();
    ctx.sign_in(ana().plus(json!({"sub": "someone-else"}))).await;
    assert_has(
        &ctx.principal().await,
        json!({"role": "operator", "groups": [], "aliases": ["ana-dev"], "email": ANA}),
    );
}

#[tokio::test]
async fn someone_with_no_key_answers_in_slack_and_gets_email_while_the_provider_vouches_for_them() {
    let (slack, recipients) = (Slack::start().await, Recipients::start().await);
    let quick = [("ASKD_SLACK_USERS", ""), ("ASKD_SLACK_POST_INTERVAL_MS", "1")];
    let ctx = Context::start(&[&slack.settings()[..], &quick, &recipients.settings()].concat()).await;
    ctx.sign_in(ana()).await;
    let agent = ctx.app.agent("bot").await;
    let ask = agent.ask(shell("ls")).await;
    let press = slack.until_posted(&ask).await.press("U0ANA", "Approve");
    recipients.until("email", "ana", &ask.id).await;
    slack.refused(press.clone(), "slack:U0ANA").await;
    change(&ctx.app, ANA, json!({"aliases": ["slack:U0ANA"]})).await.ok();
    slack.send(press).await;
    slack.until_shown(&ask, "Approved by ana@example.com.").await;

    let is_shut_out = async || {
        let ask = agent.ask(shell("ls")).await;
        slack.refused(slack.until_posted(&ask).await.press("U0ANA", "Approve"), "no recent sign-in").await;
        recipients.until_notified(&ctx.app).await;
        assert_eq!(recipients.messages("email", "ana").len(), 1);
    };
    ctx.app.db.execute("UPDATE accounts SET signed_in_at = now() - interval '31 days'").await;
    is_shut_out().await;
    ctx.sign_in(ana()).await;
    refused(ctx.attempt(person("ana", &[])).await, 403, "has no access");
    is_shut_out().await;
}

#[tokio::test]
async fn a_first_sign_in_keeps_aliases_and_an_invitations_groups_but_not_those_of_someone_who_had_left() {
    let ctx = Context::start(&[("ASKD_OIDC_NAME_CLAIM", "sub")]).await;
    let (root, member) =
        (ctx.app.root(), |name: &str| json!({"name": name, "role": "operator", "groups": ["legal"]}));
    root.post("/v1/invitations", member("id-bo")).await.created();
    root.revoke_key(&root.create_key(member("id-ana")).await).await.ok();
    change(&ctx.app, "id-ana", json!({"aliases": ["ana-dev"]})).await.ok();
    for claims in [person("bo", &["staff"]), ana(), ana().plus(json!({"email": "new@example.com"}))] {
        ctx.sign_in(claims).await;
    }
    assert_eq!(root.get("/v1/principals/id-bo").await.ok()["groups"], json!(["legal"]));
    let expected = json!({"groups": [], "aliases": ["ana-dev"], "email": "new@example.com"});
    assert_has(&root.get("/v1/principals/id-ana").await.ok(), expected);
}
