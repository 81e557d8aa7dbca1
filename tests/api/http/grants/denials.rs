//! An action that comes back after it was denied.

use askd_testkit::*;

use crate::fixtures::*;

#[tokio::test]
async fn a_repeated_ask_shows_the_denial_which_can_then_stand_for_the_session() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let first = agent.ask(call("rm -r a")).await;
    operator.answer(&first, json!({"decision": "deny", "reason": "Keep it."})).await.ok();
    let second = agent.ask(call("rm -r a")).await;
    assert_has(
        &operator.read(&second).await["denied_before"],
        json!({"ask_id": first.id, "by": "ops", "reason": "Keep it."}),
    );
    assert_eq!(agent.ask(call("rm -r b")).await.json.get("denied_before"), None);

    let denial = json!({"decision": "deny", "reason": "Still no.", "for_session": true});
    let id = operator.answer(&second, &denial).await.ok()["ask"]["answer"]["grant_id"].text().to_owned();
    assert_eq!(operator.answer(&second, &denial).await.ok()["replayed"], true);
    let third = agent.ask(call("rm -r a")).await;
    let reason = "This was denied for the rest of the session. Still no.";
    assert_has(
        &third["answer"],
        json!({"decision": "deny", "by": "ops", "via": "grant", "grant_id": id, "reason": reason}),
    );

    // It wins over a grant and over a rule, but only in its own session.
    Granted::new(&agent, &operator, call_in("rm -r a", "u-7", "s-2"), json!({"scope": "always"})).await;
    assert_eq!(agent.ask(call_in("rm -r a", "u-7", "s-3")).await["state"], "approved");
    assert_eq!(agent.ask(call("rm -r a")).await["state"], "denied");
    let allow_all = json!({"rules": [{"name": "all", "when": "true", "then": "allow"}]});
    app.root().call("PUT", "/v1/policy").body(allow_all.to_string()).await.ok();
    assert_eq!(agent.ask(call("rm -r a")).await["state"], "denied");

    assert_has(
        &operator.delete(&format!("/v1/grants/{id}")).await.ok()["grant"],
        json!({"decision": "deny", "uses": 3}),
    );
    assert_eq!(agent.ask(call("rm -r a")).await["state"], "approved");
}

#[tokio::test]
async fn only_the_denial_of_an_ask_with_a_session_can_stand() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for (request, decision) in [(shell("ls"), "deny"), (call("ls"), "approve")] {
        let ask = agent.ask(request).await;
        operator
            .answer(&ask, json!({"decision": decision, "for_session": true}))
            .await
            .invalid("/for_session");
        assert_eq!(agent.read(&ask).await["state"], "pending");
    }
}

#[tokio::test]
async fn a_standing_denial_holds_however_the_command_is_spelled() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let reads = json!({"rules": [{"name": "reads", "when": "part.effect == 'read'", "then": "allow"}]});
    app.root().call("PUT", "/v1/policy").body(reads.to_string()).await.ok();
    let ask = agent.ask(call("git push")).await;
    operator.answer(&ask, json!({"decision": "deny", "for_session": true})).await.ok();
    for (command, state) in [
        ("git  'push' ", "denied"),
        ("ls && git push 2>&1 | tail", "denied"),
        ("git push origin fix", "pending"),
    ] {
        assert_eq!(agent.ask(call(command)).await["state"], state, "{command}");
    }
}
