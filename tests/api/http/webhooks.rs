//! Adding, listing and removing webhooks. `notify/webhooks` tests their delivery.

use askd_testkit::*;

use crate::fixtures::details;
use crate::notify::webhooks::{Hook, start};

#[tokio::test]
async fn the_secret_is_shown_once_and_the_log_has_neither_it_nor_the_urls_path() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let (root, url) = (app.root(), format!("{}/hunter2", receiver.url));
    let hook = Hook::add(&root, json!({"url": url, "types": ["ask.requested"]})).await;
    let mut shown = hook.json.clone();
    let secret = shown.as_object_mut().unwrap().remove("secret").unwrap();
    assert_eq!(secret.text().strip_prefix("whsec_").unwrap().len(), 44);
    assert_eq!((shown["url"].text(), shown["created_by"].text()), (&*url, "root"));
    assert_eq!(root.get(&hook.path()).await.ok(), shown);
    assert_eq!(root.pages("/v1/webhooks").await.concat(), [shown]);

    hook.replay(1).await.ok();
    let end = hook.caught_up().await;
    root.delete(&hook.path()).await.ok();
    for gone in [root.get(&hook.path()), root.delete(&hook.path()), hook.replay(0)] {
        gone.await.problem(404, "not_found");
    }
    let (id, origin) = (&hook.json["id"], format!("http://127.0.0.1:{}", receiver.port));
    let logged: Vec<_> =
        app.events().await[1..].iter().map(|it| json!([it["type"], it["actor"], details(it)])).collect();
    let expected = json!([
        ["webhook.created", "root", {"webhook_id": id, "origin": origin, "types": ["ask.requested"]}],
        ["webhook.replayed", "root", {"webhook_id": id, "position": hook.start(), "after": 1}],
        ["webhook.removed", "root", {"webhook_id": id, "position": end}],
    ]);
    assert_eq!(json!(logged), expected);
    assert!(!app.db.dump().await.contains("hunter2"));
}

#[tokio::test]
async fn a_removed_webhook_gets_nothing_more() {
    let (app, removed, kept) = (start().await, Receiver::start().await, Receiver::start().await);
    let hook = Hook::to(&app.root(), &kept).await;
    app.root().delete(&Hook::to(&app.root(), &removed).await.path()).await.ok();
    app.pair().await;
    assert_eq!(hook.expected().await.len(), 4);
    assert!(removed.deliveries().is_empty());
}

#[tokio::test]
async fn a_webhook_that_is_removed_during_a_delivery_does_not_get_its_backlog() {
    let (app, removed, kept) = (start().await, Receiver::start().await, Receiver::start().await);
    let (agent, _) = app.pair().await;
    removed.hang_after(0);
    let (control, hook) = (Hook::to(&app.root(), &kept).await, Hook::to(&app.root(), &removed).await);
    hook.replay(0).await.ok();
    removed.until(1).await;
    app.root().delete(&hook.path()).await.ok();
    // A replica learns of the removal when it saves the progress of all its webhooks.
    let save = async || {
        agent.ask(shell("ls")).await;
        control.caught_up().await;
    };
    save().await;
    save().await;

    removed.hang_after(usize::MAX);
    save().await;
    assert!(removed.seqs().iter().all(|seq| *seq == 1), "{:?}", removed.seqs());
}

#[tokio::test]
async fn a_bad_request_is_refused_at_its_field() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let (root, own) = (app.root(), format!("127.0.0.1:{}", receiver.port));
    for (url, words) in [
        (own.clone(), "must begin with https://"),
        (format!("ftp://{own}"), "must begin with https://"),
        ("http://".to_owned(), "is not a URL"),
        (format!("http://me:hunter2@{own}"), "no user, password or fragment"),
        (format!("http://{own}/#hunter2"), "no user, password or fragment"),
        (format!("http://{own}/{}", "x".repeat(2000)), "over the limit"),
    ] {
        let reply = root.post("/v1/webhooks", json!({"url": url})).await.invalid("/url").says(words);
        assert!(!reply.text.contains("hunter2"));
    }
    let with_types = |types: Value| root.post("/v1/webhooks", json!({"url": receiver.url, "types": types}));
    with_types(json!(["ask.denied", "ask.aproved"])).await.invalid("/types/1").says("ask.approved");
    with_types(json!([])).await.invalid("/types");
    let hook = Hook::to(&root, &receiver).await;
    for after in [json!(-1), json!(1.5), json!("1"), Value::Null] {
        hook.replay(after).await.invalid("/after");
    }
}

#[tokio::test]
async fn a_workspace_has_twenty_at_most_even_if_they_are_added_at_once() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let (root, body) = (app.root(), json!({"url": receiver.url, "types": ["ask.requested"]}));
    for _ in 0..18 {
        Hook::add(&root, body.clone()).await;
    }
    let replies = all((0..4).map(|_| root.post("/v1/webhooks", &body))).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 2);
    root.post("/v1/webhooks", &body).await.problem(409, "conflict").says("20");
    assert_eq!(Vec::from_iter(root.pages("/v1/webhooks?limit=15").await.iter().map(Vec::len)), [15, 5]);
    Hook::add(&app.member("other", "admin").await, body).await;
}

#[tokio::test]
async fn the_terminal_commands_add_list_replay_and_remove() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let terminal = app.settings.with(&[("ASKD_URL", &app.url()), ("ASKD_KEY", ROOT_KEY)]);
    let run = async |words: &str| terminal.run(&Vec::from_iter(words.split(' '))).await;
    receiver.answer(503, &[("retry-after", "200")]);
    let secret = run(&format!("webhooks add {} --type key.created", receiver.url)).await.success();
    assert!(secret.starts_with("whsec_") && !secret.contains(char::is_whitespace), "{secret}");
    let listed: Value = serde_json::from_str(&run("webhooks list --json").await.success()).unwrap();
    let hook = Hook { admin: app.root(), json: listed[0].clone() };
    let short = &hook.json["id"].text()[28..];

    app.agent("bot").await;
    hook.failing().await;
    let table = run("webhooks").await.success();
    for words in [short, "failing", "key.created", "the endpoint answered 503. Attempt 2 is in"] {
        assert!(table.contains(words), "no {words:?} in {table}");
    }
    receiver.answer(200, &[]);
    run(&format!("webhooks replay {short}")).await.success();
    hook.caught_up().await;
    run(&format!("webhooks replay {short} --after 0")).await.success();
    hook.caught_up().await;
    assert_eq!(receiver.seqs(), [3, 3, 1, 3]);
    run(&format!("webhooks remove {short}")).await.success();
    run(&format!("webhooks remove {short}")).await.failure("no webhook has an id that ends in");
}
