//! Who may vote.

use super::*;

#[tokio::test]
async fn a_principal_keeps_the_groups_of_its_first_key() {
    let app = TestApp::start().await;
    let key = |groups: Value| {
        app.root().post("/v1/keys", json!({"name": "ann", "role": "operator", "groups": groups}))
    };
    assert_eq!(key(json!(["b", "a", "b"])).await.created()["groups"], json!(["a", "b"]));
    key(json!(["a", "b"])).await.created();
    for other in [json!(["a"]), json!(null)] {
        key(other).await.problem(409, "conflict").pointer("/groups");
    }
    key(json!("a")).await.invalid("/groups");
    key(json!(vec!["a"; 33])).await.invalid("/groups");
    for bad in [json!(""), json!(" a"), json!("a\nb"), json!("a\0"), json!(7)] {
        key(json!([bad])).await.invalid("/groups/0");
    }
    app.root().post("/v1/keys", json!({"name": "policy:reads", "role": "operator"})).await.invalid("/name");

    let listed = app.root().pages("/v1/keys").await.concat();
    let groups = Value::from_iter(listed.iter().map(|key| key["groups"].clone()));
    assert_eq!(groups, json!([[], ["a", "b"], ["a", "b"]]));
    assert_eq!(app.events().await[1]["data"]["groups"], json!(["a", "b"]));
}

#[tokio::test]
async fn outsiders_and_the_requester_can_neither_approve_nor_deny_nor_edit_but_can_revoke() {
    let needs = json!({"groups": ["finance", "board"], "exclude_requester": true});
    let Team { app, agent, ann, cy, .. } = Team::needing(needs).await;
    let (ask, eve) = (agent.ask(pay("a")).await, person(&app, "eve", "finance").await);
    for (barred, why) in [(&cy, "finance"), (&app.root(), "finance"), (&eve, "binding.user")] {
        for answer in [approve_with(json!({"on_behalf_of": "ann"})), json!({"decision": "deny"}), edit("b")] {
            barred.answer(&ask, answer).await.problem(403, "forbidden").says(why);
        }
    }
    assert_eq!(agent.read(&ask).await, ask.json);
    assert_eq!(counted(ann.approve(&ask)).await, "approved: ann");
    assert_eq!(cy.revoke(&agent.ask(pay("a")).await).await.ok()["ask"]["cause"], "revoked");
}

#[tokio::test]
async fn an_ask_that_names_no_requester_to_exclude_is_denied() {
    let Team { app: _app, agent, .. } = Team::needing(json!({"exclude_requester": true})).await;
    for binding in [json!({}), json!({"user": ""})] {
        let ask = agent.ask(pay("a").plus(json!({"binding": binding}))).await;
        assert_eq!((ask["state"].text(), ask["answer"]["via"].text()), ("denied", "policy"));
        assert!(ask["answer"]["reason"].text().contains("binding.user"), "{ask:?}");
    }
}
