//! `keys`.

use askd_testkit::*;

use crate::context::{Context, first_word_of_row, run_with_input};

#[tokio::test]
async fn a_key_is_made_listed_without_its_secret_and_revoked() {
    let ctx = Context::start().await;
    let root = ctx.env_of(&ctx.app.root());
    let create = ["keys", "create", "portal", "--role", "operator", "--only", "user=u-7", "--ttl", "2d"];
    let secret = root.run(&create).await.success();
    let portal = ctx.app.with_key(&secret);
    portal.get("/v1/asks").await.ok();

    let list = root.run(&["keys"]).await.success();
    assert!(list.contains(r#"1d 23h left  {"user":"u-7"}"#) && !list.contains(&secret), "{list}");
    let mistaken = root.run(&["keys", "revoke", &secret]).await;
    mistaken.failure("not an id");
    assert!(!mistaken.stderr.contains(&secret));
    root.run(&["keys", "revoke", first_word_of_row(&list, "portal")]).await.success();
    portal.get("/v1/asks").await.problem(401, "unauthenticated");
    ctx.askd(&["keys"]).await.failure("forbidden");
}

#[tokio::test]
async fn the_root_key_manages_another_workspace() {
    let ctx = Context::start().await;
    let root = ctx.env_of(&ctx.app.root());
    let made =
        root.run(&["keys", "create", "lead", "--role", "admin", "--workspace", "blue", "--json"]).await;
    assert_eq!(serde_json::from_str::<Value>(&made.success()).unwrap()["workspace"], "blue");
    let list = root.run(&["keys", "list", "--workspace", "blue"]).await.success();
    let id = first_word_of_row(&list, "lead");
    root.run(&["keys", "revoke", id]).await.failure("no key has an id that ends in");
    root.run(&["keys", "revoke", id, "--workspace", "blue"]).await.success();
}

#[tokio::test]
async fn a_key_is_made_in_groups_and_listed_with_them() {
    let ctx = Context::start().await;
    let root = ctx.env_of(&ctx.app.root());
    let create = ["keys", "create", "bob", "--role", "operator", "--group", "finance", "--group", "legal"];
    root.run(&create).await.success();
    assert_mentions(&root.run(&["keys"]).await.success(), &["GROUPS", "finance,legal"]);
    root.run(&create[..7]).await.failure("groups");
}

#[tokio::test]
async fn a_key_or_a_webhook_with_an_id_is_made_once() {
    let (app, receiver, id) = (TestApp::with(&[ALLOW_LOOPBACK]).await, Receiver::start().await, new_id());
    let root = Settings::for_client(&app.url(), ROOT_KEY);
    for create in [&["keys", "create", "ci", "--role", "agent"][..], &["webhooks", "add", &receiver.url]] {
        let arguments = [create, &["--id", &id]].concat();
        assert!(!root.run(&arguments).await.success().is_empty());
        let again = root.run(&arguments).await;
        assert_eq!(again.success(), "");
        assert_mentions(&again.stderr, &[&id[28..], "exists already", "not shown again"]);
    }
    root.run(&["keys", "create", "other", "--role", "agent", "--id", &id]).await.failure("id_conflict");
}

#[tokio::test]
async fn a_leaked_key_is_found_in_the_list_and_revoked_by_its_secret() {
    let ctx = Context::start().await;
    let root = ctx.env_of(&ctx.app.root());
    for finder in [ctx.env_of(&ctx.operator), root.without("ASKD_KEY")] {
        let secret =
            root.run(&["keys", "create", "ci", "--role", "agent", "--label", "nightly"]).await.success();
        let row = async || {
            let list = root.run(&["keys"]).await.success();
            list.lines().find(|row| row.contains(&secret[..12])).unwrap().to_owned()
        };
        assert_mentions(&row().await, &["nightly", "root", "never"]);
        let said =
            run_with_input(&finder, &["keys", "revoke", "--secret"], &format!("{secret}\n")).await.success();
        assert_mentions(&said, &["Revoked key", "the agent ci"]);
        assert_mentions(&row().await, &["revoked"]);
    }
}
