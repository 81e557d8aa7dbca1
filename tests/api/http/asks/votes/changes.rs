//! What a change of someone's role, groups or names does to their votes, and which asks are theirs.

use super::*;
use crate::fixtures::{Granted, call, states};

#[tokio::test]
async fn leaving_a_group_drops_the_votes_and_approvals_that_needed_it_and_no_others() {
    let two = json!({"name": "two", "when": "action.name == 'two'", "then": "ask", "approvals": 2});
    let Team { app, agent, ann, bo, .. } =
        Team::with(&[], json!([payments(json!({"approvals": 2, "groups": ["finance"]})), two])).await;
    let (voted, approved) = (agent.ask(pay("a")).await, agent.ask(pay("b")).await);
    let (open, granted) = (
        agent.ask(json!({"action": {"name": "two"}})).await,
        Granted::new(&agent, &ann, call("ls"), json!({"scope": "always"})).await,
    );
    for answer in [ann.approve(&voted), ann.approve(&approved), bo.approve(&approved), ann.approve(&open)] {
        answer.await.ok();
    }
    let moved = change(&app, "ann", json!({"groups": ["legal"]})).await.ok();
    assert_eq!([&moved["revoked"], &moved["grants_revoked"]], [1, 0]);
    assert_eq!(agent.read(&voted).await["void_votes"][0]["cause"], "access_lost");
    assert_eq!(counted(bo.approve(&voted)).await, "pending: bo");
    ann.approve(&voted).await.problem(403, "forbidden");
    agent.consume(&approved).await.conflict("expired");
    assert_eq!(state_and_voters(&agent.read(&open).await), "pending: ann");
    assert_eq!(granted.read(&bo).await["state"], "active");

    change(&app, "ann", json!({"role": "auditor"})).await.ok();
    assert_eq!(state_and_voters(&agent.read(&open).await), "pending:");
    assert_eq!(granted.read(&bo).await["state"], "revoked");
    assert_eq!(states(&agent, &[&granted.first]).await, ["expired"]);
}

#[tokio::test]
async fn a_vote_that_was_let_in_before_a_change_is_judged_by_the_rights_after_it() {
    let Team { app, agent, ann, .. } = Team::needing(json!({"groups": ["finance"]})).await;
    let ask = agent.ask(pay("a")).await;
    ann.read(&ask).await;
    let changing = app
        .db
        .hold(
            "SELECT FROM workspaces FOR UPDATE;
    UPDATE principals SET groups = '{}', version = 1 WHERE name = 'ann'",
        )
        .await;
    let vote = ann.approve(&ask).spawn();
    eventually("the vote waits", async || app.db.connections("wait_event_type = 'Lock'").await > 0).await;
    changing.release().await;
    vote.await.unwrap().problem(403, "forbidden");
}

#[tokio::test]
async fn the_requester_is_excluded_under_an_alias_or_their_address_too() {
    let Team { app, agent, ann, bo, .. } =
        Team::needing(json!({"approvals": 2, "exclude_requester": true})).await;
    let for_user = async |user: &str| agent.ask(pay("a").plus(json!({"binding": {"user": user}}))).await;
    let (by_login, by_address) = (for_user("Ann-Dev").await, for_user("ANN@example.com").await);
    assert_eq!(counted(ann.approve(&by_login)).await, "pending: ann");
    change(&app, "ann", json!({"aliases": ["ann-dev"], "email": " ann@example.com "})).await.ok();
    for ask in [by_login, by_address] {
        ann.approve(&ask).await.problem(403, "forbidden").says("made for you");
        assert_eq!(counted(bo.approve(&ask)).await, "pending: bo");
    }
    let (later, earlier) = (person(&app, "ANN", "finance").await, person(&app, "Cy", "legal").await);
    change(&app, "cy", json!({"aliases": ["cy-dev"]})).await.ok();
    later.approve(&for_user("ann-dev").await).await.problem(403, "forbidden");
    earlier.approve(&for_user("cy-dev").await).await.problem(403, "forbidden");
    change(&app, "bo", json!({"aliases": ["ANN-DEV"]})).await.problem(409, "conflict").says("ann");
}

#[tokio::test]
async fn mine_lists_only_the_pending_asks_to_which_the_caller_can_add_a_vote() {
    let rest = json!({"name": "rest", "when": "true", "then": "ask", "groups": ["legal"]});
    let needs = json!({"approvals": 2, "groups": ["finance"], "exclude_requester": true});
    let Team { app, agent, ann, bo, cy } = Team::with(&[], json!([payments(needs), rest])).await;
    agent.ask_many(450, shell("ls")).await;
    let (refund, own) =
        (agent.ask(pay("a")).await, agent.ask(pay("b").plus(json!({"binding": {"user": "ann"}}))).await);
    assert_eq!(ann.get("/v1/asks?mine=true&limit=1").await.ok()["items"][0]["id"], refund.id);
    assert_eq!(ann.list_ids("mine=true").await, [&*refund.id]);
    ann.approve(&refund).await.ok();
    assert_eq!(bo.list_ids("mine=true&order=newest&limit=1").await, [&*own.id, &refund.id]);
    assert_eq!(cy.list("mine=true&state=pending").await.len(), 450);
    for nobody in [&ann, &agent, &app.root(), &app.member("default", "auditor").await] {
        assert!(nobody.list("mine=true").await.is_empty());
    }
    ann.get("/v1/asks?mine=yes").await.invalid("/mine");
}

#[tokio::test]
async fn applying_or_testing_a_policy_names_the_groups_in_which_nobody_can_answer() {
    let Team { app, cy, .. } = Team::needing(json!({})).await;
    app.key(json!({"name": "reader", "role": "auditor", "groups": ["oncall"]})).await;
    app.root().revoke_key(&cy).await.ok();
    let rules = json!([payments(
        json!({"groups": ["finance", "finanse", "legal"], "escalate": {"after": "1m", "groups": ["oncall"]}})
    )]);
    let tested = app.root().post("/v1/policy/test", json!({"rules": rules})).await.ok();
    for reply in [tested, set_policy(&app, rules).await] {
        assert_eq!(reply["empty_groups"], json!(["finanse", "legal", "oncall"]));
    }
}
