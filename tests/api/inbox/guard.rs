use askd_testkit::*;

use super::{Browser, PROOF, html, link_token};

const PORTAL: &str = "https://portal.test";

#[tokio::test]
async fn nothing_changes_for_a_request_from_any_other_page() {
    // An origin that may call the API has no more right here than any other.
    let app = TestApp::with(&[("ASKD_CORS_ORIGINS", PORTAL)]).await;
    let (agent, operator) = app.pair().await;
    let (pending, granted) = (agent.ask(shell("ls")).await, agent.ask(shell("pwd")).await);
    let granted =
        operator.answer(&granted, json!({"decision": "approve", "grant": {"scope": "always"}})).await.ok();
    let browser = Browser::sign_in(&app, &app.root()).await;
    let changes = [
        (
            format!("/inbox/asks/{}/answer", pending.id),
            json!({"decision": "approve", "digest": pending["digest"]}).to_string(),
        ),
        (format!("/grants/{}/revoke", granted["ask"]["answer"]["grant_id"].text()), String::new()),
        (format!("/keys/{}/revoke", operator.key["id"].text()), String::new()),
        ("/keys".into(), "name=new&role=admin".into()),
        ("/people".into(), "name=ana&role=admin".into()),
        ("/principal?name=bot".into(), "groups=new".into()),
        ("/terminal".into(), String::new()),
        (format!("/asks/{}/erase", pending.id), String::new()),
        ("/logout".into(), String::new()),
        ("/login".into(), format!("key={ROOT_KEY}&proof={PROOF}")),
        ("/login/link".into(), format!("proof={PROOF}&token={}", link_token(&app.root()).await)),
    ];
    let foreign: [&[(&str, &str)]; 8] = [
        &[],
        &[("origin", "null")],
        &[("origin", PORTAL)],
        &[("origin", "http://127.0.0.1:1")],
        &[("origin", "http://askd.test.other.test")],
        &[("sec-fetch-site", "cross-site")],
        &[("sec-fetch-site", "same-site")],
        &[("sec-fetch-site", "same-site"), ("origin", PUBLIC_URL)],
    ];
    let state = async || (app.db.count("events").await, app.db.count("logins").await);
    let before = state().await;
    for (path, body) in &changes {
        for headers in foreign {
            let call = browser.call("POST", path).header("askd-proof", PROOF).body(body.as_str());
            let reply =
                headers.iter().fold(call, |call, (name, value)| call.header(name, value)).await.expect(403);
            assert_eq!(
                (reply.header("set-cookie"), reply.header("access-control-allow-origin")),
                (None, None)
            );
        }
    }
    assert_eq!(state().await, before);

    for ((path, body), origin) in changes.iter().zip([PUBLIC_URL, &app.url()].into_iter().cycle()) {
        let reply = browser
            .call("POST", path)
            .header("askd-proof", PROOF)
            .header("origin", origin)
            .body(body.as_str())
            .await;
        assert!([200, 201, 303].contains(&reply.status), "{reply:?}");
    }
}

#[tokio::test]
async fn the_cookie_alone_reads_nothing_changes_nothing_and_signs_nobody_out() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (ask, browser) = (agent.ask(shell("ls")).await, Browser::sign_in(&app, &app.root()).await);
    let (random, hash) = browser.token().split_once('.').unwrap();
    assert!(!browser.cookie.contains(PROOF));

    // The token also cannot be given the suffix of another proof.
    let other = "a-proof-that-whoever-has-the-cookie-made-up";
    let form = [("key", &*operator.secret), ("proof", other), ("previous_proof", hash)];
    let own = Browser::from_reply(&app, browser.submit("/login", &form).await);
    let spliced = format!("{random}.{}", own.token().split_once('.').unwrap().1);
    let spliced = Browser { cookie: browser.cookie.replace(browser.token(), &spliced), ..browser.clone() };

    let events = app.db.count("events").await;
    let requests = [
        ("GET", "/".to_owned(), "", 303),
        ("GET", format!("/asks/{}", ask.id), "", 303),
        ("GET", format!("/inbox/asks/{}/raw", ask.id), "", 401),
        ("GET", "/inbox/stream".into(), "", 401),
        ("POST", format!("/inbox/asks/{}/answer", ask.id), r#"{"decision": "approve"}"#, 401),
        ("POST", format!("/keys/{}/revoke", operator.key["id"].text()), "", 303),
        ("POST", "/keys".into(), "name=new&role=admin", 303),
        ("POST", "/logout".into(), "", 303),
    ];
    for (method, path, body, status) in requests {
        for (holder, proof) in [(&browser, None), (&browser, Some(hash)), (&spliced, Some(other))] {
            let call = holder.call(method, &path).header("sec-fetch-site", "same-origin").body(body);
            let call = proof.into_iter().fold(call, |call, proof| call.header("askd-proof", proof));
            let reply = call.await.expect(status);
            assert!(reply.header("location").is_none_or(|to| to.starts_with("/login")), "{reply:?}");
        }
    }
    assert_eq!(app.db.count("events").await, events);
    assert!(browser.is_signed_in().await);

    let navigate = async |holder: &Browser, path: &str| {
        html(holder.call("GET", path).header("accept", "text/html").await.expect(200))
    };
    let loader = navigate(&browser, &format!("/asks/{}", ask.id)).await;
    assert!(loader.contains("loader.js") && loader == navigate(&spliced, "/keys").await, "{loader}");
}

#[tokio::test]
async fn no_session_begins_without_a_sound_proof() {
    let app = TestApp::start().await;
    let link = link_token(&app.root()).await;
    for (path, form) in [("/login", format!("key={ROOT_KEY}")), ("/login/link", format!("token={link}"))] {
        for proof in ["", "&proof=", "&proof=short"] {
            let reply = Browser::signed_out(&app).post(path, format!("{form}{proof}")).await.expect(403);
            assert_eq!(reply.header("set-cookie"), None);
        }
    }
    assert_eq!((app.db.count("logins WHERE kind = 'link'").await, app.db.count("logins").await), (1, 1));
}

#[tokio::test]
async fn a_browser_that_strays_gets_a_page_and_a_program_gets_json() {
    let app = TestApp::start().await;
    let open = |path| app.anonymous().get(path).header("accept", "text/html,*/*;q=0.8");
    for (path, status, code) in [("/asks", 404, "not_found"), ("/logout", 405, "method_not_allowed")] {
        let reply = open(path).await.expect(status);
        assert_eq!(reply.header("x-frame-options"), Some("DENY"));
        assert!(html(reply).contains("Go to the inbox"));
        app.anonymous().get(path).await.problem(status, code);
    }
    open("/v1/nothing").await.problem(404, "not_found");
}

#[tokio::test]
async fn under_https_a_plain_http_page_of_the_same_host_is_another_page() {
    let app = TestApp::with(&[("ASKD_PUBLIC_URL", "https://askd.test")]).await;
    let from = |origin| {
        let call = app.anonymous().call("POST", "/login").body(format!("key={ROOT_KEY}&proof={PROOF}"));
        call.header("host", "askd.test").header("origin", origin)
    };
    from("http://askd.test").await.expect(403);
    from("https://askd.test").await.expect(303);
}

#[tokio::test]
async fn the_api_takes_no_cookie_and_the_inbox_no_key() {
    let app = TestApp::start().await;
    let (browser, ask) =
        (Browser::sign_in(&app, &app.root()).await, app.agent("bot").await.ask(shell("ls")).await);
    for path in ["/v1/asks", "/v1/stream", "/v1/keys"] {
        browser.get(path).await.problem(401, "unauthenticated");
    }
    browser.post(&ask.path("/answer"), json!({"decision": "approve"})).await.problem(401, "unauthenticated");
    browser.post("/v1/login-links", "").await.problem(401, "unauthenticated");
    app.root().get("/inbox/stream").await.problem(401, "unauthenticated");
    for path in ["/", "/history", "/grants", "/keys", &format!("/asks/{}", ask.id)] {
        assert!(app.root().get(path).await.expect(303).header("location").unwrap().starts_with("/login"));
    }
}

#[tokio::test]
async fn every_page_and_error_forbids_framing_inline_code_and_caching() {
    let app = TestApp::start().await;
    let (browser, ask) =
        (Browser::sign_in(&app, &app.root()).await, app.agent("bot").await.ask(shell("ls")).await);
    let (stranger, known, unknown) =
        (Browser::signed_out(&app), format!("/asks/{}", ask.id), format!("/asks/{}", new_id()));
    let pages = [
        (stranger.get("/login"), 200),
        (stranger.get("/login/link"), 200),
        (stranger.call("POST", "/login"), 403),
        (browser.get("/"), 200),
        (browser.get(&known), 200),
        (browser.get("/history"), 200),
        (browser.get("/grants"), 200),
        (browser.get("/keys"), 200),
        (browser.get("/people"), 200),
        (browser.get("/me"), 200),
        (browser.get("/insights"), 200),
        (browser.post("/terminal", ""), 200),
        (stranger.get("/login/invitation"), 200),
        (browser.submit("/keys", &[("name", "new"), ("role", "agent")]), 201),
        (browser.get(&unknown), 404),
        (browser.get("/history?state=%3Cscript%3E"), 400),
    ];
    for (call, status) in pages {
        let reply = call.await.expect(status);
        let policy = reply.header("content-security-policy").unwrap();
        for directive in
            ["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'self'"]
        {
            assert!(policy.contains(directive) && !policy.contains("unsafe"), "{policy}");
        }
        let others = ["x-frame-options", "cache-control", "referrer-policy", "x-content-type-options"];
        assert_eq!(
            others.map(|name| reply.header(name).unwrap()),
            ["DENY", "no-store", "same-origin", "nosniff"]
        );
        let text = html(reply);
        assert!(
            text.starts_with("<!DOCTYPE html>") && !text.contains("<script>") && !text.contains(" style="),
            "{text}"
        );
    }
}

#[tokio::test]
async fn without_the_database_a_page_says_so_and_signs_nobody_out() {
    let app = TestApp::start().await;
    let browser = Browser::sign_in(&app, &app.root()).await;
    let held = app.db.hold("LOCK logins").await;
    let reply = browser.get("/history").await.expect(503);
    assert_eq!(reply.header("set-cookie"), None);
    assert!(html(reply).contains("The database is unavailable"));
    held.release().await;
    assert!(browser.is_signed_in().await);
}
