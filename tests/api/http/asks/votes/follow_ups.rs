//! Reminders and escalations.

use super::*;

fn escalating(after: &str) -> Value {
    json!({"groups": ["finance"], "escalate": {"after": after, "groups": ["legal"]}})
}

async fn until_escalated(reader: &Client, ask: &Ask) -> Value {
    wait_for("it escalates", async || Some(reader.read(ask).await).filter(|now| now["escalated"] == true))
        .await
}

#[tokio::test]
async fn an_escalation_widens_who_may_answer_and_approves_nothing() {
    let Team { app, agent, ann, cy, .. } =
        Team::needing(escalating("2s").plus(json!({"approvals": 2}))).await;
    let mut stream = cy.watch("").await;
    let ask = agent.ask(pay("a")).await;
    cy.approve(&ask).await.problem(403, "forbidden");
    let now = until_escalated(&agent, &ask).await;
    assert_eq!((now["state"].text(), &now["route"]["groups"]), ("pending", &json!(["finance", "legal"])));
    stream.expect_for("pending", &ask.id).await;
    assert_eq!(stream.expect_for("pending", &ask.id).await.data, now);
    assert_eq!(app.events().await.pop().unwrap()["data"], json!({"groups": ["legal"]}));
    assert_eq!(cy.list_ids("mine=true").await, [&*ask.id]);
    assert_eq!(counted(cy.approve(&ask)).await, "pending: cy");
    assert_eq!(counted(ann.approve(&ask)).await, "approved: cy ann");
    agent.consume(&ask).await.ok();
}

#[tokio::test]
async fn each_fires_once_after_a_crash_with_several_replicas_and_never_for_an_ask_that_has_ended() {
    let Team { mut app, agent, ann, .. } =
        Team::needing(escalating("4s").plus(json!({"remind_after": "3s"}))).await;
    let answered = agent.ask_in("approved", &ann, pay("a")).await;
    let (brief, asks) =
        (agent.ask(pay("a").plus(json!({"ttl_seconds": 1}))).await, agent.ask_many(20, pay("b")).await);
    app.restart().await;
    let _others = [app.replica().await, app.replica().await];
    for ask in &asks {
        until_escalated(&agent, ask).await;
    }
    app.restart().await;
    sleep(Duration::from_secs(1)).await;
    for ask in &asks {
        assert_eq!(app.history(&ask.id).await, ["ask.requested", "ask.reminded", "ask.escalated"]);
    }
    assert_eq!(app.history(&answered.id).await, ["ask.requested", "ask.approved"]);
    assert_eq!(app.history(&brief.id).await, ["ask.requested", "ask.expired"]);
}

#[tokio::test]
async fn an_escalation_does_not_carry_over_to_the_rule_of_an_edit() {
    let large = json!({"name": "large", "when": "action.arguments.to == 'large'", "then": "ask"})
        .plus(escalating("1h"));
    let Team { app: _app, agent, cy, .. } = Team::with(&[], json!([large, payments(escalating("1s"))])).await;
    let (same, other) = (agent.ask(pay("a")).await, agent.ask(pay("a")).await);
    until_escalated(&agent, &other).await;
    assert_eq!(counted(cy.answer(&same, edit("b"))).await, "approved: cy");
    assert_eq!(counted(cy.answer(&other, edit("large"))).await, "pending:");
    assert_eq!(agent.read(&other).await["route"]["groups"], json!(["finance"]));
}

#[tokio::test]
async fn one_rules_escalation_does_not_widen_another_rule_that_matches_the_same_command() {
    let rule = |name: &str, more| {
        json!({"name": name, "when": format!("part.program == '{name}'"), "then": "ask"}).plus(more)
    };
    let rules = json!([rule("pay", escalating("1s")), rule("wire", json!({"groups": ["finance"]}))]);
    let Team { app: _app, agent, cy, .. } = Team::with(&[], rules).await;
    let (both, one) = (agent.ask(shell("pay && wire")).await, agent.ask(shell("pay")).await);
    until_escalated(&agent, &one).await;
    cy.approve(&both).await.problem(403, "forbidden");
}

#[tokio::test]
async fn a_rule_with_a_bad_time_group_or_channel_is_refused() {
    let app = TestApp::start().await;
    for (fields, pointer) in [
        (json!({"remind_after": "10"}), "remind_after"),
        (json!({"remind_after": "10m", "then": "allow"}), "remind_after"),
        (json!({"escalate": {"after": "0s", "groups": ["a"]}}), "escalate/after"),
        (json!({"escalate": {"after": "1m", "groups": []}}), "escalate/groups"),
        (json!({"slack_channel": "#finance"}), "slack_channel"),
    ] {
        app.root()
            .post("/v1/policy/test", json!({"rules": [payments(fields)]}))
            .await
            .invalid(&format!("/rules/0/{pointer}"));
    }
    let typed =
        set_policy(&app, json!([payments(json!({"remind_after": " 10M ", "slack_channel": " C01 "}))])).await;
    assert_eq!([&typed["rules"][0]["remind_after"], &typed["rules"][0]["slack_channel"]], ["10m", "C01"]);
}

#[tokio::test]
async fn an_edit_keeps_an_escalation_only_if_the_new_route_has_the_same_one() {
    let rule = |name: &str, more| {
        json!({"name": name, "when": format!("part.program == '{name}'"), "then": "ask"}).plus(more)
    };
    let first = rule("curl", escalating("1s").plus(json!({"approvals": 2, "groups": null})));
    let mut rules = vec![first, rule("psql", escalating("1h")), rule("pay", escalating("1s"))];
    let Team { app, agent, cy, .. } = Team::with(&[], json!(rules)).await;
    let editable = async |command| agent.ask(shell(command).plus(json!({"editable": true}))).await;
    let (widened, same) = (editable("curl a").await, editable("pay a").await);
    until_escalated(&agent, &same).await;
    rules.push(rule("other", json!({})));
    set_policy(&app, json!(rules)).await;
    let run = |command: &str| approve_with(json!({"arguments": {"command": command}}));
    assert_eq!(counted(cy.answer(&same, run("pay b"))).await, "approved: cy");
    assert_eq!(counted(cy.answer(&widened, run("curl a; psql"))).await, "pending:");
    assert_eq!(agent.read(&widened).await["route"]["groups"], json!(["finance"]));
}
