//! Rules that are suggested from what people answered.

use askd_testkit::*;

use super::{put, rule};
use crate::fixtures::*;

fn tool(name: &str, arguments: Value) -> Value {
    json!({"id": new_id(), "action": {"name": name, "arguments": arguments}, "binding": {"cwd": "/srv/app"}, "editable": true})
}

fn bash(command: &str) -> Value {
    tool("Bash", json!({"command": command}))
}

#[tokio::test]
async fn what_people_keep_approving_is_suggested_and_what_one_objected_to_is_not() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let reads = rule("reads", "part.effect == 'read'", "allow");
    put(&app.root(), std::slice::from_ref(&reads)).await.ok();
    for index in 1..=4 {
        let commands = [
            "cargo test N | tail",
            "git push origin N",
            "git commit -m N",
            "git fetch N",
            "make N",
            "go test N",
            "sh -c $N",
        ];
        let requests =
            commands.map(|command| bash(&command.replace('N', &format!("a{index}")))).into_iter().chain([
                tool(
                    "refund",
                    json!({"order": format!("o-{index}"), "amount": index * 10, "currency": "eur"}),
                ),
                tool("sql", json!({"query": format!("SELECT {index}")})),
                tool("Edit", json!({"file_path": format!("/srv/app/docs/{index}.md")})),
            ]);
        for request in requests {
            agent.ask_in("consumed", &operator, request).await;
        }
    }
    agent.ask_in("denied", &operator, bash("ls && git push origin main")).await;
    let edit = approve_with(json!({"arguments": {"command": "git commit -m better"}}));
    operator.answer(&agent.ask(bash("git commit -m bad")).await, edit).await.ok();
    operator.revoke(&agent.ask_in("approved", &operator, bash("git fetch")).await).await.ok();
    let granted = Granted::new(&agent, &operator, bash("go test"), json!({"scope": "always"})).await;
    agent.consume(&granted.first).await.ok();
    operator.delete(&granted.path()).await.ok();

    let found = app.root().get("/v1/policy/suggestions").await.ok();
    let items = found["items"].as_array().unwrap();
    let mut names: Vec<_> = items
        .iter()
        .map(|it| (it["rule"]["name"].text().split(" (").next().unwrap(), &it["prompts_saved"]))
        .collect();
    names.sort_by_key(|(name, _)| *name);
    assert_eq!(json!(names), json!([["allow cargo test", 4], ["allow edit docs", 4], ["allow refund", 4]]));

    put(&app.root(), &Vec::from_iter([reads].into_iter().chain(items.iter().map(|it| it["rule"].clone()))))
        .await
        .ok();
    for (request, state) in [
        (bash("cargo test --release"), "approved"),
        (bash("cargo test").plus(json!({"binding": {"cwd": "/srv/other"}})), "pending"),
        (bash("cargo test; cargo publish"), "pending"),
        (tool("refund", json!({"order": "o-9", "amount": 25, "currency": "eur"})), "approved"),
        (tool("refund", json!({"order": "o-9", "amount": 41, "currency": "eur"})), "pending"),
        (tool("refund", json!({"order": "o-9", "amount": 25, "currency": "eur", "to": "me"})), "pending"),
        (tool("Write", json!({"file_path": "/srv/app/docs/a/b.md"})), "approved"),
        (tool("Write", json!({"file_path": "/srv/app/docs/.git/hooks/a"})), "pending"),
    ] {
        let ask = agent.ask(&request).await;
        assert_eq!((&ask["state"], &ask["route"]["error"]), (&json!(state), &Value::Null), "{request}");
    }
    assert_eq!(app.agent("other").await.ask(bash("cargo test")).await["state"], "pending");
    assert_eq!(app.root().get("/v1/policy/suggestions").await.ok()["items"], json!([]));
}
