//! What makes a vote, and when there are enough.

use super::*;

#[tokio::test]
async fn the_last_vote_approves_and_the_receipt_and_the_log_name_every_approver() {
    let Team { mut app, agent, ann, bo, cy } = Team::needing(json!({"approvals": 3})).await;
    let ask = agent.ask(pay("a")).await;
    let first = ann.answer(&ask, approve_with(json!({"reason": "a\0b", "on_behalf_of": "x"}))).await.ok();
    let at = &first["ask"]["votes"][0]["at"];
    let vote = json!({"by": "ann", "at": at, "digest": ask["digest"], "reason": "a\0b", "on_behalf_of": "x"});
    assert_eq!(first["ask"], ask.json.plus(json!({"votes": [vote]})));

    app.restart().await;
    assert_eq!(agent.read(&ask).await, first["ask"]);
    assert_eq!(counted(bo.approve(&ask)).await, "pending: ann bo");
    agent.consume(&ask).await.conflict("still_pending");
    assert_eq!(counted(cy.approve(&ask)).await, "approved: ann bo cy");

    let consumed = agent.consume(&ask).await.ok();
    assert_eq!(consumed["ask"], agent.read(&ask).await);
    assert_eq!(app.verify(&consumed["receipt"]).await.claims["approved_by"], json!(["ann", "bo", "cy"]));
    let history = ["ask.requested", "ask.voted", "ask.voted", "ask.approved", "ask.consumed"];
    assert_eq!(app.history(&ask.id).await, history);
    let events: Vec<_> = app.events().await.into_iter().filter(|event| event["ask_id"] == ask.id).collect();
    assert_eq!(
        events[1]["data"],
        json!({"actor_key": ann.key["id"], "approvals": 1, "needed": 3, "on_behalf_of": "x"})
    );
    assert_eq!(events[3]["data"]["approved_by"], json!(["ann", "bo", "cy"]));
}

#[tokio::test]
async fn two_keys_or_two_claims_of_one_principal_are_one_vote() {
    let Team { app, agent, ann, bo, .. } = Team::needing(json!({"approvals": 2})).await;
    let (ask, second_key) = (agent.ask(pay("a")).await, person(&app, "ann", "finance").await);
    let claiming = |name: &str| ann.answer(&ask, approve_with(json!({"on_behalf_of": name})));
    assert_eq!(counted(claiming("x")).await, "pending: ann");
    assert_eq!(replayed(claiming("y")).await, "pending: ann");
    assert_eq!(replayed(second_key.approve(&ask)).await, "pending: ann");

    assert_eq!(counted(bo.approve(&ask)).await, "approved: ann bo");
    assert_eq!(replayed(claiming("x")).await, "approved: ann bo");
    assert_eq!(replayed(bo.approve(&ask)).await, "approved: ann bo");
    ann.deny(&ask).await.conflict("already_decided");
    assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.voted", "ask.approved"]);
}

#[tokio::test]
async fn one_denial_ends_it_even_from_an_earlier_voter() {
    let Team { app: _app, agent, ann, bo, .. } = Team::needing(json!({"approvals": 3})).await;
    for denier in [&ann, &bo] {
        let ask = agent.ask(pay("a")).await;
        ann.approve(&ask).await.ok();
        assert_eq!(counted(denier.deny(&ask)).await, "denied: ann");
        ann.approve(&ask).await.conflict("already_decided");
        agent.consume(&ask).await.conflict("denied");
    }
}

#[tokio::test]
async fn voters_who_race_on_two_replicas_are_each_counted_once() {
    let Team { app, agent, ann, bo, cy } = Team::needing(json!({"approvals": 2})).await;
    let replica = app.replica().await;
    let voters = [ann.clone(), ann.on(&replica), bo.on(&replica), bo, cy];
    for round in 0..20 {
        let ask = agent.ask(pay("a")).await;
        let waiting = agent.post(&ask.path("/consume?wait=30"), ask.claim()).spawn();
        let replies = all((0..5).map(|turn| voters[(round + turn) % 5].approve(&ask))).await;
        assert_eq!(replies.iter().filter(|reply| reply.json["replayed"] == false).count(), 2);

        let claims = app.verify(&waiting.await.unwrap().ok()["receipt"]).await.claims;
        let [first, second] = claims["approved_by"].list() else { panic!("{claims}") };
        assert_ne!(first, second);
        assert_eq!(
            app.history(&ask.id).await,
            ["ask.requested", "ask.voted", "ask.approved", "ask.consumed"]
        );
    }
}

#[tokio::test]
async fn each_vote_is_a_pending_frame_on_every_replica_and_on_resume() {
    let Team { app, agent, ann, bo, cy } = Team::needing(json!({"approvals": 3})).await;
    let replica = app.replica().await;
    let mut streams = [cy.watch("").await, agent.on(&replica).watch("binding.user=eve").await];
    let before = cy.watch("").await.view;
    let ask = agent.ask(pay("a")).await;
    ann.approve(&ask).await.ok();
    bo.on(&replica).approve(&ask).await.ok();

    let mut resumed = cy.on(&replica).resume("", &before).await;
    for stream in streams.iter_mut().chain([&mut resumed]) {
        for expected in ["pending:", "pending: ann", "pending: ann bo"] {
            assert_eq!(state_and_voters(&stream.expect_for("pending", &ask.id).await.data), expected);
        }
        assert_eq!(stream.view.pending, cy.pending("").await);
    }
    cy.approve(&ask).await.ok();
    for stream in [&mut cy.resume("", &before).await].into_iter().chain(&mut streams) {
        stream.expect_for("resolved", &ask.id).await;
    }
}

#[tokio::test]
async fn votes_on_a_question_or_a_plan_count_only_for_the_same_choice() {
    let Team { app: _app, agent, ann, bo, .. } = Team::needing(json!({"approvals": 2})).await;
    let of_kind =
        |kind: &str, arguments| json!({"kind": kind, "action": {"name": "pay", "arguments": arguments}});
    let options = json!([{"label": "a"}, {"label": "b"}]);
    let question = json!({"header": "h", "question": "?", "options": options, "multi_select": true});
    let ask = agent.ask(of_kind("question", json!({"questions": [question]}))).await;
    let choosing = |labels: &[&str]| approve_with(json!({"answers": [{"header": "h", "selected": labels}]}));
    assert_eq!(counted(ann.answer(&ask, choosing(&["a"]))).await, "pending: ann");
    assert_eq!(counted(bo.answer(&ask, choosing(&["a", "b"]))).await, "pending: bo");
    assert_eq!(ann.read(&ask).await["votes"][0]["answers"], choosing(&["a", "b"])["answers"]);
    assert_eq!(counted(ann.answer(&ask, choosing(&["b", "a"]))).await, "approved: bo ann");

    let ask = agent.ask(of_kind("plan", json!({"plan": "Pay.", "modes": ["auto", "step"]}))).await;
    let in_mode = |mode: &str| approve_with(json!({"mode": mode}));
    assert_eq!(counted(ann.answer(&ask, in_mode("step"))).await, "pending: ann");
    assert_eq!(counted(bo.answer(&ask, in_mode("auto"))).await, "pending: bo");
    assert_eq!(counted(bo.answer(&ask, in_mode("step"))).await, "pending: bo");
    assert_eq!(counted(ann.answer(&ask, in_mode("step"))).await, "approved: bo ann");
    assert_eq!(agent.read(&ask).await["answer"]["mode"], "step");
}
