//! Grants that cover more than one exact action.

use askd_testkit::*;

use crate::fixtures::*;

fn tool(name: &str, arguments: Value) -> Value {
    json!({"id": new_id(), "action": {"name": name, "arguments": arguments}, "binding": {"cwd": "/srv/app", "session": "s-1"}})
}

fn bash(command: &str) -> Value {
    tool("Bash", json!({"command": command}))
}

fn bound(request: Value, binding: Value) -> Value {
    request.plus(json!({"binding": request["binding"].plus(binding)}))
}

fn prefixes(prefixes: &[&str]) -> Value {
    json!({"scope": "always", "pattern": {"kind": "prefixes", "prefixes": prefixes}})
}

async fn assert_states(agent: &Client, approved: &[Value], pending: &[Value]) {
    for (requests, state) in [(approved, "approved"), (pending, "pending")] {
        for request in requests {
            assert_eq!(agent.ask(request).await["state"], state, "{request}");
        }
    }
}

async fn offered(operator: &Client, ask: &Ask) -> Value {
    let choices = operator.get(&ask.path("/grant-choices")).await.ok();
    choices["items"].as_array().unwrap().iter().map(|choice| choice["pattern"].clone()).collect()
}

#[tokio::test]
async fn a_commands_grant_ignores_its_timeout_and_holds_in_other_worktrees() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let granted = Granted::new(&agent, &operator, bash("npm test"), json!({"scope": "always"})).await;
    assert_eq!(granted.read(&operator).await["pattern"], json!({"kind": "command"}));
    let worktree = |cwd| json!({"cwd": cwd, "project_root": "/srv/wt", "main_worktree": "/srv/app"});
    let approved = [
        tool("Bash", json!({"command": "npm test", "timeout": 120000})),
        bound(bash("npm test"), worktree("/srv/wt")),
    ];
    let pending = [
        bash("npm test "),
        tool("Bash", json!({"command": "npm test", "dangerouslyDisableSandbox": true})),
        bound(bash("npm test"), worktree("/srv/wt/web")),
        bound(bash("npm test"), json!({"cwd": "/srv/other"})),
        bound(bash("npm test"), json!({"user": "ada"})),
    ];
    assert_states(&agent, &approved, &pending).await;

    // This is the pattern of every grant that an earlier release stored.
    Granted::new(&agent, &operator, bash("make"), json!({"scope": "always", "pattern": {"kind": "exact"}}))
        .await;
    let approved = [bound(bash("make"), json!({"project_root": "/srv"}))];
    assert_states(&agent, &approved, &[tool("Bash", json!({"command": "make", "timeout": 1}))]).await;
}

#[tokio::test]
async fn a_compound_command_needs_a_grant_or_a_rule_for_each_part() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let rules = json!([
        {"name": "secrets", "when": "part.paths.exists(p, p.mayMatchGlob('.env'))", "then": "ask"},
        {"name": "reads", "when": "part.effect == 'read'", "then": "allow"},
    ]);
    app.root().call("PUT", "/v1/policy").body(json!({"rules": rules}).to_string()).await.ok();
    let (first, waiting) =
        (agent.ask(bash("cargo test a | tail")).await, agent.ask(bash("cargo test b")).await);
    assert_eq!(first["why"], "No rule allows `cargo test a`, which runs the project's code.");
    assert_eq!(
        offered(&operator, &first).await,
        json!([{"kind": "command"}, prefixes(&["cargo test"])["pattern"]])
    );
    operator
        .answer(&first, approve_with(json!({"grant": prefixes(&["cargo"])})))
        .await
        .invalid("/grant/pattern");
    let answer = approve_with(json!({"grant": prefixes(&["cargo test"])}));
    let tests = operator.answer(&first, &answer).await.ok()["ask"]["answer"]["grant_id"].clone();
    assert_eq!(operator.answer(&first, &answer).await.ok()["replayed"], true);
    assert_eq!(agent.read(&waiting).await["state"], "approved");

    let adds = Granted::new(&agent, &operator, bash("git add a"), prefixes(&["git add"])).await;
    let pending = [
        "cargo test; rm a",
        "cargo test > a",
        "cargo test $(rm a)",
        "cargo test $A",
        "RUSTC=a cargo test",
        "cargo test --config a",
        "cd .. && cargo test",
        "cargo testx",
        "git add .env",
    ];
    assert_states(&agent, &[bash("cd web && timeout 9 cargo test -q 2>&1 | head")], &pending.map(bash)).await;
    assert_states(&agent, &[], &[bound(bash("cargo test"), json!({"cwd": "/srv/other"}))]).await;
    assert_states(&app.agent("other").await, &[], &[bash("cargo test")]).await;

    let both = agent.ask(bash("cargo test && git add b")).await;
    assert_has(&both["answer"], json!({"via": "grant", "grant_id": tests, "other_grant_ids": [adds.id]}));
    assert_eq!(adds.read(&operator).await["uses"], 1);
    operator.delete(&adds.path()).await.ok();
    agent.consume(&both).await.conflict("expired");
}

#[tokio::test]
async fn edits_can_be_granted_for_a_file_or_a_folder() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let edit =
        |path: &str| tool("Edit", json!({"file_path": path, "old_string": new_id(), "new_string": ""}));
    let under = |folder| json!({"kind": "edits", "under": folder});
    let first = agent.ask(edit("/srv/app/src/a.rs")).await;
    let choices =
        json!([{"kind": "exact"}, under("/srv/app/src/a.rs"), under("/srv/app/src"), under("/srv/app")]);
    assert_eq!(offered(&operator, &first).await, choices);
    for folder in ["/srv", "/srv/app/docs", "src", "/srv/app/src/.."] {
        let grant = json!({"scope": "session", "pattern": under(folder)});
        operator.answer(&first, approve_with(json!({"grant": grant}))).await.invalid("/grant/pattern");
    }
    Granted::new(
        &agent,
        &operator,
        edit("/srv/app/src/a.rs"),
        json!({"scope": "session", "pattern": under("/srv/app/src")}),
    )
    .await;
    let approved = [edit("/srv/app/src/a.rs"), tool("Write", json!({"file_path": "src/b/c.rs"}))];
    let pending = [
        edit("/srv/app/src/../a.rs"),
        edit("/srv/app/src2/a.rs"),
        edit("/srv/app/src/.git/hooks/a"),
        bound(edit("/srv/app/src/a.rs"), json!({"session": "s-2"})),
    ];
    assert_states(&agent, &approved, &pending).await;
}

#[tokio::test]
async fn a_tool_can_be_granted_with_some_arguments_fixed() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let post = |channel, text| tool("post", json!({"channel": channel, "text": text}));
    let fixed = |names: &[&str]| json!({"scope": "always", "pattern": {"kind": "arguments", "fixed": names}});
    let granted = Granted::new(&agent, &operator, post("builds", "a"), fixed(&["channel"])).await;
    let pending = [
        post("general", "a"),
        tool("post", json!({"text": "a"})),
        tool("delete", json!({"channel": "builds"})),
    ];
    assert_states(&agent, &[post("builds", "b")], &pending).await;
    assert_eq!(granted.read(&operator).await["pattern"], fixed(&["channel"])["pattern"]);
    for (request, names) in [(post("other", "a"), &["missing"][..]), (bash("ls"), &[])] {
        operator
            .answer(&agent.ask(request).await, approve_with(json!({"grant": fixed(names)})))
            .await
            .invalid("/grant/pattern");
    }
}

#[tokio::test]
async fn a_key_that_is_held_to_one_folder_gives_only_exact_grants() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let operator = app.key(json!({"name": "ops", "role": "operator", "only": {"cwd": "/srv/app"}})).await;
    let ask = agent.ask(bash("cargo test")).await;
    assert_eq!(offered(&operator, &ask).await, json!([{"kind": "exact"}]));
    operator
        .answer(&ask, approve_with(json!({"grant": prefixes(&["cargo test"])})))
        .await
        .problem(403, "forbidden");
    operator.answer(&ask, approve_always()).await.ok();
    assert_states(
        &agent,
        &[bash("cargo test")],
        &[bound(bash("cargo test"), json!({"cwd": "/srv/wt", "main_worktree": "/srv/app"}))],
    )
    .await;
}
