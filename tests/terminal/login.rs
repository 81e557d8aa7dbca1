//! `login`, `logout` and `whoami`.

use std::os::unix::fs::PermissionsExt as _;
use std::path::PathBuf;

use askd_testkit::*;

use crate::context::{Context, run_with_input};
use crate::pty::Pty;

/// An environment with nothing but a new home folder, and the file in which a login is saved there.
fn home() -> (Settings, PathBuf) {
    let home = Sandbox::folder();
    (Settings::default().with(&[("HOME", home.to_str().unwrap())]), home.join(".config/askd/login"))
}

async fn login(env: &Settings, ctx: &Context, secret: &str) -> Output {
    run_with_input(env, &["login", "--url", &ctx.app.url()], secret).await
}

/// A token of the operator's, as the inbox would make it.
async fn token(ctx: &Context) -> String {
    let (token, key) = (format!("askd_login_{}", new_id()), ctx.operator.key["id"].text());
    let row = format!("sha256('{token}'), 'session', '{key}', now() + interval '1 hour'");
    ctx.app
        .db
        .execute(&format!("INSERT INTO logins (token_hash, kind, key_id, expires_at) VALUES ({row})"))
        .await;
    token
}

#[tokio::test]
async fn a_token_is_saved_privately_answers_asks_and_ends_at_logout() {
    let (ctx, (env, file)) = (Context::start().await, home());
    let token = token(&ctx).await;
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, "").unwrap();
    let output = login(&env, &ctx, &format!("\u{feff} {token} \r\n")).await;
    assert_eq!(output.success(), format!("Signed in to {} as the operator ops.", ctx.app.url()));
    assert_mentions(&output.stderr, &[&format!("{}/terminal", ctx.app.url()), "A coding agent"]);
    assert!(!output.stderr.contains(&token));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    assert_mentions(&env.run(&["whoami"]).await.success(), &["name │ ops", &ctx.app.url()]);
    let ask = ctx.agent.ask(shell("make")).await;
    env.run(&["approve", &ask.id, "--url", &format!("{}/", ctx.app.url())]).await.success();
    assert_eq!(ctx.agent.read(&ask).await["answer"]["by"], "ops");

    assert_mentions(&env.run(&["logout"]).await.success(), &["Signed out of"]);
    assert!(!file.exists());
    ctx.app.with_key(&token).get("/v1/me").await.problem(401, "unauthenticated");
    env.run(&["pending"]).await.failure("askd login");
    assert_eq!(env.run(&["logout"]).await.success(), "You were not signed in.");
}

#[tokio::test]
async fn an_agents_key_or_a_wrong_one_does_not_replace_the_saved_login() {
    let (ctx, (env, _)) = (Context::start().await, home());
    login(&env, &ctx, &ctx.operator.secret).await.success();
    for (input, cause) in [
        (&*ctx.agent.secret, "an agent's key"),
        ("hunter2", "does not know"),
        ("hunter2\nb", "one line"),
        ("\n", "empty"),
    ] {
        let output = login(&env, &ctx, input).await;
        output.failure(cause);
        assert!(!output.stderr.contains("hunter2"));
    }
    login(&Settings::default(), &ctx, &ctx.operator.secret).await.failure("set HOME");
    assert_mentions(&env.run(&["whoami"]).await.success(), &["name │ ops"]);
    assert_mentions(&env.run(&["logout"]).await.success(), &["works until it is revoked"]);
    ctx.operator.get("/v1/me").await.ok();
}

#[tokio::test]
async fn the_saved_login_goes_only_to_its_server_and_never_to_a_gate() {
    let (ctx, (env, _), other) = (Context::start().await, home(), Receiver::start().await);
    login(&env, &ctx, ROOT_KEY).await.success();
    for url in [other.url.clone(), format!("{}/other", ctx.app.url())] {
        env.with(&[("ASKD_URL", &url)]).run(&["pending"]).await.failure("the saved login is only for");
    }
    assert!(other.deliveries().is_empty());

    let env = env.with(&[("ASKD_URL", &ctx.app.url())]);
    for gate in [
        &["run", "--", "/bin/true"][..],
        &["mcp", "--", "/bin/cat"],
        &["hook", "install", "codex", "--trial"],
    ] {
        env.run(gate).await.failure("no key was given");
    }
    let with_key = env.with(&[("ASKD_KEY", &ctx.operator.secret)]);
    assert_mentions(&with_key.run(&["whoami"]).await.success(), &["name │ ops"]);
}

#[tokio::test]
async fn logout_deletes_the_file_even_if_it_is_damaged_or_the_server_is_down() {
    let (mut ctx, (env, file)) = (Context::start().await, home());
    login(&env, &ctx, &token(&ctx).await).await.success();
    ctx.app.terminate().await;
    env.run(&["logout"]).await.failure("may work until its deadline");
    assert!(!file.exists());

    std::fs::write(&file, "\"hunter2\"").unwrap();
    let output = env.run(&["pending"]).await;
    output.failure("is damaged");
    assert!(!output.stderr.contains("hunter2"));
    env.run(&["logout"]).await.success();
    assert!(!file.exists());
}

#[tokio::test]
async fn a_terminal_does_not_show_the_secret_and_is_restored_after_ctrl_c() {
    let (ctx, (env, file)) = (Context::start().await, home());
    for (ending, result) in [("\x03", "interrupted"), ("\r", "Signed in")] {
        let mut terminal = Pty::start(env.command(&["login", "--url", &ctx.app.url()]));
        terminal.until_shows(&["Paste it here"]).await;
        terminal.press(&format!("{}{ending}", ctx.operator.secret));
        terminal.until_shows(&[result]).await;
        assert_eq!((terminal.finish().await.success(), file.exists()), (ending == "\r", ending == "\r"));
        assert!(!terminal.raw().contains(&ctx.operator.secret));
    }
}

#[tokio::test]
async fn logging_in_again_ends_the_token_that_it_replaces() {
    let (ctx, (env, _)) = (Context::start().await, home());
    let token = token(&ctx).await;
    for (secret, status) in [(&token, 200), (&token, 200), (&ctx.operator.secret, 401)] {
        login(&env, &ctx, secret).await.success();
        ctx.app.with_key(&token).get("/v1/me").await.expect(status);
    }
}

#[tokio::test]
async fn a_login_and_the_commands_after_it_work_under_a_proxys_path() {
    let (ctx, (env, _)) = (Context::start().await, home());
    let locations = "location / { return 404; } location /askd/ { proxy_pass http://askd/; }";
    let nginx = Nginx::with_locations(&[ctx.app.port()], locations).await;
    let url = format!("http://127.0.0.1:{}/askd/", nginx.port.number);
    let output = run_with_input(&env, &["login", "--url", &url], &token(&ctx).await).await;
    output.success();
    assert_mentions(&output.stderr, &[&format!("{url}terminal")]);
    let ask = ctx.agent.ask(shell("make")).await;
    env.run(&["approve", &ask.id]).await.success();
    assert_eq!(ctx.agent.read(&ask).await["answer"]["by"], "ops");
}
