//! An edit is routed anew, and starts the count again.

use super::*;

/// A payment needs two approvals, except for the payees that have a rule of their own.
async fn team() -> Team {
    let to = |name: &str, then: &str| json!({"name": name, "when": format!("action.arguments.to == '{name}'"), "then": then});
    let lawyers = to("lawyers", "ask").plus(json!({"groups": ["legal"]}));
    let others = payments(json!({"approvals": 2, "groups": ["finance"]}));
    Team::with(&[], json!([to("staff", "allow"), to("thief", "deny"), lawyers, others])).await
}

fn paying(to: &str) -> Value {
    json!({"action": pay(to)["action"]})
}

#[tokio::test]
async fn an_edit_starts_the_count_again_and_later_approvals_must_carry_its_digest() {
    let Team { app, agent, ann, bo, .. } = team().await;
    let ask = agent.ask(pay("a")).await;
    ann.approve(&ask).await.ok();
    let mut stream = ann.watch("").await;
    let bos_edit = || bo.answer(&ask, edit("b").plus(json!({"digest": ask["digest"]})));
    assert_eq!(counted(bos_edit()).await, "pending: bo");
    assert_eq!(replayed(bos_edit()).await, "pending: bo");

    let digest = digest_of(&paying("b").plus(json!({"binding": ask["binding"]})));
    let shown = stream.expect_for("pending", &ask.id).await.data;
    assert_eq!(shown["proposed"], json!({"arguments": {"to": "b"}, "digest": digest, "by": "bo"}));
    assert_eq!(shown["votes"][0]["digest"], digest);
    for unseen in [approve_with(json!({})), edit("a"), edit("c")] {
        for digest in [&Value::Null, &ask["digest"]] {
            let refused = ann.answer(&ask, unseen.plus(json!({"digest": digest}))).await;
            assert_eq!(refused.conflict("digest_mismatch"), shown);
        }
    }

    let agreeing = || ann.answer(&ask, approve_with(json!({"digest": digest})));
    assert_eq!(counted(agreeing()).await, "approved: bo ann");
    assert_eq!(replayed(agreeing()).await, "approved: bo ann");
    assert_eq!(replayed(bos_edit()).await, "approved: bo ann");
    let approved = agent.consume(&ask).await.conflict("action_edited");
    assert_eq!(
        (&approved["proposed"], &approved["answer"]["arguments"]),
        (&Value::Null, &json!({"to": "b"}))
    );
    let receipt = app.verify(&agent.consume_with(&ask, paying("b")).await.ok()["receipt"]).await;
    assert_eq!(
        (&receipt.claims["digest"], &receipt.claims["approved_by"]),
        (&json!(digest), &json!(["bo", "ann"]))
    );
}

#[tokio::test]
async fn going_back_to_the_original_is_an_edit_and_a_denial_needs_no_digest() {
    let Team { app: _app, agent, ann, bo, .. } = team().await;
    let ask = agent.ask(pay("a")).await;
    let proposed = ann.answer(&ask, edit("b")).await.ok()["ask"]["proposed"].clone();
    assert_eq!(
        counted(bo.answer(&ask, edit("a").plus(json!({"digest": proposed["digest"]})))).await,
        "pending: bo"
    );
    ann.answer(&ask, approve_with(json!({"digest": proposed["digest"]}))).await.conflict("digest_mismatch");
    assert_eq!(
        counted(ann.answer(&ask, approve_with(json!({"digest": ask["digest"]})))).await,
        "approved: bo ann"
    );
    assert_eq!(agent.consume(&ask).await.ok()["ask"]["answer"].get("arguments"), None);

    let ask = agent.ask(pay("a")).await;
    ann.answer(&ask, edit("b")).await.ok();
    let denied = bo.deny(&ask).await.ok()["ask"].clone();
    assert_eq!((denied["state"].text(), &denied["proposed"]), ("denied", &proposed));
    assert_eq!(denied["answer"].get("arguments"), None);
}

#[tokio::test]
async fn an_edit_goes_through_the_policy_again() {
    let Team { app: _app, agent, ann, bo, cy, .. } = team().await;
    let ask = agent.ask(pay("a")).await;
    let voted = ann.approve(&ask).await.ok();
    assert_eq!(bo.answer(&ask, edit("thief")).await.says("thief").conflict("denied_by_policy"), voted["ask"]);
    cy.answer(&ask, edit("staff")).await.problem(403, "forbidden");
    assert_eq!(counted(bo.answer(&ask, edit("staff"))).await, "approved: bo");
    let consumed = agent.consume_with(&ask, paying("staff")).await.ok();
    assert_eq!(
        (&consumed["ask"]["route"]["rule"], &consumed["ask"]["answer"]["via"]),
        (&json!("staff"), &json!("operator"))
    );

    // The editor is not eligible under the new route.
    let ask = agent.ask(pay("a")).await;
    assert_eq!(counted(ann.answer(&ask, edit("lawyers"))).await, "pending:");
    assert_eq!(replayed(ann.answer(&ask, edit("lawyers"))).await, "pending:");
    let seen = approve_with(json!({"digest": cy.read(&ask).await["proposed"]["digest"]}));
    bo.answer(&ask, &seen).await.problem(403, "forbidden");
    assert_eq!(counted(cy.answer(&ask, &seen)).await, "approved: cy");
    agent.consume_with(&ask, paying("lawyers")).await.ok();
}

#[tokio::test]
async fn the_retry_of_an_edit_that_replaced_a_proposal_and_was_approved_at_once_is_a_replay() {
    let Team { app: _app, agent, ann, bo, .. } = team().await;
    let ask = agent.ask(pay("a")).await;
    let seen = json!({"digest": ann.answer(&ask, edit("b")).await.ok()["ask"]["proposed"]["digest"]});
    let second_edit = edit("staff").plus(seen);
    assert_eq!(counted(bo.answer(&ask, &second_edit)).await, "approved: bo");
    assert_eq!(replayed(bo.answer(&ask, &second_edit)).await, "approved: bo");
    ann.answer(&ask, &second_edit).await.conflict("already_decided");
}

#[tokio::test]
async fn a_stream_that_resumes_across_edits_shows_the_ask_only_as_it_has_been() {
    let Team { app: _app, agent, ann, bo, .. } = team().await;
    let ask = agent.ask(pay("a")).await;
    let before = ann.watch("").await.view;
    let first = ann.answer(&ask, edit("b")).await.ok()["ask"].clone();
    let second_edit = edit("lawyers").plus(json!({"digest": first["proposed"]["digest"]}));
    let second = bo.answer(&ask, second_edit).await.ok()["ask"].clone();

    let mut resumed = ann.resume("", &before).await;
    let shown = resumed.expect_for("pending", &ask.id).await.data;
    assert!(shown == first || shown == second, "{shown}");
    assert_eq!(resumed.expect_for("pending", &ask.id).await.data, second);
}

#[tokio::test]
async fn a_vote_that_races_an_edit_never_counts_for_the_edit() {
    let Team { app, agent, ann, bo, .. } = team().await;
    let replica = app.replica().await;
    for _ in 0..20 {
        let ask = agent.ask(pay("a")).await;
        all([ann.approve(&ask), bo.on(&replica).answer(&ask, edit("b"))]).await;
        assert_eq!(state_and_voters(&agent.read(&ask).await), "pending: bo");
    }
}

#[tokio::test]
async fn large_edits_that_race_are_each_shown_under_their_own_digest() {
    let Team { app, agent, ann, bo, .. } = team().await;
    let replica = app.replica().await;
    for _ in 0..10 {
        let ask = agent.ask(pay("a")).await;
        let digest = |action: Value| digest_of(&json!({"action": action, "binding": ask["binding"]}));
        let edits = [(&ann, "b"), (&bo.on(&replica), "c")].map(|(editor, letter)| {
            let to = letter.repeat(10_000);
            editor.answer(&ask, edit(&to).plus(json!({"digest": digest(pay(&to)["action"].clone())})))
        });
        for reply in all(edits).await {
            let proposed = &reply.ok()["ask"]["proposed"];
            assert_eq!(
                proposed["digest"],
                digest(json!({"name": "pay", "arguments": proposed["arguments"]}))
            );
        }
    }
}

#[tokio::test]
async fn a_vote_that_an_edit_makes_void_is_kept_with_its_reason_and_what_it_was_for() {
    let Team { app: _app, agent, ann, bo, .. } = Team::needing(json!({"approvals": 2})).await;
    let ask = agent.ask(pay("a")).await;
    let vote = ann.answer(&ask, approve_with(json!({"reason": "I checked the invoice."}))).await.ok()["ask"]
        ["votes"][0]
        .take();
    assert_eq!(counted(bo.answer(&ask, edit("b"))).await, "pending: bo");
    assert_eq!(counted(ann.answer(&ask, edit("b"))).await, "approved: bo ann");
    assert_eq!(agent.read(&ask).await["void_votes"], json!([vote.plus(json!({"cause": "edited"}))]));
}
