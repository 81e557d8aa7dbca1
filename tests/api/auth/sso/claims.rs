//! Who gets which name, role and groups.

use super::*;

#[tokio::test]
async fn only_listed_values_give_a_role_or_a_group() {
    let ctx = Context::start(&[]).await;
    let admitted = [
        (json!(["compliance", "staff", "it"]), "admin", json!([])),
        (json!(["compliance", 7, "staff", "finance", "sre", "other"]), "operator", json!(["finance"])),
        (json!(["on-call", "finance", "cn=ops,dc=example"]), "operator", json!(["finance", "sre"])),
        (json!("compliance"), "auditor", json!([])),
    ];
    for (values, role, groups) in admitted {
        ctx.sign_in(ana().plus(json!({"groups": values}))).await;
        let account = &ctx.accounts().await[0];
        assert_eq!((account["role"].text(), &account["groups"]), (role, &groups));
    }
    for values in
        [json!([]), json!(["finance", "Staff", "admin", ""]), json!("staff it"), json!({"it": true})]
    {
        refused(ctx.attempt(person("bo", &[]).plus(json!({"groups": values}))).await, 403, "has no access");
    }
    assert_eq!(ctx.accounts().await.len(), 1);
}

#[tokio::test]
async fn a_session_can_do_only_what_its_role_may() {
    let ctx = Context::start(&[]).await;
    let ask = ctx.app.agent("bot").await.ask(shell("ls")).await;
    ctx.sign_in(person("cy", &["compliance"])).await.approve(&ask).await.problem(403, "forbidden");
    let operator = ctx.sign_in(ana()).await;
    for path in ["/keys", "/people"] {
        operator.get(path).await.expect(403);
    }
    let admin = ctx.sign_in(person("bo", &["it"])).await;
    admin.post("/keys", "name=new&role=agent&workspace=other").await.expect(403);
    admin.post("/keys", "name=new&role=agent").await.expect(201);
    assert_eq!(ctx.last_event().await["actor"], "bo@example.com");
    for path in ["/v1/login-links", "/v1/stream/tickets"] {
        admin.post(path, "").await.problem(401, "unauthenticated");
    }
}

#[tokio::test]
async fn an_email_that_is_not_verified_is_no_name() {
    let ctx = Context::start(&[]).await;
    // The provider confirms a different address from the one in the token.
    ctx.provider.script().user_info = json!({"sub": "id-ana", "email_verified": true});
    for verified in [json!(false), json!("false"), json!(1), Value::Null] {
        refused(ctx.attempt(ana().plus(json!({"email_verified": verified}))).await, 403, "not verified");
    }
    ctx.sign_in(ana().plus(json!({"email_verified": "true"}))).await;
}

#[tokio::test]
async fn userinfo_adds_what_the_token_lacks_if_it_is_about_the_same_subject() {
    let ctx = Context::start(&[]).await;
    let groupless = ana().plus(json!({"groups": null}));
    ctx.provider.script().user_info = person("bo", &["it"]);
    refused(ctx.attempt(groupless.clone()).await, 502, "someone else");
    ctx.provider.script().user_info = json!({"sub": "id-ana"});
    refused(ctx.attempt(groupless.clone()).await, 403, "sent no &quot;groups&quot; claim");

    ctx.provider.script().user_info = person("bo", &["it"]).plus(json!({"sub": "id-ana"}));
    ctx.sign_in(groupless).await;
    let account = &ctx.accounts().await[0];
    assert_eq!((account["name"].text(), account["role"].text()), ("ana@example.com", "admin"));
}

#[tokio::test]
async fn other_claims_can_be_chosen_but_no_name_that_would_mislead() {
    let ctx = Context::start(&[
        ("ASKD_OIDC_NAME_CLAIM", "https://example.com/login"),
        ("ASKD_OIDC_GROUPS_CLAIM", "realm_access.roles"),
        ("ASKD_OIDC_WORKSPACE", "team"),
    ])
    .await;
    ctx.app.member("team", "agent").await;
    ctx.provider.script().user_info = json!({"sub": "id-ana"});
    let named = |name: Value| {
        let more = json!({"https://example.com/login": name, "realm_access": {"roles": ["staff"]}});
        ana().plus(more).plus(json!({"email_verified": false}))
    };
    let unfit = [
        (json!("root"), "root key"),
        (json!("agent"), "is an agent"),
        (json!("policy:small"), "cannot be used"),
        (json!("ana\u{202e}"), "cannot be used"),
        (json!("a".repeat(201)), "cannot be used"),
        (json!(""), "cannot be used"),
        (json!("ana@example.com"), "not verified"),
        (json!(7), "sent no text"),
        (Value::Null, "sent no text"),
    ];
    for (name, words) in unfit {
        refused(ctx.attempt(named(name)).await, 403, words);
    }
    let page = ctx.sign_in(named(json!("Ana <b>Ñ"))).await.page("/").await;
    assert!(page.contains("Signed in as Ana &lt;b&gt;Ñ") && !page.contains("<b>Ñ"), "{page}");
    assert!(ctx.accounts().await.is_empty());
    assert_eq!(ctx.app.root().get("/v1/accounts?workspace=team").await.ok()["items"][0]["name"], "Ana <b>Ñ");
}

#[tokio::test]
async fn a_listed_address_gives_a_role_only_if_it_is_verified() {
    let ctx = Context::start(&[
        ("ASKD_OIDC_NAME_CLAIM", "sub"),
        ("ASKD_OIDC_GROUPS_CLAIM", "email"),
        ("ASKD_OIDC_OPERATORS", "ana@example.com"),
    ])
    .await;
    ctx.provider.script().user_info = json!({"sub": "id-ana"});
    for verified in [json!(false), Value::Null] {
        refused(ctx.attempt(ana().plus(json!({"email_verified": verified}))).await, 403, "email_verified");
    }
    refused(ctx.attempt(person("bo", &["staff"])).await, 403, "has no access");
    ctx.sign_in(ana()).await;
}
