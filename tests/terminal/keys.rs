//! `keys`.

use askd_testkit::*;

use crate::context::{Context, first_word_of_row};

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
