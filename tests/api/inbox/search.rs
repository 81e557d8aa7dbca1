//! Searching, exporting and erasing the history.

use super::*;

fn refund(order: &str, user: &str) -> Value {
    json!({"action": {"name": "refund", "arguments": {"order": order}}, "binding": {"user": user}})
}

async fn exported(browser: &Browser, query: &str) -> Vec<String> {
    let file = browser.get(&format!("/inbox/export?{query}&format=jsonl")).await.expect(200).text;
    file.lines().map(|line| line.parse::<Value>().unwrap()["id"].text().to_owned()).collect()
}

#[tokio::test]
async fn the_page_and_its_export_select_the_same_asks() {
    let app = TestApp::start().await;
    let (agent, ana, bo) = (app.agent("bot").await, app.operator("ana").await, app.operator("bo").await);
    let denied = agent.ask_in("denied", &ana, refund("ORD-48213", "u-1")).await;
    let approved = agent.ask_in("approved", &bo, refund("ORD-7", "u-2")).await;
    let cancelled = agent.ask(refund("ORD-8", "u-2")).await;
    agent.cancel(&cancelled).await.ok();
    let pending = agent.ask(refund("ORD-48213", "u-2")).await;
    let (first_day, last_day) = (&denied["created_at"].text()[..10], &pending["created_at"].text()[..10]);

    let browser = Browser::sign_in(&app, &app.member("default", "auditor").await).await;
    let cases: [(&str, &[&Ask]); 11] = [
        ("q=", &[&cancelled, &approved, &denied]),
        ("q=+ord-48213+", &[&pending, &denied]),
        ("q=48213&binding=user%3Du-1", &[&denied]),
        ("q=4821", &[]),
        ("answered_by=Bo", &[&approved]),
        ("decision=deny", &[&denied]),
        ("state=pending", &[&pending]),
        ("state=approved", &[&approved]),
        ("state=unanswered", &[]),
        (&format!("since={first_day}&until={last_day}"), &[&pending, &cancelled, &approved, &denied]),
        ("until=2020-01-01", &[]),
    ];
    for (query, expected) in cases {
        let expected = Vec::from_iter(expected.iter().map(|ask| ask.id.as_str()));
        assert_eq!(linked(&browser.page(&format!("/history?{query}")).await), expected, "{query}");
        assert_eq!(exported(&browser, query).await, expected, "{query}");
    }
    assert!(html(browser.get("/history?since=yesterday").await.expect(400)).contains("must be a date"));
    browser.call("GET", "/inbox/export").await.expect(401);

    let narrow = app.key(json!({"name": "portal", "role": "auditor", "only": {"user": "u-1"}})).await;
    assert_eq!(exported(&Browser::sign_in(&app, &narrow).await, "q=48213").await, [denied.id.as_str()]);
}

#[tokio::test]
async fn the_next_page_keeps_the_search_and_the_export_has_every_page() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    agent.ask(shell("pwd")).await;
    agent.ask_many(60, shell("a&b")).await;
    let browser = Browser::sign_in(&app, &app.root()).await;
    let first = browser.page("/history?q=a%26b").await;
    let second = browser.page(&next_page(&first).unwrap()).await;
    let found = [linked(&first), linked(&second)].concat();
    assert_eq!(found.len(), 60);
    assert!(second.contains("/inbox/export?state=&amp;q=a%26b&amp;format=csv"), "{second}");
    assert_eq!(exported(&browser, "q=a%26b").await, found);
}

#[tokio::test]
async fn only_an_admin_erases_and_only_with_a_post() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut asks = Vec::new();
    for user in ["u-1", "u-2", "u-2", "u-3"] {
        asks.push(agent.ask_in("denied", &operator, refund("ORD-1", user)).await);
    }
    let one = format!("/asks/{}/erase", asks[0].id);
    let erased = async || app.db.count("asks WHERE erased_at IS NOT NULL").await;
    for holder in [operator, app.member("default", "auditor").await] {
        let browser = Browser::sign_in(&app, &holder).await;
        assert!(!browser.page(&format!("/asks/{}", asks[0].id)).await.contains(&one));
        for path in [&one, "/erase"] {
            browser.get(path).await.expect(403);
            browser.submit(path, &[("user", "u-2")]).await.expect(403);
        }
    }
    Browser::sign_in(&app, &app.member("other", "admin").await).await.submit(&one, &[]).await.expect(404);

    let admin = Browser::sign_in(&app, &app.root()).await;
    for path in [&one, "/erase?user=u-2"] {
        assert!(admin.page(path).await.contains("What stays"));
    }
    assert!(admin.page("/erase?user=U-2").await.contains("No ask has this user"));
    admin.submit("/erase", &[("user", " ")]).await.expect(400);
    assert_eq!(erased().await, 0);

    admin.submit(&one, &[]).await.expect(303);
    assert!(html(admin.submit("/erase", &[("user", "u-2")]).await.expect(200)).contains("erased 2 asks"));
    assert_eq!(linked(&admin.page("/history?q=ORD-1").await), [&asks[3].id]);
}

#[tokio::test]
async fn a_user_whose_id_has_a_space_is_not_taken_for_the_one_without_it() {
    let app = TestApp::start().await;
    let (agent, admin) = (app.agent("bot").await, Browser::sign_in(&app, &app.root()).await);
    let (spaced, plain) = (agent.ask(refund("ORD-1", " u-8")).await, agent.ask(refund("ORD-1", "u-8")).await);
    for (typed, meant) in [("%20u-8", " u-8"), ("u-8%20", "u-8")] {
        assert_mentions(&admin.page(&format!("/erase?user={typed}")).await, &[&format!("value=\"{meant}\"")]);
    }
    admin.submit("/erase", &[("user", " u-8")]).await.expect(200);
    assert!(
        agent.read(&spaced).await["erased_at"].is_string() && agent.read(&plain).await["erased_at"].is_null()
    );
}
