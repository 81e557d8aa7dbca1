//! askd under a path of another application's host.

use std::collections::BTreeSet;

use askd_core::public_url::PublicUrl;
use askd_testkit::*;

use super::{Browser, PROOF, html, words};

const PREFIX: &str = "/tools/askd";
const URL: &str = "https://host.test/tools/askd";

async fn start() -> TestApp {
    TestApp::with(&[("ASKD_PUBLIC_URL", &format!("{URL}/"))]).await
}

/// Returns the path without the prefix, and fails if it has none.
#[track_caller]
fn inside(address: &str) -> &str {
    let path = address.strip_prefix(PREFIX).filter(|path| path.starts_with('/'));
    let path = path.unwrap_or_else(|| panic!("{address} leaves the prefix"));
    let first = path.split(['/', '?']).nth(1).unwrap();
    let is_reserved = first.is_empty() || PublicUrl::parse(&format!("https://host.test/{first}")).is_err();
    assert!(is_reserved, "the route /{first} is missing from ROUTE_SEGMENTS");
    path
}

/// The attributes of a page whose values are paths, as names and values.
fn paths(page: &str) -> Vec<(&str, String)> {
    let parts = Vec::from_iter(page.split('"'));
    let attributes = parts.chunks_exact(2).map(|pair| (pair[0].rsplit(' ').next().unwrap(), pair[1]));
    let paths = attributes.filter(|(_, value)| value.starts_with('/'));
    paths.map(|(name, value)| (name.trim_end_matches('='), value.replace("&amp;", "&"))).collect()
}

/// Follows every link from these paths, and returns the paths that it has loaded.
async fn crawl(browser: &Browser, from: &[&str]) -> BTreeSet<String> {
    let (mut seen, mut queue) = (BTreeSet::new(), Vec::from_iter(from.iter().map(|path| path.to_string())));
    while let Some(path) = queue.pop() {
        // The test client reads only text.
        if !seen.insert(path.clone()) || path.ends_with(".png") {
            continue;
        }
        let reply = browser.get(&path).await;
        assert!([200, 303].contains(&reply.status), "{reply:?}");
        queue.extend(reply.header("location").map(|to| inside(to).to_owned()));
        if !reply.header("content-type").is_some_and(|kind| kind.starts_with("text/html")) {
            continue;
        }
        for (name, address) in paths(&reply.text) {
            match name {
                // A form's field and a JSON pointer are not addresses that a browser follows.
                "value" | "data-pointer" => {}
                "data-url" => queue.push(address),
                "action" => _ = inside(&address),
                _ => queue.push(inside(&address).to_owned()),
            }
        }
    }
    seen
}

#[tokio::test]
async fn nothing_leaves_the_path_whether_or_not_nginx_removes_it() {
    let app = start().await;
    let (agent, operator) = app.pair().await;
    let granted = agent.ask(shell("pwd")).await;
    operator.answer(&granted, json!({"decision": "approve", "grant": {"scope": "always"}})).await.ok();

    for upstream in ["http://askd/", "http://askd"] {
        let locations =
            format!("location / {{ return 418; }} location {PREFIX}/ {{ proxy_pass {upstream}; }}");
        let nginx = Nginx::with_locations(&[app.port()], &locations).await;
        let url = format!("http://127.0.0.1:{}{PREFIX}", nginx.port.number);
        let mut browser = Browser { client: Client::new(&url), cookie: "other=1".into() };
        assert_eq!(browser.get("").await.expect(301).header("location"), Some(&*format!("{url}/")));
        let seen = crawl(&browser, &["/history", "/login/link", "/login/invitation"]).await;
        assert!(seen.contains("/login?next=%2Fhistory"), "{seen:?}");

        browser.cookie = Browser::from_reply(&app, browser.offer_key(ROOT_KEY).await).cookie;
        let mut stream = browser.watch().await;
        let ask = agent.at(&url).ask(shell("ls")).await;
        stream.expect_for("pending", &ask.id).await;
        let seen = crawl(&browser, &["/", "/inbox/rows", &format!("/inbox/asks/{}", ask.id)]).await;
        for start in ["/asks/", "/inbox/export", "/principal?", "/terminal", "/erase", "/manifest.json"] {
            assert!(seen.iter().any(|path| path.starts_with(start)), "no {start} in {seen:?}");
        }
        let loader = html(browser.call("GET", "/").header("accept", "text/html").await);
        let missing = html(browser.get("/missing").header("accept", "text/html").await.expect(404));
        for (_, address) in paths(&(loader + &missing)) {
            inside(&address);
        }
        browser.approve(&ask).await.ok();
        assert_eq!(inside(browser.post("/logout", "").await.header("location").unwrap()), "/login");
    }
}

#[tokio::test]
async fn the_listener_serves_both_its_root_and_the_path_and_links_have_the_path() {
    let app = start().await;
    let ask = app.agent("bot").await.ask(shell("ls")).await;
    assert_eq!(ask["url"], format!("{URL}/asks/{}", ask.id));
    for prefix in ["", PREFIX] {
        app.anonymous().get(&format!("{prefix}/healthz")).await.expect(200);
        let link = app.root().post(&format!("{prefix}/v1/login-links"), "").await.created();
        assert!(link["url"].text().starts_with(&format!("{URL}/login/link#")));
    }
    app.anonymous().get(&format!("{PREFIX}x/healthz")).await.expect(404);
    let reply = app.anonymous().get(&format!("{PREFIX}?show=all")).await;
    assert_eq!(inside(reply.header("location").unwrap()), "/?show=all");
}

#[tokio::test]
async fn a_sign_in_stays_under_the_path_and_so_does_its_cookie() {
    let app = start().await;
    let cases =
        [("/history?q=/../", "/history?q=/../"), ("/../x", "/"), ("/a/%2E./.%2e/x", "/"), ("/..?x", "/")];
    for (next, expected) in cases {
        let form = format!("key={ROOT_KEY}&proof={PROOF}&next={}", escape(next));
        let call = Browser::signed_out(&app).call("POST", "/login").header("origin", "https://host.test");
        let reply = call.body(form).await.expect(303);
        assert_eq!(inside(reply.header("location").unwrap()), expected);
        let cookie = reply.header("set-cookie").unwrap();
        assert!(cookie.starts_with("__Secure-askd-") && cookie.contains("; Path=/tools/askd/;"), "{cookie}");
    }
}

#[tokio::test]
async fn an_agents_text_that_looks_like_a_link_is_not_changed() {
    let app = start().await;
    let text = r#"<a href="/x" src="/y" action="/z">"#;
    let arguments = json!({"command": text, "cwd": "/srv", "href": "/x"});
    let request =
        json!({"action": {"name": "shell", "arguments": arguments}, "title": text, "editable": true});
    let ask = app.agent("bot").await.ask(request).await;
    let browser = Browser::sign_in(&app, &app.root()).await;
    for rest in ["", "/edit"] {
        let page = browser.page(&format!("/inbox/asks/{}{rest}", ask.id)).await;
        assert!(
            page.contains("&lt;a href=&quot;/x&quot; src=&quot;/y&quot; action=&quot;/z&quot;&gt;"),
            "{page}"
        );
        assert!(!words(&page).contains(PREFIX), "{page}");
    }
    let raw = browser.get(&format!("/inbox/asks/{}/raw", ask.id)).await.expect(200);
    assert!(!raw.text.contains(&format!("{PREFIX}/x")), "{raw:?}");
}
