//! `watch`, in a terminal and without one.

use askd_testkit::*;
use nix::sys::signal::Signal;
use nix::sys::termios::FlowArg;

use crate::context::{Context, editor_that_writes, plan, questions, short};
use crate::pty::Pty;

/// Waits until `ask` is open and the screen lists the keys that answer it.
async fn until_open(watch: &Pty, ask: &Ask) -> String {
    watch.until_shows(&[&format!("Ask {} from", short(ask)), "d deny"]).await
}

async fn answer_to(ctx: &Context, ask: &Ask) -> Value {
    ctx.operator.get(&ask.path("?wait=20")).await.ok()["answer"].take()
}

#[tokio::test]
async fn one_key_approves_and_a_denial_takes_a_reason() {
    let ctx = Context::start().await;
    let mut watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["Nothing is pending"]).await;
    let (first, second) = (ctx.agent.ask(shell("ls")).await, ctx.agent.ask(shell("rm x")).await);
    assert!(until_open(&watch, &first).await.contains("command │ ls"));
    watch.press("a");
    assert_eq!(answer_to(&ctx, &first).await["decision"], "approve");

    until_open(&watch, &second).await;
    watch.press("dquite a riskk\x7f é\r");
    assert_eq!(answer_to(&ctx, &second).await["reason"], "quite a risk é");
    watch.until_shows(&["Nothing is pending", "Denied"]).await;
    watch.press("q");
    assert!(watch.finish().await.success());
}

#[tokio::test]
async fn asks_that_come_and_go_never_change_which_one_a_key_answers() {
    let ctx = Context::start().await;
    let (first, second) = (ctx.agent.ask(shell("one")).await, ctx.agent.ask(shell("two")).await);
    let watch = ctx.at_terminal(&[], &["watch"]);
    until_open(&watch, &first).await;
    watch.press("j");
    until_open(&watch, &second).await;
    let (third, fourth) = (ctx.agent.ask(shell("three")).await, ctx.agent.ask(shell("four")).await);
    ctx.agent.cancel(&first).await.ok();
    watch.until_shows(&["3 pending", "four"]).await;
    watch.press("a");
    assert_eq!(answer_to(&ctx, &second).await["decision"], "approve");

    until_open(&watch, &third).await;
    ctx.app.operator("night-shift").await.deny(&third).await.ok();
    watch.until_shows(&["was denied by night-shift", "command │ three"]).await;
    watch.press("a\r");
    until_open(&watch, &fourth).await;
    assert_eq!(ctx.operator.read(&fourth).await["state"], "pending");
}

#[tokio::test]
async fn repeated_typed_ahead_and_pasted_keys_answer_nothing_that_was_not_seen() {
    let ctx = Context::start().await;
    let mut asks = Vec::new();
    for command in ["one", "two", "three"] {
        asks.push(ctx.agent.ask(shell(command)).await);
    }
    let watch = ctx.at_terminal(&[], &["watch"]);
    until_open(&watch, &asks[0]).await;
    watch.press("aaa");
    until_open(&watch, &asks[1]).await;
    watch.press("\x1b[200~a\r\x1b[201~ja");
    until_open(&watch, &asks[2]).await;
    assert_eq!(ctx.operator.list_ids("state=approved").await, [asks[0].id.clone()]);
}

#[tokio::test]
async fn a_key_that_is_pressed_while_the_screen_is_frozen_answers_nothing() {
    let ctx = Context::start().await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["live", "Nothing is pending"]).await;
    watch.flow(FlowArg::TCOOFF);
    let ask = ctx.agent.ask(shell("ls")).await;
    // This is longer than the delay before an ask takes keys.
    sleep(Duration::from_millis(1500)).await;
    watch.press("a");
    watch.flow(FlowArg::TCOON);
    until_open(&watch, &ask).await;
    assert_eq!(ctx.operator.read(&ask).await["state"], "pending");
}

#[tokio::test]
async fn typing_that_was_meant_for_a_shell_confirms_nothing() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(shell("make").plus(json!({"binding": {"session": "s-1"}}))).await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    until_open(&watch, &ask).await;
    watch.press("ls\r");
    watch.until_shows(&["so it did nothing", "Enter approve and grant"]).await;
    assert_eq!(ctx.operator.read(&ask).await["state"], "pending");
}

#[tokio::test]
async fn a_half_typed_reason_outlasts_its_ask_and_goes_to_no_other() {
    let ctx = Context::start().await;
    let (first, second) = (ctx.agent.ask(shell("one")).await, ctx.agent.ask(shell("two")).await);
    let watch = ctx.at_terminal(&[], &["watch"]);
    until_open(&watch, &first).await;
    watch.press("dhalf");
    watch.until_shows(&["half_"]).await;
    ctx.agent.cancel(&first).await.ok();
    watch.until_shows(&["The agent has cancelled this ask.", "half_"]).await;
    watch.press(" a reason\r");
    watch.until_shows(&["too late", "half a reason_"]).await;
    assert_eq!(ctx.operator.read(&second).await["state"], "pending");
}

#[tokio::test]
async fn what_has_not_been_seen_to_its_end_takes_a_second_key() {
    let ctx = Context::start().await;
    let long = || shell(&format!("{}\u{1b}[2KTAIL", "true\n".repeat(200)));
    let (first, second) = (ctx.agent.ask(long()).await, ctx.agent.ask(long()).await);
    let watch = ctx.at_terminal(&[("NO_COLOR", "1")], &["watch"]);
    let screen = until_open(&watch, &first).await;
    assert!(screen.contains("more lines below") && screen.contains("! This is long"), "{screen}");
    watch.press("a");
    watch.until_shows(&["You have not seen all of it", "Enter approve"]).await;
    assert_eq!(ctx.operator.read(&first).await["state"], "pending");
    watch.press("\r");

    until_open(&watch, &second).await;
    watch.press("\x1b[F");
    watch.until_shows(&["<U+001B>[2KTAIL"]).await;
    watch.press("a");
    assert_eq!(answer_to(&ctx, &second).await["decision"], "approve");
    assert!(!watch.raw().contains("\x1b[2K") && !watch.raw().contains("\x1b[0m"));
}

#[tokio::test]
async fn an_ask_too_long_for_the_screen_says_so_and_takes_a_second_key() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(shell(&format!("{}TAIL", "x\n".repeat(25_000)))).await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    assert!(until_open(&watch, &ask).await.contains("too long to show here"));
    watch.press("a");
    watch.until_shows(&["You have not seen all of it"]).await;
    assert!(ctx.askd(&["show", short(&ask)]).await.success().contains("│ TAIL\n"));
}

#[tokio::test]
async fn keys_grant_edit_answer_questions_and_choose_a_mode() {
    let ctx = Context::start().await;
    let granted = ctx.agent.ask(shell("make").plus(json!({"binding": {"session": "s-1"}}))).await;
    let edited = ctx.agent.ask(shell("rm -rf build").plus(json!({"editable": true}))).await;
    let (asked, planned) = (ctx.agent.ask(questions()).await, ctx.agent.ask(plan()).await);
    let watch = ctx.at_terminal(&[("EDITOR", &editor_that_writes(r#"{"command": "ls"}"#))], &["watch"]);
    for (ask, key, shown, keys) in [
        (&granted, "s", "It lasts 12 hours", "\r"),
        (&edited, "e", r#"+  "command": "ls""#, "\r"),
        (&asked, "a", "such as 1,3", "2\ratlas\r"),
        (&planned, "a", "A mode's number", "2\r"),
    ] {
        until_open(&watch, ask).await;
        watch.press(key);
        watch.until_shows(&[shown, "Esc back"]).await;
        assert_eq!(ctx.operator.read(ask).await["state"], "pending");
        watch.press(keys);
    }
    assert_eq!(answer_to(&ctx, &planned).await["mode"], "step");
    assert_eq!(ctx.operator.get("/v1/grants").await.ok()["items"][0]["scope"], "session");
    assert_eq!(answer_to(&ctx, &edited).await["arguments"], json!({"command": "ls"}));
    let answers =
        json!([{"header": "Region", "selected": ["Asia"]}, {"header": "a=b", "selected": ["atlas"]}]);
    assert_eq!(answer_to(&ctx, &asked).await["answers"], answers);
}

#[tokio::test]
async fn an_option_number_that_does_not_exist_is_asked_again_unless_it_is_in_quotes() {
    let ctx = Context::start().await;
    let question = |header: &str| {
        json!({"header": header, "question": format!("How many {header}?"), "multi_select": true,
            "allow_other": true, "options": [{"label": "Few"}, {"label": "Many"}]})
    };
    let questions = ["cores", "disks", "hosts", "users"].map(question);
    let action = json!({"name": "ask_user", "arguments": {"questions": questions}});
    let ask = ctx.agent.ask(json!({"kind": "question", "action": action})).await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    until_open(&watch, &ask).await;
    watch.press("a");
    for (header, wrong, right) in
        [("cores", "3", "2"), ("disks", "1,9", "1"), ("hosts", "0", "\"12\""), ("users", "-1", "7 or so")]
    {
        let asked = format!("How many {header}?");
        watch.until_shows(&[&asked]).await;
        watch.press(&format!("{wrong}\r"));
        watch.until_shows(&[&asked, "Choose from 1 to 2"]).await;
        watch.press(&format!("{}{right}\r", "\x7f".repeat(wrong.len())));
    }
    let answer = answer_to(&ctx, &ask).await;
    let chosen: Vec<_> = answer["answers"].list().iter().map(|it| it["selected"][0].text()).collect();
    assert_eq!(chosen, ["Many", "Few", "12", "7 or so"]);
}

#[tokio::test]
async fn how_long_a_stream_may_be_silent_follows_the_servers_heartbeat() {
    let mut app = TestApp::with(&[("ASKD_HEARTBEAT_SECONDS", "1")]).await;
    let operator = app.operator("ops").await;
    assert_eq!(operator.watch("").await.headers()["askd-heartbeat-seconds"], "1");
    let shell = Settings::for_client(&app.url(), &operator.secret);
    let log = shell.spawn(&["watch"]);
    eventually("it is watching", async || log.stderr().contains("Watching")).await;
    app.process.signal(Signal::SIGSTOP);
    eventually("it gives the stream up", async || log.stderr().contains("Disconnected")).await;
    app.process.signal(Signal::SIGCONT);
}

#[tokio::test]
async fn it_says_when_it_is_disconnected_and_catches_up_by_itself() {
    let mut ctx = Context::start().await;
    let first = ctx.agent.ask(shell("one")).await;
    let watch = ctx.at_terminal(&[], &["watch"]);
    let log = ctx.env_of(&ctx.operator).spawn(&["watch", "--json"]);
    until_open(&watch, &first).await;
    eventually("the log is current", async || log.stdout().contains("ready")).await;
    let (other, address) = (ctx.app.replica().await, ctx.app.url().replace("http://", ""));
    ctx.app.terminate().await;
    watch.until_shows(&["NOT CONNECTED"]).await;
    ctx.operator.on(&other).approve(&first).await.ok();
    let second = ctx.agent.on(&other).ask(shell("two")).await;

    ctx.app.settings = ctx.app.settings.with(&[("ASKD_LISTEN", &address)]);
    ctx.app.restart().await;
    watch.until_shows(&["live", "was approved by ops", short(&second)]).await;
    eventually("the log is current again", async || log.stdout().matches("ready").count() == 2).await;
    let event = |line| serde_json::from_str::<Value>(line).unwrap()["event"].text().to_owned();
    let printed = log.stdout();
    assert_eq!(
        printed.lines().map(event).collect::<Vec<_>>(),
        ["reset", "pending", "ready", "resolved", "pending", "ready"]
    );
}

#[tokio::test]
async fn the_terminal_is_given_back_after_a_signal_or_a_revoked_key() {
    let ctx = Context::start().await;
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT] {
        let mut watch = ctx.at_terminal(&[], &["watch"]);
        watch.until_shows(&["live"]).await;
        watch.signal(signal);
        assert!(watch.finish().await.success(), "{signal}");
    }
    let mut watch = ctx.at_terminal(&[], &["watch"]);
    watch.until_shows(&["live"]).await;
    ctx.app.root().revoke_key(&ctx.operator).await.ok();
    assert_eq!(watch.finish().await.code(), Some(1));
    watch.until_shows(&["unauthenticated"]).await;
}
