//! Applying a policy, and reading its versions.

use super::*;

#[tokio::test]
async fn each_change_is_a_version_that_is_logged_and_stays_readable() {
    let app = TestApp::start().await;
    let root = app.root();
    let none = json!({"version": 0, "digest": null, "created_at": null, "created_by": null, "rules": []});
    assert_eq!(root.get("/v1/policy").await.ok(), none);

    let first = put(&root, &refund_rules()).await.ok();
    assert_eq!((&first["version"], &first["replayed"]), (&json!(1), &json!(false)));
    assert_eq!((&first["rules"], &first["created_by"]), (&json!(refund_rules()), &json!("root")));
    assert_eq!(put(&root, &refund_rules()).await.ok(), first.plus(json!({"replayed": true})));
    assert_eq!(put(&root, &[]).await.ok()["version"], 2);

    assert_eq!(root.get("/v1/policy").await.ok()["rules"], json!([]));
    assert_eq!(root.get("/v1/policy?version=1").await.ok().plus(json!({"replayed": false})), first);
    root.get("/v1/policy?version=3").await.problem(404, "not_found");
    root.get("/v1/policy?version=x").await.invalid("/version");
    assert_eq!(app.member("other", "admin").await.get("/v1/policy").await.ok(), none);

    let logged: Vec<_> = app.events().await.into_iter().filter(|it| it["type"] == "policy.applied").collect();
    assert_eq!(logged.len(), 2);
    assert_eq!((&logged[0]["digest"], &logged[0]["actor"]), (&first["digest"], &json!("root")));
    assert_eq!(crate::fixtures::details(&logged[0]), json!({"version": 1, "rules": 3}));
    assert!(app.db.refuses("UPDATE policies SET rules = '[]'").await.contains("cannot be changed"));
}

#[tokio::test]
async fn a_flawed_policy_is_refused_by_rule_and_place_and_changes_nothing() {
    let app = TestApp::start().await;
    let (root, good) = (app.root(), rule("good", "true", "ask"));
    put(&root, std::slice::from_ref(&good)).await.ok();
    let bad = |fields: Value| rule("bad", "true", "ask").plus(fields);
    for (rule, field, words) in [
        (bad(json!({"when": "true &&\n  title == 'x'"})), "when", "\"bad\", at line 2, column 3"),
        (bad(json!({"when": "[".repeat(4000)})), "when", "nest more than"),
        (bad(json!({"when": "a".repeat(4097)})), "when", "limit of 4096"),
        (bad(json!({"name": "good"})), "name", "earlier rule"),
        (bad(json!({"approvals": 0})), "approvals", "In rule \"bad\""),
        (bad(json!({"then": "allow", "groups": ["ops"]})), "groups", "only be given"),
    ] {
        put(&root, &[good.clone(), rule]).await.invalid(&format!("/rules/1/{field}")).says(words);
    }
    put(&root, &[bad(json!({"group": "ops"}))]).await.problem(400, "unknown_field").pointer("/rules/0/group");
    put(&root, &vec![good; 501]).await.invalid("/rules");
    root.call("PUT", "/v1/policy").await.invalid("/rules");
    assert_eq!(root.get("/v1/policy").await.ok()["version"], 1);
}

#[tokio::test]
async fn once_a_policy_is_applied_no_replica_routes_by_an_older_one() {
    let app = TestApp::start().await;
    let other = app.replica().await;
    let agent = app.agent("bot").await;
    assert_eq!(agent.on(&other).ask(shell("ls")).await["route"], Value::Null);
    for (version, (then, state)) in (1..).zip([("allow", "approved"), ("deny", "denied"), ("ask", "pending")])
    {
        put(&app.root(), &[rule("all", "true", then)]).await.ok();
        for agent in [agent.on(&other), agent.clone()] {
            for ask in agent.ask_many(10, shell("ls")).await {
                assert_eq!(
                    (&ask["route"]["policy_version"], &ask["state"]),
                    (&json!(version), &json!(state))
                );
            }
        }
    }
}

#[tokio::test]
async fn a_replica_does_not_take_lost_rules_for_others_with_their_number() {
    let app = TestApp::start().await;
    let other = app.replica().await;
    let agent = app.agent("bot").await.on(&other);
    put(&app.root(), &[rule("lost", "true", "allow")]).await.ok();
    assert_eq!(agent.ask(shell("ls")).await["state"], "approved");

    let lose = "ALTER TABLE policies DISABLE TRIGGER USER; DELETE FROM policies;
        UPDATE workspaces SET policy_version = DEFAULT, policy_digest = DEFAULT";
    app.db.execute(lose).await;
    assert_eq!(put(&app.root(), &[rule("kept", "true", "deny")]).await.ok()["version"], 1);
    let ask = agent.ask(shell("ls")).await;
    assert_eq!((&ask["state"], &ask["route"]["rule"]), (&json!("denied"), &json!("kept")));
}

#[tokio::test]
async fn while_policies_change_each_ask_has_the_one_before_it_in_the_log() {
    let app = TestApp::start().await;
    let other = app.replica().await;
    let agent = app.agent("bot").await;
    let apply = async |admin: Client, name: &str| {
        for round in 0..2 {
            put(&admin, &[rule(&format!("{name}{round}"), "true", "ask")]).await.ok();
        }
    };
    let ask = async |agent: Client| {
        for _ in 0..5 {
            agent.ask_many(4, shell("ls")).await;
        }
    };
    let root = app.root();
    tokio::join!(
        apply(root.on(&other), "a"),
        apply(root.clone(), "b"),
        ask(agent.on(&other)),
        ask(agent.clone())
    );

    let mut version = 0;
    for event in app.events().await {
        if event["type"] == "policy.applied" {
            version += 1;
            assert_eq!(event["data"]["version"], version);
        } else if event["type"] == "ask.requested" {
            assert_eq!(event["data"]["policy_version"].as_i64().unwrap_or(0), version);
        }
    }
    assert_eq!(version, 4);
}
