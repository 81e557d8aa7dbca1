//! `people`, `notifications` and `workspaces`.

use askd_testkit::*;

use crate::context::{Context, first_word_of_row};

#[tokio::test]
async fn a_person_is_invited_changed_and_cleared() {
    let ctx = Context::start().await;
    let root = ctx.env_of(&ctx.app.root());
    let invite =
        ["people", "invite", "ana/b", "--role", "operator", "--group", "finance", "--email", "a@example.com"];
    let link = root.run(&invite).await.success();
    assert!(link.starts_with(PUBLIC_URL) && link.lines().count() == 1, "{link}");
    assert_mentions(&root.run(&["people"]).await.success(), &["ana/b", "finance", "a@example.com", "ops"]);

    let set = async |flags: &[&str]| root.run(&[&["people", "set", "ana/b"], flags].concat()).await;
    let fields = async || {
        let it = ctx.app.root().get("/v1/principals/ana%2Fb").await.ok();
        json!([it["role"], it["groups"], it["email"], it["aliases"]])
    };
    let change = ["--role", "admin", "--alias", "ana-gh", "--alias", "slack:U1"];
    assert_mentions(&set(&change).await.success(), &["Changed ana/b.", "ana-gh, slack:U1"]);
    assert_eq!(fields().await, json!(["admin", ["finance"], "a@example.com", ["ana-gh", "slack:U1"]]));
    assert_mentions(&set(&change).await.success(), &["Nothing has changed."]);
    set(&["--no-groups", "--no-email", "--no-aliases"]).await.success();
    assert_eq!(fields().await, json!(["admin", [], null, []]));

    set(&[]).await.failure("required");
    set(&["--role", "agent"]).await.failure("conflict");
    ctx.askd(&["people"]).await.failure("forbidden");
}

#[tokio::test]
async fn a_person_is_shown_with_keys_and_devices_and_removes_only_their_own_device() {
    let ctx = TestApp::with(&[ALLOW_LOOPBACK]).await;
    let ((agent, operator), push) = (ctx.pair().await, Receiver::start().await);
    let ctx = Context { app: ctx, agent, operator };
    let p256dh = "BGsX0fLhLEJH-Lzm5WOkQPJ3A32BLeszoPShOUXYmMKWT-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU";
    let keys = json!({"p256dh": p256dh, "auth": "AAECAwQFBgcICQoLDA0ODw"});
    ctx.operator
        .post("/v1/devices", json!({"endpoint": push.url, "keys": keys, "label": "Phone"}))
        .await
        .created();

    let root = ctx.env_of(&ctx.app.root());
    let shown = root.run(&["people", "show", "ops"]).await.success();
    assert_mentions(&shown, &["role │ operator", &ctx.operator.secret[..12], "Phone"]);
    assert!(!shown.contains(&ctx.agent.secret[..12]), "{shown}");
    let exact: Value =
        serde_json::from_str(&root.run(&["people", "show", "ops", "--json"]).await.success()).unwrap();
    assert_eq!(
        (&exact["keys"][0]["id"], &exact["devices"][0]["label"]),
        (&ctx.operator.key["id"], &json!("Phone"))
    );

    let remove = ["people", "remove-device", "ops", first_word_of_row(&shown, "Phone")];
    ctx.env_of(&ctx.app.operator("bob").await).run(&remove).await.failure("forbidden");
    assert_mentions(&ctx.askd(&["notifications"]).await.success(), &["You have 1 device", remove[3]]);
    ctx.askd(&remove).await.success();
    assert_eq!(ctx.operator.get("/v1/devices").await.ok()["items"], json!([]));
}

#[tokio::test]
async fn switching_one_channel_leaves_the_other_as_it_is() {
    let ctx = Context::start().await;
    for (switch, channel, muted, said) in [
        ("off", "email", json!(["email"]), ["Email is off", "Push is on"]),
        ("off", "push", json!(["email", "push"]), ["Email is off", "Push is off"]),
        ("on", "email", json!(["push"]), ["Email is on", "Push is off"]),
    ] {
        assert_mentions(&ctx.askd(&["notifications", switch, channel]).await.success(), &said);
        assert_eq!(ctx.operator.get("/v1/me").await.ok()["muted"], muted);
    }
}

#[tokio::test]
async fn only_the_root_key_lists_workspaces() {
    let ctx = Context::start().await;
    let admin = ctx.app.member("blue", "admin").await;
    assert_mentions(&ctx.env_of(&ctx.app.root()).run(&["workspaces"]).await.success(), &["default", "blue"]);
    ctx.env_of(&admin).run(&["workspaces"]).await.failure("forbidden");
}
