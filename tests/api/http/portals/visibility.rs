//! What an end user reads, and what is left of them after erasure.

use askd_testkit::*;

use super::{Shop, refund};
use crate::fixtures::{approve_always, approve_with, list_grants, token};

#[tokio::test]
async fn a_token_finds_only_the_asks_that_are_routed_to_its_user() {
    let Shop { app, agent, customer, ann, .. } = Shop::open().await;
    let mut live = customer.watch("").await;
    let start = live.view.clone();
    for (size, user) in
        [("small", "u-8"), ("small", "U-7"), ("audit", "u-7"), ("tiny", "u-7"), ("other", "u-7")]
    {
        let hidden = agent.ask(refund(size, user)).await;
        customer.get(&hidden.path("")).await.problem(404, "not_found");
        customer.deny(&hidden).await.problem(404, "not_found");
        ann.revoke(&hidden).await.ok();
    }
    let own = agent.ask(refund("small", "u-7")).await;
    live.expect_for("pending", &own.id).await;
    let replica = app.replica().await;
    customer.on(&replica).resume("", &start).await.expect_for("pending", &own.id).await;
    for query in ["", "binding.user=u-7", "agent=bot", "since=2020-01-01"] {
        assert_eq!(customer.list_ids(query).await, [own.id.as_str()]);
    }
    assert!(
        customer.list("binding.user=u-8").await.is_empty()
            && customer.list("decision=approve").await.is_empty()
    );
    for query in ["q=small", "answered_by=secret-ann"] {
        customer.get(&format!("/v1/asks?{query}")).await.problem(403, "forbidden");
    }
}

#[tokio::test]
async fn no_reply_or_frame_shows_an_end_user_the_metadata_the_rule_or_staffs_names_and_reasons() {
    let Shop { app: _app, agent, customer, ann, .. } = Shop::open().await;
    let (mut live, mut read) = (customer.watch("").await, Vec::new());
    let ask = agent.ask(refund("large", "u-7")).await;
    let edit =
        json!({"arguments": {"size": "large", "fee": 1}, "reason": "secret-a", "on_behalf_of": "secret-b"});
    ann.answer(&ask, approve_with(json!({"reason": "secret-c"}))).await.ok();
    ann.answer(&ask, approve_with(edit)).await.ok();
    read.push(json!(customer.watch("").await.view.pending));
    read.push(customer.approve(&ask).await.conflict("digest_mismatch"));
    ann.answer(&ask, json!({"decision": "deny", "reason": "secret-d"})).await.ok();
    read.push(customer.deny(&ask).await.conflict("already_decided"));
    read.extend([
        customer.read(&ask).await,
        json!(customer.list("").await),
        json!(customer.list("decision=deny").await),
    ]);
    for event in ["pending", "pending", "pending", "resolved"] {
        read.push(live.expect_for(event, &ask.id).await.data);
    }
    for text in read.iter().map(Value::to_string) {
        assert!(text.contains(&ask.id) && !text.contains("secret") && !text.contains("finance"), "{text}");
    }
    assert_eq!(customer.read(&ask).await["answer"]["by"], "staff");
    assert_mentions(
        &ann.read(&ask).await.to_string(),
        &["secret-score", "secret-rule", "secret-ann", "secret-d"],
    );
}

#[tokio::test]
async fn erasing_a_user_leaves_their_id_nowhere_and_the_chain_verifies() {
    let Shop { app, agent, portal, ann, .. } = Shop::open().await;
    let (id, customer) = ("zoe@example.com", token(&portal, "zoe@example.com").await);
    for size in ["small", "large"] {
        let ask = agent.ask(refund(size, id)).await;
        customer.answer(&ask, approve_with(json!({"reason": id}))).await.ok();
    }
    let granted = agent.ask(refund("other", id)).await;
    ann.answer(&granted, approve_always()).await.ok();
    // This one loses its text first, as retention would do.
    app.root().post(&granted.path("/erase"), "").await.ok();
    let terms = app.db.count("ask_terms").await;

    let erased = app.root().post("/v1/asks/erase", json!({"binding": {"user": id}})).await.ok();
    assert_eq!(erased["erased"], 2);
    assert!(!app.db.dump().await.contains(id));
    assert_eq!(app.db.count("ask_terms").await, terms - 5);
    assert!(
        customer.list("").await.is_empty()
            && list_grants(&ann, &format!("binding.user={id}")).await.is_empty()
    );
    assert_eq!(agent.read(&granted).await["digest"], granted["digest"]);
    Settings::for_client(&app.url(), ROOT_KEY).run(&["audit", "verify"]).await.success();
}

#[tokio::test]
async fn erasing_a_user_takes_their_pending_asks_off_the_streams_that_select_by_user() {
    let Shop { app, agent, customer, ann, .. } = Shop::open().await;
    agent.ask(refund("small", "u-7")).await;
    let mut streams = [customer.watch("").await, ann.watch("binding.user=u-7").await];
    let before = streams[0].view.clone();
    app.root().post("/v1/asks/erase", json!({"binding": {"user": "u-7"}})).await.ok();
    let replica = app.replica().await;
    for stream in streams.iter_mut().chain([&mut customer.on(&replica).resume("", &before).await]) {
        stream.until_ready().await;
        assert!(stream.view.pending.is_empty());
    }
}
