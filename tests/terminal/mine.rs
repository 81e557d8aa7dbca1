//! Which asks `pending` and `watch` show to whom.

use askd_testkit::*;

use crate::context::{Context, short};

fn pay(what: &str) -> Value {
    json!({"action": {"name": "pay", "arguments": {"for": what}}})
}

/// Payments are for finance to answer, and `ops` is only on call.
async fn team(more: Value) -> Context {
    let ctx = Context::start().await;
    let rule =
        json!({"name": "payments", "when": "action.name == 'pay'", "then": "ask", "groups": ["finance"]});
    ctx.app.root().call("PUT", "/v1/policy").body(json!({"rules": [rule.plus(more)]}).to_string()).await.ok();
    set_group(&ctx, "oncall").await;
    ctx
}

async fn set_group(ctx: &Context, group: &str) {
    ctx.env_of(&ctx.app.root()).run(&["people", "set", "ops", "--group", group]).await.success();
}

#[tokio::test]
async fn pending_lists_a_persons_own_asks_and_counts_the_others() {
    let ctx = team(json!({})).await;
    let theirs = ctx.agent.ask(pay("rent")).await;
    let none = ctx.askd(&["pending"]).await;
    assert_mentions(&none.stderr, &["Nothing is yours to answer.", "1 ask is waiting for someone else"]);
    let own = ctx.agent.ask(shell("make")).await;
    for flags in [&["pending"][..], &["pending", "--mine"]] {
        let output = ctx.askd(flags).await;
        assert!(output.success().contains(short(&own)) && !output.stdout.contains(short(&theirs)));
        assert_mentions(&output.stderr, &["1 ask is waiting for someone else", "--all"]);
    }
    let auditor = ctx.env_of(&ctx.app.member("default", "auditor").await);
    for all in [ctx.askd(&["pending", "--all"]).await, auditor.run(&["pending"]).await] {
        assert_mentions(&all.success(), &[short(&own), short(&theirs)]);
    }
    let ids = async |flags| {
        let asks: Value = serde_json::from_str(&ctx.askd(flags).await.success()).unwrap();
        Vec::from_iter(asks.list().iter().map(|ask| ask["id"].text().to_owned()))
    };
    assert_eq!(ids(&["pending", "--json"][..]).await, [&*theirs.id, &own.id]);
    assert_eq!(ids(&["pending", "--json", "--mine"]).await, [&*own.id]);
}

#[tokio::test]
async fn watch_follows_a_change_of_groups_and_takes_no_answer_for_someone_elses_ask() {
    let ctx = team(json!({})).await;
    let ask = ctx.agent.ask(pay("rent")).await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    let screen = watch.until_shows(&["Nothing is yours to answer", "0 pending, 1 more with --all"]).await;
    assert!(!screen.contains("rent"), "{screen}");

    set_group(&ctx, "finance").await;
    watch.until_shows(&["rent", "d deny"]).await;
    watch.press("d");
    watch.until_shows(&["Reason, if any"]).await;
    set_group(&ctx, "legal").await;
    let screen = watch.until_shows(&["rent", "This ask is not yours to answer.", "live"]).await;
    assert!(!screen.contains("Reason") && !screen.contains("a approve"), "{screen}");
    watch.press("a\r");
    let screen = watch.until_shows(&["Nothing is yours to answer"]).await;
    assert!(!screen.contains("refused"), "{screen}");

    set_group(&ctx, "finance").await;
    watch.until_shows(&["rent", "a approve"]).await;
    watch.press("a");
    watch.until_shows(&["Nothing is pending"]).await;
    assert_eq!(ctx.agent.read(&ask).await["answer"]["by"], "ops");
}

#[tokio::test]
async fn watch_all_lists_every_ask_and_opens_the_persons_own_first() {
    let ctx = team(json!({})).await;
    ctx.agent.ask(pay("rent")).await;
    let own = ctx.agent.ask(shell("make")).await;
    let watch = ctx.at_terminal(&[], &["watch", "--all"]);
    watch.until_shows(&["2 pending", "rent", &format!("> {}", short(&own)), "a approve"]).await;
    watch.press("k");
    watch.until_shows(&["This ask is not yours to answer."]).await;
}

#[tokio::test]
async fn an_ask_that_escalates_reaches_the_added_group_and_says_so() {
    let ctx = team(json!({"escalate": {"after": "1s", "groups": ["oncall"]}})).await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["Nothing is pending"]).await;
    let ask = ctx.agent.ask(pay("rent")).await;
    watch.until_shows(&["rent", "This has escalated", "a approve"]).await;
    assert_mentions(&ctx.askd(&["pending"]).await.success(), &[short(&ask), "escalated"]);
    assert_mentions(
        &ctx.askd(&["show", &ask.id]).await.success(),
        &["This has escalated", "finance or oncall"],
    );
}

#[tokio::test]
async fn watch_without_a_terminal_leaves_out_others_asks_except_in_plain_json() {
    for (flags, shows_all) in
        [(&["watch"][..], false), (&["watch", "--json", "--mine"], false), (&["watch", "--json"], true)]
    {
        let ctx = team(json!({})).await;
        let (theirs, own) = (ctx.agent.ask(pay("rent")).await, ctx.agent.ask(shell("make")).await);
        let mut watch = ctx.env_of(&ctx.operator).spawn(flags);
        for times in 1..=2 {
            let is_printed =
                async |it: &Process| (it.stdout().matches(short(&own)).count() >= times).then_some(());
            watch.wait_for("the person's own ask is printed", is_printed).await;
            ctx.agent.cancel(&theirs).await.ok();
            ctx.agent.cancel(&own).await.ok();
        }
        let last = ctx.agent.ask(shell("last")).await;
        watch
            .wait_for("the last ask is printed", async |it| it.stdout().contains(short(&last)).then_some(()))
            .await;
        assert_eq!(watch.stdout().contains(short(&theirs)), shows_all, "{}", watch.stdout());
    }
}

#[tokio::test]
async fn an_ask_that_lacks_only_its_end_user_is_not_staffs() {
    let ctx = team(json!({"user": true, "groups": null})).await;
    ctx.agent.ask(pay("rent").plus(json!({"binding": {"user": "u-7"}}))).await;
    assert_mentions(&ctx.askd(&["pending"]).await.stderr, &["Nothing is yours to answer."]);
}
