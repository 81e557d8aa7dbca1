//! `askd run`. Its retries, which the other gates share, are tested in tests/gates.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::process::ExitStatusExt as _;
use std::process::Command;

use askd_testkit::*;
use nix::sys::signal::Signal;

use crate::context::Context;
use crate::pty::Pty;

/// A script that prints the signals that it gets, and ends on SIGUSR1.
const LISTENER: &str = r#"
for signal in HUP INT QUIT TERM; do trap "echo got $signal" $signal; done
trap 'exit 3' USR1
echo ready
while :; do sleep 0.05; done"#;

/// `WRAPPER askd run ARGUMENTS` as the agent. It does not inherit any signals that the test process ignores.
fn command_under(ctx: &Context, wrapper: &[&str], arguments: &[&str]) -> Command {
    let mut command = Sandbox::command("/usr/bin/env");
    command.arg("--default-signal").args(wrapper).arg(askd_binary()).arg("run").args(arguments);
    command.env("ASKD_URL", ctx.app.url()).env("ASKD_KEY", &ctx.agent.secret).env("PATH", "/usr/bin:/bin");
    command
}

fn command(ctx: &Context, arguments: &[&str]) -> Command {
    command_under(ctx, &[], arguments)
}

async fn pending(ctx: &Context) -> Ask {
    let first = async || ctx.operator.list("state=pending").await.into_iter().next();
    Ask::new(wait_for("it asks", first).await)
}

async fn approved(ctx: &Context, command: &mut Command) -> (Process, Ask) {
    let process = Process::spawn(command);
    let ask = pending(ctx).await;
    ctx.operator.approve(&ask).await.ok();
    (process, ask)
}

async fn prints(process: &Process, text: &str) {
    eventually(text, async || process.stdout().contains(text)).await;
}

#[track_caller]
fn ran_nothing(output: &Output, code: i32, cause: &str) {
    output.failure(cause);
    assert_eq!((output.status.code(), output.stdout.as_str()), (Some(code), ""));
}

#[tokio::test]
async fn it_runs_exactly_the_approved_argv_in_that_directory() {
    let (ctx, folder) = (Context::start().await, Sandbox::folder().canonicalize().unwrap());
    let argv = ["sh", "-c", r#"pwd; printf '[%s]' "$@""#, "sh", "", "a b", "$HOME;*", "--ttl", "--", "é\n"];
    let flags = ["--title", "Try it", "--ttl", "10m", "--binding", "user=a=b", "--"];
    let mut process = Process::spawn(command(&ctx, &flags).args(argv).current_dir(&folder));

    let ask = pending(&ctx).await;
    let action = json!({"name": "run", "arguments": {"argv": argv, "cwd": folder}, "effect": "execute"});
    assert_eq!((&ask["action"], &ask["binding"]), (&action, &json!({"user": "a=b", "call": ask.id})));
    assert_eq!(json!([ask["title"], ask["ttl_seconds"], ask["editable"]]), json!(["Try it", 600, false]));
    eventually("it shows the link", async || process.stderr().contains(ask["url"].text())).await;
    assert_eq!(process.stdout(), "");

    ctx.operator.approve(&ask).await.ok();
    assert_eq!(
        process.finish().await.success(),
        format!("{}\n[][a b][$HOME;*][--ttl][--][é\n]", folder.display())
    );
    assert_eq!(ctx.operator.read(&ask).await["outcome"]["status"], "succeeded");
}

#[tokio::test]
async fn the_command_has_the_streams_and_the_environment_but_not_the_key() {
    let ctx = Context::start().await;
    let mut run = command(&ctx, &["sh", "-c", r#"cat; echo "$KEPT ${ASKD_KEY-no key}"; echo oops >&2"#]);
    run.env("KEPT", "kept").stdin(fs::File::open(Sandbox::file("input\n")).unwrap());
    let output = approved(&ctx, &mut run).await.0.finish().await;
    assert_eq!(output.stdout, "input\nkept no key\n");
    assert!(output.stderr.ends_with("askd: approved by ops\noops\n"), "{output:?}");
}

#[tokio::test]
async fn it_ends_as_the_command_did_and_reports_that() {
    let ctx = Context::start().await;
    for (script, code, signal, note) in [
        ("exit 42", Some(42), None, "Exited with 42."),
        ("kill -TERM $$", None, Some(15), "Ended by signal 15."),
        ("kill -KILL $$", None, Some(9), "Ended by signal 9."),
        ("kill -PIPE $$", Some(141), None, "Ended by signal 13."),
    ] {
        let (mut process, ask) = approved(&ctx, &mut command(&ctx, &["sh", "-c", script])).await;
        let status = process.finish().await.status;
        assert_eq!((status.code(), status.signal()), (code, signal), "{script}");
        let outcome = &ctx.operator.read(&ask).await["outcome"];
        assert_eq!((outcome["status"].text(), outcome["note"].text()), ("failed", note));
    }
}

#[tokio::test]
async fn denied_expired_and_unreachable_each_have_their_code_and_run_nothing() {
    let mut ctx = Context::start().await;
    let mut denied = Process::spawn(&mut command(&ctx, &["echo", "ran"]));
    let denial = json!({"decision": "deny", "reason": "Not\u{1b}[2K today"});
    ctx.operator.answer(&pending(&ctx).await, denial).await.ok();
    ran_nothing(&denied.finish().await, 122, "denied by ops: Not<U+001B>[2K today");

    let mut revoked = Process::spawn(&mut command(&ctx, &["echo", "ran"]));
    ctx.operator.revoke(&pending(&ctx).await).await.ok();
    ran_nothing(&revoked.finish().await, 124, "revoked");

    let mut hasty = command(&ctx, &["--ttl", "1s", "echo", "ran"]);
    ran_nothing(&Process::spawn(&mut hasty).finish().await, 124, "expired");
    ctx.app.terminate().await;
    ran_nothing(&Process::spawn(&mut hasty).finish().await, 123, "unreachable");
}

#[tokio::test]
async fn what_cannot_be_asked_or_found_bothers_nobody() {
    let ctx = Context::start().await;
    let not_text = OsStr::from_bytes(b"caf\xe9");
    let folder = Sandbox::folder().join(not_text);
    fs::create_dir(&folder).unwrap();
    let echo = || command(&ctx, &["echo", "ran"]);
    for (run, code, cause) in [
        (echo().arg(not_text), 125, "not UTF-8"),
        (echo().current_dir(&folder), 125, "not UTF-8"),
        (echo().env_remove("ASKD_KEY"), 125, "ASKD_KEY"),
        (echo().env("ASKD_KEY", &ctx.operator.secret), 125, "forbidden"),
        (&mut command(&ctx, &["--ttl", "99d", "echo"]), 125, "ttl_seconds"),
        (&mut command(&ctx, &["--binding", "user", "echo"]), 2, "KEY=VALUE"),
        (&mut command(&ctx, &["--key", "visible", "echo"]), 2, "--key"),
        (&mut command(&ctx, &["no-such-program"]), 127, "not found"),
        (&mut command(&ctx, &["./echo"]), 127, "not found"),
    ] {
        ran_nothing(&Process::spawn(run).finish().await, code, cause);
    }
    assert!(ctx.operator.list("").await.is_empty());
}

#[tokio::test]
async fn a_command_that_cannot_be_run_is_reported_as_failed() {
    let ctx = Context::start().await;
    let (mut process, ask) = approved(&ctx, &mut command(&ctx, &[&Sandbox::file("not executable")])).await;
    ran_nothing(&process.finish().await, 126, "permission denied");
    assert_eq!(ctx.operator.read(&ask).await["outcome"]["status"], "failed");
}

#[tokio::test]
async fn a_grant_lets_the_same_command_run_again_without_a_person() {
    let ctx = Context::start().await;
    let mut run = command(&ctx, &["--binding", "session=job-7", "echo", "ran"]);
    let mut first = Process::spawn(&mut run);
    let answer = json!({"decision": "approve", "grant": {"scope": "session"}});
    ctx.operator.answer(&pending(&ctx).await, answer).await.ok();
    assert_eq!(first.finish().await.success(), "ran");
    assert_eq!(Process::spawn(&mut run).finish().await.success(), "ran");
}

#[tokio::test]
async fn it_waits_through_a_crash_of_a_server_that_allows_only_short_waits() {
    let app = TestApp::with(&[("ASKD_MAX_WAIT_SECONDS", "3")]).await;
    let (agent, operator) = app.pair().await;
    let mut ctx = Context { app, agent, operator };
    let mut process = Process::spawn(&mut command(&ctx, &["echo", "ran"]));
    let ask = pending(&ctx).await;
    ctx.app.until_metric("askd_waiters", 1).await;

    let address = ctx.app.url().replace("http://", "");
    ctx.app.settings = ctx.app.settings.with(&[("ASKD_LISTEN", &address)]);
    ctx.app.restart().await;
    ctx.operator.approve(&ask).await.ok();
    assert_eq!(process.finish().await.success(), "ran");
}

#[tokio::test]
async fn signals_are_passed_on_to_the_command() {
    let ctx = Context::start().await;
    let (mut process, _) = approved(&ctx, &mut command(&ctx, &["sh", "-c", LISTENER])).await;
    prints(&process, "ready").await;
    for signal in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM] {
        process.signal(signal);
        prints(&process, &signal.as_str().replace("SIG", "got ")).await;
    }
    process.signal(Signal::SIGUSR1);
    assert_eq!(process.finish().await.status.code(), Some(3));
}

#[tokio::test]
async fn under_nohup_neither_the_wait_nor_the_command_ends_on_a_hang_up() {
    let ctx = Context::start().await;
    let mut process =
        Process::spawn(&mut command_under(&ctx, &["nohup"], &["sh", "-c", "kill -HUP $$; echo ran"]));
    let ask = pending(&ctx).await;
    process.signal(Signal::SIGHUP);
    ctx.operator.approve(&ask).await.ok();
    assert_eq!(process.finish().await.success(), "ran");
}

#[tokio::test]
async fn ctrl_c_while_it_waits_cancels_the_ask() {
    let ctx = Context::start().await;
    let mut terminal = Pty::start(command_under(&ctx, &["setsid", "--ctty"], &["echo", "it ran"]));
    let ask = pending(&ctx).await;
    terminal.press("\x03");
    assert_eq!(terminal.finish().await.signal(), Some(2));
    assert_eq!(ctx.operator.read(&ask).await["cause"], "cancelled");
    assert!(!terminal.raw().contains("it ran"));
}

#[tokio::test]
async fn ctrl_c_reaches_a_running_command_once() {
    let ctx = Context::start().await;
    let mut terminal = Pty::start(command_under(&ctx, &["setsid", "--ctty"], &["sh", "-c", LISTENER]));
    ctx.operator.approve(&pending(&ctx).await).await.ok();
    terminal.until_shows(&["ready"]).await;

    // Two signals close together would merge, so askd is stopped until the command has received the first.
    terminal.signal(Signal::SIGSTOP);
    terminal.press("\x03");
    terminal.until_shows(&["got INT"]).await;
    terminal.signal(Signal::SIGCONT);
    terminal.signal(Signal::SIGTERM);
    terminal.until_shows(&["got TERM"]).await;
    terminal.signal(Signal::SIGUSR1);
    assert_eq!(terminal.finish().await.code(), Some(3));
    assert_eq!(terminal.raw().matches("got INT").count(), 1);
}
