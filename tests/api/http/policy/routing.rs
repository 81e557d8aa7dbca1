//! Where requests and edits go.

use super::*;

#[tokio::test]
async fn the_first_rule_that_matches_decides_and_is_recorded() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    put(&app.root(), &refund_rules()).await.ok();
    for (amount, state, rule) in [
        ("100", "approved", json!("small")),
        ("1e2", "approved", json!("small")),
        ("100.01", "pending", Value::Null),
        ("501", "pending", json!("large")),
        ("9007199254740993", "denied", json!("huge")),
    ] {
        let ask = agent.ask(refund(amount)).await;
        assert_eq!((&ask["state"], &ask["route"]["rule"]), (&json!(state), &rule), "{amount}");
    }
    let allowed = agent.ask(refund("5")).await;
    assert_eq!(allowed["answer"]["via"], "policy");
    agent.consume(&allowed).await.ok();
    let plain = agent.ask(refund("200")).await;
    assert_eq!(operator.approve(&plain).await.ok()["ask"]["state"], "approved");

    let abroad = app.member("other", "agent").await.ask(refund("5")).await;
    assert_eq!((&abroad["state"], &abroad["route"]), (&json!("pending"), &Value::Null));
}

#[tokio::test]
async fn a_rule_that_fails_stops_the_search_and_says_why() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    put(&app.root(), &[&refund_rules()[..], &[rule("rest", "true", "allow")]].concat()).await.ok();
    for (request, why) in [
        (refund("100.00000000000000001"), "cannot compare exactly"),
        (refund("123456789012345678901234567890"), "cannot compare exactly"),
        (refund("\"12345\""), "a string and an int"),
        (shell("ls").to_string(), "\"amount\""),
    ] {
        let ask = agent.ask(request).await;
        let route = &ask["route"];
        assert_eq!(
            (&ask["state"], &route["rule"], &route["approvals"]),
            (&json!("pending"), &json!("small"), &json!(2))
        );
        assert!(route["error"].text().contains(why) && !route["error"].text().contains("12345"), "{route}");
    }
    let untouched = refund("5, \"order\": 123456789012345678901234567890");
    assert_eq!(agent.ask(untouched).await["state"], "approved");
}

#[tokio::test]
async fn large_arguments_are_routed_up_to_the_limit_of_work() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let when = "action.arguments.list.all(a, action.arguments.list.all(b, a == b))";
    put(&app.root(), &[rule("square", when, "allow")]).await.ok();
    let request = |count: usize| json!({"action": {"name": "t", "arguments": {"list": vec![0; count]}}});
    assert_eq!(agent.ask(request(100)).await["state"], "approved");
    let ask = agent.ask(request(20_000)).await;
    assert_eq!(ask["state"], "pending");
    assert!(ask["route"]["error"].text().contains("limit of work"));
}

#[tokio::test]
async fn a_plan_can_be_denied_by_rule_but_never_allowed() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    put(
        &app.root(),
        &[rule("all", "true", "allow"), rule("drops", "action.arguments.plan == 'Drop'", "deny")],
    )
    .await
    .ok();
    let plan =
        |text: &str| json!({"kind": "plan", "action": {"name": "review", "arguments": {"plan": text}}});
    assert_eq!(agent.ask(plan("Add")).await["state"], "pending");
    assert_eq!(agent.ask(plan("Drop")).await["state"], "denied");
}

#[tokio::test]
async fn a_later_policy_does_not_reach_back_but_routes_an_edit() {
    let app = TestApp::start().await;
    let other = app.replica().await;
    let (agent, operator) = app.pair().await;
    let request = refund("2000");
    let ask = agent.ask(&request).await;
    put(&app.root(), &refund_rules()).await.ok();
    assert_eq!(agent.post("/v1/asks", &request).await.ok(), ask.json);

    let edit = |amount: u32| json!({"decision": "approve", "arguments": {"amount": amount}});
    assert_eq!(operator.on(&other).answer(&ask, edit(1500)).await.conflict("denied_by_policy"), ask.json);
    let edited = &operator.answer(&ask, edit(600)).await.ok()["ask"];
    assert_eq!((&edited["state"], &edited["route"]["rule"]), (&json!("pending"), &json!("large")));
}

#[tokio::test]
async fn no_rule_or_grant_approves_a_request_that_needs_a_person() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let careful = |command| shell(command).plus(json!({"needs_person": true}));
    let waiting = agent.ask(careful("ls")).await;
    let always = json!({"decision": "approve", "grant": {"scope": "always"}});
    operator.answer(&waiting, &always).await.invalid("/grant");
    let plain = agent.ask(shell("ls").plus(json!({"coalesce": true}))).await;
    operator.answer(&plain, &always).await.ok();
    assert_eq!(agent.read(&waiting).await["state"], "pending");
    assert_eq!(agent.ask(careful("ls")).await["state"], "pending");

    put(&app.root(), &[rule("rm", "part.program == 'rm'", "deny"), rule("all", "true", "allow")]).await.ok();
    let ask = agent.ask(careful("pwd")).await;
    assert_eq!((&ask["state"], &agent.read(&ask).await["needs_person"]), (&json!("pending"), &json!(true)));
    assert_eq!(agent.ask(careful("ls; rm a")).await["answer"]["reason"], "The rule \"rm\" denies `rm a`.");
}
