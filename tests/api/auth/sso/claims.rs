//! Who gets which name, role and groups.

use super::*;

#[tokio::test]
async fn only_listed_values_give_a_role_or_a_group() {
    let scene = Scene::start(&[]).await;
    let admitted = [
        (json!(["compliance", "staff", "it"]), "admin", json!([])),
        (json!(["compliance", 7, "staff", "finance", "sre", "other"]), "operator", json!(["finance"])),
        (json!(["on-call", "finance", "cn=ops,dc=example"]), "operator", json!(["finance", "sre"])),
        (json!("compliance"), "auditor", json!([])),
    ];
    for (values, role, groups) in admitted {
        scene.sign_in(ana().plus(json!({"groups": values}))).await;
        let account = &scene.accounts().await[0];
        assert_eq!((account["role"].text(), &account["groups"]), (role, &groups));
    }
    for values in
        [json!([]), json!(["finance", "Staff", "admin", ""]), json!("staff it"), json!({"it": true})]
    {
        refused(scene.attempt(person("bo", &[]).plus(json!({"groups": values}))).await, 403, "has no access");
    }
    assert_eq!(scene.accounts().await.len(), 1);
}

#[tokio::test]
async fn a_session_can_do_only_what_its_role_may() {
    let scene = Scene::start(&[]).await;
    let ask = scene.app.agent("bot").await.ask(shell("ls")).await;
    scene.sign_in(person("cy", &["compliance"])).await.approve(&ask).await.problem(403, "forbidden");
    let operator = scene.sign_in(ana()).await;
    for path in ["/keys", "/accounts"] {
        operator.get(path).await.expect(403);
    }
    let admin = scene.sign_in(person("bo", &["it"])).await;
    admin.post("/keys", "name=new&role=agent&workspace=other").await.expect(403);
    admin.post("/keys", "name=new&role=agent").await.expect(201);
    assert_eq!(scene.last_event().await["actor"], "bo@example.com");
    for path in ["/v1/login-links", "/v1/stream/tickets"] {
        admin.post(path, "").await.problem(401, "unauthenticated");
    }
}

#[tokio::test]
async fn an_email_that_is_not_verified_is_no_name() {
    let scene = Scene::start(&[]).await;
    // It vouches for another address than the token has.
    scene.provider.script().user_info = json!({"sub": "id-ana", "email_verified": true});
    for verified in [json!(false), json!("false"), json!(1), Value::Null] {
        refused(scene.attempt(ana().plus(json!({"email_verified": verified}))).await, 403, "not verified");
    }
    scene.sign_in(ana().plus(json!({"email_verified": "true"}))).await;
}

#[tokio::test]
async fn userinfo_adds_what_the_token_lacks_if_it_is_about_the_same_subject() {
    let scene = Scene::start(&[]).await;
    let groupless = ana().plus(json!({"groups": null}));
    scene.provider.script().user_info = person("bo", &["it"]);
    refused(scene.attempt(groupless.clone()).await, 502, "someone else");
    scene.provider.script().user_info = json!({"sub": "id-ana"});
    refused(scene.attempt(groupless.clone()).await, 403, "sent no &quot;groups&quot; claim");

    scene.provider.script().user_info = person("bo", &["it"]).plus(json!({"sub": "id-ana"}));
    scene.sign_in(groupless).await;
    let account = &scene.accounts().await[0];
    assert_eq!((account["name"].text(), account["role"].text()), ("ana@example.com", "admin"));
}

#[tokio::test]
async fn other_claims_can_be_chosen_but_no_name_that_would_mislead() {
    let scene = Scene::start(&[
        ("ASKD_OIDC_NAME_CLAIM", "https://example.com/login"),
        ("ASKD_OIDC_GROUPS_CLAIM", "realm_access.roles"),
        ("ASKD_OIDC_WORKSPACE", "team"),
    ])
    .await;
    scene.app.member("team", "agent").await;
    scene.provider.script().user_info = json!({"sub": "id-ana"});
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
        refused(scene.attempt(named(name)).await, 403, words);
    }
    let page = scene.sign_in(named(json!("Ana <b>Ñ"))).await.page("/").await;
    assert!(page.contains("Signed in as Ana &lt;b&gt;Ñ") && !page.contains("<b>Ñ"), "{page}");
    assert!(scene.accounts().await.is_empty());
    assert_eq!(
        scene.app.root().get("/v1/accounts?workspace=team").await.ok()["items"][0]["name"],
        "Ana <b>Ñ"
    );
}

#[tokio::test]
async fn a_listed_address_gives_a_role_only_if_it_is_verified() {
    let scene = Scene::start(&[
        ("ASKD_OIDC_NAME_CLAIM", "sub"),
        ("ASKD_OIDC_GROUPS_CLAIM", "email"),
        ("ASKD_OIDC_OPERATORS", "ana@example.com"),
    ])
    .await;
    scene.provider.script().user_info = json!({"sub": "id-ana"});
    for verified in [json!(false), Value::Null] {
        refused(scene.attempt(ana().plus(json!({"email_verified": verified}))).await, 403, "email_verified");
    }
    refused(scene.attempt(person("bo", &["staff"])).await, 403, "has no access");
    scene.sign_in(ana()).await;
}
