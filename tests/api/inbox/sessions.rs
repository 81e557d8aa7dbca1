use askd_testkit::*;

use super::{Browser, PROOF, html, link_token};

#[tokio::test]
async fn a_persons_key_signs_in_and_an_agents_or_a_wrong_one_does_not() {
    let app = TestApp::start().await;
    for role in ["operator", "auditor", "admin"] {
        assert!(Browser::sign_in(&app, &app.member("default", role).await).await.is_signed_in().await);
    }
    let (agent, revoked) = app.pair().await;
    app.root().revoke_key(&revoked).await.ok();
    for (key, says) in [(&*agent.secret, "an agent"), (&revoked.secret, "revoked"), ("askd_wrong", "unknown")]
    {
        let reply = Browser::signed_out(&app).offer_key(key).await.expect(403);
        assert_eq!(reply.header("set-cookie"), None);
        assert!(reply.text.contains(says) && !reply.text.contains(key), "{reply:?}");
    }
    assert_eq!(app.db.count("logins").await, 3);
}

#[tokio::test]
async fn a_malformed_or_oversized_form_gets_a_page_that_says_so() {
    let app = TestApp::start().await;
    let browser = Browser::signed_out(&app);
    assert!(html(browser.post("/login", "key=a&key=b").await.expect(400)).contains("twice"));
    assert!(html(browser.post("/login", "key=%ff").await.expect(400)).contains("UTF-8"));
    assert!(html(browser.post("/login", "a".repeat(20_000)).await.expect(413)).contains("at most"));
}

#[tokio::test]
async fn the_cookie_is_closed_to_scripts_and_under_https_to_plain_http_and_other_hosts() {
    let app = TestApp::start().await;
    let secure = app.settings.with(&[("ASKD_PUBLIC_URL", "https://askd.test")]).serve().await;
    for (server, name, more) in [(&*app, "askd-", ""), (&secure, "__Host-askd-", "; Secure")] {
        let reply = Browser::signed_out(server).offer_key(ROOT_KEY).await;
        let (cookie, attributes) = reply.header("set-cookie").unwrap().split_once("; ").unwrap();
        assert!(cookie.starts_with(name), "{cookie}");
        assert_eq!(attributes, format!("Path=/; Max-Age=604800; HttpOnly; SameSite=Lax{more}"));
        assert!(Browser::from_reply(server, reply).is_signed_in().await);
    }
}

#[tokio::test]
async fn two_installations_on_one_host_keep_their_cookies_apart() {
    let (one, other) = tokio::join!(TestApp::start(), TestApp::start());
    let (first, second) =
        (Browser::sign_in(&one, &one.root()).await, Browser::sign_in(&other, &other.root()).await);
    assert_ne!(first.cookie.split('=').next(), second.cookie.split('=').next());
    assert!(!first.on(&other).is_signed_in().await);

    let both = Browser { cookie: format!("{}; theme=café; {}", first.cookie, second.cookie), ..first };
    assert!(both.is_signed_in().await && both.on(&other).is_signed_in().await);
    both.submit("/logout", &[]).await.expect(303);
    assert!(!both.is_signed_in().await && both.on(&other).is_signed_in().await);
}

#[tokio::test]
async fn a_planted_cookie_signs_nobody_in_and_does_not_displace_the_real_one() {
    let app = TestApp::start().await;
    let real = Browser::sign_in(&app, &app.operator("ops").await).await;
    let form = [("key", ROOT_KEY), ("proof", "the-proof-that-some-other-browser-keeps")];
    let planted = Browser::from_reply(&app, Browser::signed_out(&app).submit("/login", &form).await);
    assert!(!planted.is_signed_in().await);
    for [first, second] in [[&planted, &real], [&real, &planted]] {
        let both = Browser { cookie: format!("{}; {}", first.cookie, second.cookie), ..real.clone() };
        assert!(both.page("/history").await.contains("Signed in as ops"));
    }
}

#[tokio::test]
async fn signing_in_by_key_or_link_and_signing_out_are_in_the_audit_log() {
    let app = TestApp::start().await;
    let operator = app.operator("ops").await;
    let token = link_token(&operator).await;
    let (form, before) = ([("token", &*token), ("proof", PROOF)], app.events().await.len());
    Browser::signed_out(&app).submit("/login/link", &form).await.expect(303);
    let browser = Browser::sign_in(&app, &operator).await;
    for _ in 0..2 {
        browser.submit("/logout", &[]).await.expect(303);
    }
    let events = app.events().await.split_off(before);
    let told = events.iter().map(|event| (event["type"].text(), event["data"]["via"].as_str()));
    assert_eq!(
        Vec::from_iter(told),
        [("key.signed_in", Some("link")), ("key.signed_in", Some("key")), ("key.signed_out", None)]
    );
    for event in &events {
        assert_eq!((event["actor"].text(), &event["data"]["key_id"]), ("ops", &operator.key["id"]));
    }
}

#[tokio::test]
async fn the_sweep_reads_each_overdue_login_a_few_times_and_no_live_one() {
    const EACH: i64 = 10_000;
    let mut app = TestApp::with(&[("ASKD_SWEEP_MILLIS", "1")]).await;
    app.db
        .execute(&format!(
            "INSERT INTO logins (token_hash, kind, expires_at)
             SELECT int4send(n), 'state', CASE WHEN n <= {EACH} THEN now() + '1 day' ELSE now() - '1 day'::interval
                 + n * '1 ms'::interval END
             FROM generate_series(1, 2 * {EACH}) AS n"
        ))
        .await;
    let last = format!("logins WHERE token_hash = int4send(2 * {EACH})");
    eventually("they are swept", async || app.db.count(&last).await == 0).await;
    // PostgreSQL updates a connection's statistics when it ends, at the latest.
    app.terminate().await;
    let counted = "pg_stat_user_tables WHERE relname = 'logins'";
    let reported = format!("{counted} AND n_tup_del = {EACH}");
    eventually("that is reported", async || app.db.count(&reported).await == 1).await;
    let read: i64 = app.db.scalar(&format!("SELECT seq_tup_read + idx_tup_fetch FROM {counted}")).await;
    assert!(read < 4 * EACH, "{read} rows were read");
}

#[tokio::test]
async fn a_session_outlives_a_restart_and_ends_on_every_replica_when_it_signs_out() {
    let mut app = TestApp::start().await;
    let (replica, (agent, operator)) = (app.replica().await, app.pair().await);
    let (browser, elsewhere) =
        (Browser::sign_in(&app, &operator).await, Browser::sign_in(&app, &operator).await);
    app.restart().await;
    let (mut here, mut there) = (browser.watch().await, browser.on(&replica).watch().await);
    let mut unaffected = elsewhere.watch().await;

    let reply = browser.submit("/logout", &[]).await.expect(303);
    assert!(reply.header("set-cookie").unwrap().contains("=; Path=/; Max-Age=0"), "{reply:?}");
    assert!(!browser.is_signed_in().await && !browser.on(&replica).is_signed_in().await);
    here.until_end().await;
    there.until_end().await;
    let ask = agent.ask(shell("ls")).await;
    unaffected.expect_for("pending", &ask.id).await;
    browser.approve(&ask).await.problem(401, "unauthenticated");
    assert_eq!(elsewhere.on(&replica).approve(&ask).await.ok()["ask"]["answer"]["by"], "ops");
}

#[tokio::test]
async fn a_session_and_its_stream_end_when_its_key_is_revoked_or_expires() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    for is_revoked in [true, false] {
        let operator = app.operator("ops").await;
        let browser = Browser::sign_in(&replica, &operator).await;
        let mut stream = browser.watch().await;
        if is_revoked {
            app.root().revoke_key(&operator).await.ok();
        } else {
            app.db
                .execute(&format!(
                    "UPDATE keys SET expires_at = now() WHERE id = '{}'",
                    operator.key["id"].text()
                ))
                .await;
        }
        assert!(!browser.is_signed_in().await);
        stream.until_end().await;
    }
}

#[tokio::test]
async fn an_overdue_session_admits_nobody_before_it_is_swept() {
    let app = TestApp::with(&[("ASKD_SWEEP_MILLIS", "100000")]).await;
    let browser = Browser::sign_in(&app, &app.root()).await;
    let mut stream = browser.watch().await;
    app.db.execute("UPDATE logins SET expires_at = now()").await;
    assert!(!browser.is_signed_in().await);
    stream.until_end().await;
    assert_eq!(app.db.count("logins").await, 1);
}

#[tokio::test]
async fn sessions_are_bounded_in_number_and_swept_once_overdue() {
    let app = TestApp::with(&[("ASKD_SWEEP_MILLIS", "10")]).await;
    let other = Browser::sign_in(&app, &app.operator("ops").await).await;
    let mut browsers = Vec::new();
    for _ in 0..51 {
        browsers.push(Browser::sign_in(&app, &app.root()).await);
    }
    assert!(!browsers[0].is_signed_in().await && browsers[1].is_signed_in().await);
    assert_eq!(app.db.count("logins").await, 51);

    app.db
        .execute("UPDATE logins SET expires_at = now() WHERE key_id IN (SELECT id FROM keys WHERE is_root)")
        .await;
    eventually("they are swept", async || app.db.count("logins").await == 1).await;
    assert!(other.is_signed_in().await);
}

#[tokio::test]
async fn signing_in_again_ends_the_session_that_the_browser_had() {
    let app = TestApp::start().await;
    let before = Browser::sign_in(&app, &app.root()).await;
    let after = Browser::from_reply(&app, before.offer_key(ROOT_KEY).await);
    assert!(after.is_signed_in().await && !before.is_signed_in().await);
}

#[tokio::test]
async fn no_token_reaches_the_database_or_the_log() {
    let mut app = TestApp::with(&[("ASKD_LOG", "debug")]).await;
    let (unused, used) = (link_token(&app.root()).await, link_token(&app.root()).await);
    let browser = Browser::from_reply(
        &app,
        Browser::signed_out(&app).submit("/login/link", &[("token", &used), ("proof", PROOF)]).await,
    );
    assert!(browser.is_signed_in().await && Browser::sign_in(&app, &app.root()).await.is_signed_in().await);

    let (dump, output) = (app.db.dump().await, app.terminate().await);
    assert!(dump.contains("session") && output.stderr.contains("/login/link"));
    for secret in [&unused, &used, browser.token(), ROOT_KEY, PROOF] {
        assert!(![&dump, &output.stdout, &output.stderr].iter().any(|text| text.contains(secret)));
    }
}

#[tokio::test]
async fn a_deep_link_is_followed_after_signing_in_but_never_to_another_site() {
    let app = TestApp::start().await;
    let (browser, ask) = (Browser::signed_out(&app), app.agent("bot").await.ask(shell("ls")).await);
    let wanted = format!("/asks/{}", ask.id);
    let login = browser.get(&wanted).await.expect(303);
    let form = browser.page(login.header("location").unwrap()).await;
    assert!(form.contains(&format!(r#"name="next" value="{wanted}""#)), "{form}");

    let signed_in = Browser::sign_in(&app, &app.root()).await;
    let elsewhere =
        ["//a.test", "https://a.test", "/\\a.test", "/\t/a.test", "/.//a.test", "a.test", "", "/\r\nx: y"];
    for (next, expected) in elsewhere.map(|next| (next, "/")).into_iter().chain([(&*wanted, &*wanted)]) {
        let sent = browser.submit("/login", &[("key", ROOT_KEY), ("next", next), ("proof", PROOF)]).await;
        for reply in [sent, signed_in.get(&format!("/login?next={}", escape(next))).await] {
            assert_eq!(reply.expect(303).header("location"), Some(expected), "{next:?}");
        }
    }
}
