use askd_testkit::*;

use super::{Browser, PROOF, link_token};

fn press(server: &Server, token: &str) -> Call {
    Browser::signed_out(server).submit("/login/link", &[("token", token), ("proof", PROOF)])
}

#[tokio::test]
async fn a_link_scanner_uses_up_no_link_and_decides_nothing() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (token, ask) = (link_token(&operator).await, agent.ask(shell("ls")).await);
    let (signed_in, events) = (Browser::sign_in(&app, &app.root()).await, app.db.count("events").await);
    let paths = [
        format!("/login/link#{token}"),
        format!("/login/link?token={token}"),
        format!("/login?key={}", operator.secret),
        format!("/asks/{}", ask.id),
        format!("/inbox/asks/{}/answer?decision=approve", ask.id),
        format!("/keys/{}/revoke", operator.key["id"].text()),
        "/logout".into(),
    ];
    for (path, method) in paths.iter().flat_map(|path| [(path, "GET"), (path, "HEAD")]) {
        for browser in [&Browser::signed_out(&app), &signed_in] {
            let reply = browser.call(method, path).header("askd-proof", PROOF).await;
            assert!([200, 303, 401, 405].contains(&reply.status), "{reply:?}");
            assert!(reply.header("set-cookie").is_none() && !reply.text.contains(&token), "{reply:?}");
        }
    }
    assert_eq!(app.db.count("events").await, events);
    assert!(signed_in.is_signed_in().await);
    let browser = Browser::from_reply(&app, press(&app, &token).await);
    assert_eq!(browser.approve(&ask).await.ok()["ask"]["answer"]["by"], "ops");
}

#[tokio::test]
async fn of_many_presses_on_two_replicas_one_signs_in() {
    let app = TestApp::start().await;
    let (replica, token) = (app.replica().await, link_token(&app.root()).await);
    let replies = all([&*app, &replica].repeat(6).into_iter().map(|server| press(server, &token))).await;
    let mut outcomes: Vec<_> =
        replies.iter().map(|it| (it.status, it.header("set-cookie").is_some())).collect();
    outcomes.sort();
    assert_eq!(outcomes, [vec![(303, true)], vec![(403, false); 11]].concat());
    assert_eq!(app.db.count("logins").await, 1);
}

#[tokio::test]
async fn a_link_ends_after_a_quarter_of_an_hour_or_with_its_key() {
    let app = TestApp::start().await;
    let link = app.root().post("/v1/login-links", "").await.created();
    let left = link["expires_at"].time() - time::OffsetDateTime::now_utc();
    assert!((13..=15).contains(&left.whole_minutes()), "{left}");
    let token = link["url"].text().strip_prefix(&format!("{PUBLIC_URL}/login/link#")).unwrap();
    app.db.execute("UPDATE logins SET expires_at = now()").await;
    assert!(press(&app, token).await.expect(403).text.contains("has expired"));

    let operator = app.operator("ops").await;
    let token = link_token(&operator).await;
    app.root().revoke_key(&operator).await.ok();
    assert_eq!(press(&app, &token).await.expect(403).header("set-cookie"), None);
}

#[tokio::test]
async fn a_links_token_and_a_sessions_are_good_for_nothing_else() {
    let app = TestApp::start().await;
    let (link, browser) = (link_token(&app.root()).await, Browser::sign_in(&app, &app.root()).await);
    let swapped = Browser { cookie: browser.cookie.replace(browser.token(), &link), ..browser.clone() };
    assert!(!swapped.is_signed_in().await);
    press(&app, browser.token()).await.expect(403);
    for token in [&link, browser.token()] {
        app.with_key(token).get("/v1/asks").await.problem(401, "unauthenticated");
    }
}

#[tokio::test]
async fn the_command_prints_a_link_for_the_callers_own_key() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let settings = app.settings.with(&[("ASKD_URL", &app.url())]);
    let link = settings.with(&[("ASKD_KEY", &operator.secret)]).run(&["login-link"]).await.success();
    let browser = Browser::from_reply(&app, press(&app, link.split_once('#').unwrap().1).await);
    assert!(browser.is_signed_in().await);
    browser.get("/keys").await.expect(403);

    settings.with(&[("ASKD_KEY", &agent.secret)]).run(&["login-link"]).await.failure("forbidden");
    settings.run(&["login-link"]).await.failure("set ASKD_KEY");
}

#[tokio::test]
async fn a_first_start_prints_a_link_unless_the_root_key_was_kept_out_of_the_output() {
    let db = Database::create().await;
    let mut server = Settings::new(&db.url()).without("ASKD_ROOT_KEY").serve().await;
    eventually("it prints a link", async || server.process.stdout().contains("/login/link#")).await;
    let stdout = server.process.stdout();
    let token = stdout.split_once("/login/link#").unwrap().1.trim();
    Browser::from_reply(&server, press(&server, token).await).page("/keys").await;
    server.restart().await;
    assert!(!server.terminate().await.stdout.contains("/login/link#"));

    let stdout = TestApp::start().await.terminate().await.stdout;
    assert!(stdout.contains("askd login-link") && !stdout.contains("/login/link#"), "{stdout}");
}
