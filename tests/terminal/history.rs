//! `search` and `erase`.

use askd_testkit::*;

use crate::context::Context;
use crate::pty::Pty;

fn refund(order: &str, user: &str) -> Value {
    json!({"action": {"name": "refund", "arguments": {"order": order}}, "binding": {"user": user}})
}

async fn found(ctx: &Context, flags: &[&str]) -> Vec<String> {
    let printed = ctx.askd(&[&["search", "--json"], flags].concat()).await.success();
    let asks: Value = serde_json::from_str(&printed).unwrap();
    asks.list().iter().map(|ask| ask["id"].text().to_owned()).collect()
}

#[tokio::test]
async fn a_search_takes_every_condition_and_lists_the_newest_first() {
    let ctx = Context::start().await;
    let old = ctx.agent.ask_in("approved", &ctx.operator, refund("ORD48213 red", "u-1")).await;
    let new = ctx.agent.ask_in("denied", &ctx.app.operator("bob").await, refund("77 red", "u-2")).await;
    let other = ctx.app.agent("builder").await.ask(shell("make")).await;
    let day = &old["created_at"].text()[..10];
    for (flags, expected) in [
        (&["red"][..], vec![&new, &old]),
        (&["RED", "48213"], vec![&old]),
        (&["--answered-by", "bob"], vec![&new]),
        (&["--decision", "approve"], vec![&old]),
        (&["--state", "pending"], vec![&other]),
        (&["--agent", "builder"], vec![&other]),
        (&["--action", "refund", "--binding", "user=u-2"], vec![&new]),
        (&["--since", other["created_at"].text()], vec![&other]),
        (&["48213", "--since", day, "--until", day], vec![&old]),
        (&["--until", "2001-01-01"], vec![]),
        (&["--limit", "2"], vec![&other, &new]),
    ] {
        assert_eq!(
            found(&ctx, flags).await,
            Vec::from_iter(expected.iter().map(|ask| &*ask.id)),
            "{flags:?}"
        );
    }
    let table = ctx.askd(&["search", "red", "--limit", "1"]).await;
    assert_mentions(&table.success(), &[&new.id, "denied", "bob", "refund", "77 red"]);
    assert_mentions(&table.stderr, &["More asks match"]);
    assert_eq!(ctx.askd(&["search", "red", "--limit", "2"]).await.stderr, "");
    assert_mentions(&ctx.askd(&["search", "blue"]).await.stderr, &["No ask matches"]);
    ctx.askd(&["search", "--since", "yesterday"]).await.failure("must be a date");
}

#[tokio::test]
async fn an_export_has_every_page_and_an_agents_text_stays_text() {
    let ctx = Context::start().await;
    let hostile = "=1+1 \u{1b}[2J\u{9b}\u{202e}";
    ctx.agent.ask(refund(hostile, "u-1").plus(json!({"title": hostile}))).await;
    ctx.agent.ask_many(1_000, shell("make")).await;

    let csv = ctx.askd(&["search", "--format", "csv"]).await.stdout;
    assert_eq!(csv, ctx.operator.get("/v1/asks/export?order=newest").await.expect(200).text);
    let lines = ctx.askd(&["search", "--format", "jsonl"]).await.success();
    let asks: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((asks.len(), asks[1_000]["title"].text()), (1_001, hostile));
    let table = ctx.askd(&["search", "--action", "refund"]).await.success();
    for text in [csv, lines, table] {
        assert!(text.contains("=1+1") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    }
}

#[tokio::test]
async fn erasing_needs_an_admin_and_a_yes() {
    let ctx = Context::start().await;
    let root = ctx.env_of(&ctx.app.root());
    let mut asks = Vec::new();
    for (order, user) in [("first", "u-1"), ("second", "u-1"), ("third", "u-2")] {
        asks.push(ctx.agent.ask(refund(order, user)).await);
    }
    let erased = async || {
        Vec::from_iter(ctx.operator.list("order=oldest").await.iter().map(|ask| !ask["erased_at"].is_null()))
    };
    ctx.askd(&["erase", &asks[0].id, "--yes"]).await.failure("forbidden");
    root.run(&["erase", &asks[0].id]).await.failure("needs --yes");
    root.run(&["erase", "--user", "u-1"]).await.failure("needs --yes");
    root.run(&["erase", "--yes"]).await.failure("required");
    for (typed, expected) in [("\r", [false; 3]), ("y\r", [true, false, false])] {
        let mut terminal = Pty::start(root.command(&["erase", &asks[0].id]));
        terminal.until_shows(&["first", "Erase? [y/N]"]).await;
        terminal.press(typed);
        assert_eq!(terminal.finish().await.success(), expected[0]);
        assert_eq!(erased().await, expected);
    }
    assert_mentions(&root.run(&["erase", &asks[0].id, "--yes"]).await.success(), &["erased already"]);
    let said = root.run(&["erase", "--user", "u-1", "--yes"]).await.success();
    assert_eq!(said, "Erased 1 ask, and ended 1 ask and 0 grants.");
    assert_eq!(erased().await, [true, true, false]);
    assert!(found(&ctx, &["second"]).await.is_empty());
}
