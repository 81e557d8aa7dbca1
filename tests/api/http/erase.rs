//! Erasing asks on request.

use askd_testkit::*;

use crate::fixtures::{Granted, approve_with, assert_has, call_in, states};

fn private(user: &str, word: &str) -> Value {
    call_in(word, user, "s-1")
        .plus(json!({"title": word, "detail": word, "metadata": {"note": word}, "editable": true}))
}

#[tokio::test]
async fn erasing_a_user_leaves_none_of_their_text_in_any_state_and_the_chain_verifies() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for state in STATES {
        agent.ask_in(state, &operator, private("u-7", "forgetme")).await;
    }
    let edited = agent.ask(private("u-7", "forgetme")).await;
    operator
        .answer(
            &edited,
            approve_with(json!({"arguments": {"command": "forgetme too"}, "reason": "forgetme"})),
        )
        .await
        .ok();
    let terms = json!({"scope": "always", "pattern": {"kind": "exact"}});
    let granted = Granted::new(&agent, &operator, private("u-7", "forgetme now"), terms).await;
    agent.consume(&granted.first).await.ok();
    agent.post(&granted.first.path("/outcome"), json!({"status": "failed", "note": "forgetme"})).await.ok();
    agent.ask_many(520, private("u-7", "forgetme")).await;
    let kept = agent.ask(private("u-8", "keepme")).await;
    assert_eq!(operator.list("q=forgetme&limit=1000").await.len(), 527);

    let erase = || app.root().post("/v1/asks/erase", json!({"binding": {"user": "u-7"}}));
    assert_eq!(erase().await.ok(), json!({"erased": 527, "revoked": 523, "grants_revoked": 1}));
    assert_eq!(erase().await.ok(), json!({"erased": 0, "revoked": 0, "grants_revoked": 0}));
    // The first block now has the words of no text, only those of names, bindings and answers.
    assert_eq!(app.db.count("search_blocks WHERE block = 0 AND cardinality(words) = 6").await, 1);
    assert!(!app.db.dump().await.contains("forgetme") && operator.list("q=forgetme").await.is_empty());
    assert_eq!(agent.read(&kept).await, kept.json);
    assert_eq!(
        app.events().await.iter().filter(|it| it["type"] == "ask.erased" && it["actor"] == "root").count(),
        527
    );
    Settings::for_client(&app.url(), ROOT_KEY).run(&["audit", "verify"]).await.success();
    app.root().post("/v1/asks/erase", json!({"binding": {}})).await.invalid("/binding");
}

#[tokio::test]
async fn erasing_one_ask_ends_it_and_the_grant_that_it_made_but_not_one_that_it_used() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let granted = Granted::new(&agent, &operator, private("u-7", "make"), json!({"scope": "always"})).await;
    let (used, other) = (agent.ask(private("u-7", "make")).await, agent.ask(private("u-7", "make")).await);
    let erased = app.root().post(&used.path("/erase"), "").await.ok();
    assert_has(
        &erased["ask"],
        json!({"state": "expired", "title": null, "metadata": {}, "binding": used["binding"]}),
    );
    assert_eq!(app.root().post(&used.path("/erase"), "").await.ok(), erased.plus(json!({"replayed": true})));
    agent.consume(&used).await.conflict("expired");
    assert_eq!(granted.read(&operator).await["state"], "active");
    app.root().post(&granted.first.path("/erase"), "").await.ok();
    assert_eq!(granted.read(&operator).await["state"], "revoked");
    assert_eq!(states(&agent, &[&other]).await, ["expired"]);
}
