//! `policy`.

use askd_testkit::*;

use crate::context::Context;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/policy.toml");

#[tokio::test]
async fn the_example_is_applied_routes_as_it_says_and_is_shown_as_apply_takes_it() {
    let ctx = Context::start().await;
    let admin = ctx.env_of(&ctx.app.root());
    assert!(admin.run(&["policy", "show"]).await.success().ends_with("rules = []"));
    ctx.askd(&["policy", "apply", EXAMPLE]).await.failure("admin");
    assert_eq!(
        admin.run(&["policy", "apply", EXAMPLE]).await.success(),
        "Version 1 is in force, with 4 rules."
    );

    let refund = |amount: f64| json!({"action": {"name": "refund", "arguments": {"amount": amount}}, "binding": {"user": "u-7"}});
    for (request, then, approvals) in [
        (shell("git push origin --force"), "deny", 0),
        (shell("git status").plus(json!({"binding": {"cwd": "/srv/app"}})), "allow", 0),
        (shell("git status; rm -r ."), "ask", 1),
        (refund(49.99), "allow", 0),
        (refund(-5.0), "ask", 1),
        (refund(500.01), "ask", 2),
    ] {
        let route = &ctx.agent.ask(&request).await["route"];
        assert_eq!((&route["then"], &route["approvals"]), (&json!(then), &json!(approvals)), "{request}");
    }

    let shown = admin.run(&["policy", "show"]).await.success();
    assert!(
        admin
            .run(&["policy", "apply", &Sandbox::file(&shown)])
            .await
            .success()
            .contains("Nothing has changed")
    );
    admin.run(&["policy", "apply", &Sandbox::file("rules = []")]).await.success();
    assert_eq!(admin.run(&["policy", "show", "--version", "1"]).await.success(), shown);
}

#[tokio::test]
async fn check_needs_no_server_and_names_the_file_line_column_and_rule() {
    let alone = Settings::default();
    assert!(alone.run(&["policy", "check", EXAMPLE]).await.success().starts_with("Valid: 4 rules, sha256:"));
    let file = Sandbox::file("[[rules]]\nname = 'reads'\nwhen = 'action.nmae == \"ls\"'\nthen = 'allow'\n");
    for command in ["check", "apply", "test"] {
        let cause = format!("{file}:3:16: in rule \"reads\": action has no \"nmae\"");
        alone.run(&["policy", command, &file]).await.failure(&cause);
    }
    alone.run(&["policy", "check", &Sandbox::file(b"\xff\xfer\0")]).await.failure("save it as UTF-8");
}

#[tokio::test]
async fn test_follows_every_page_and_lists_each_denial_that_would_be_allowed() {
    let ctx = Context::start().await;
    let in_shop = |command| shell(command).plus(json!({"binding": {"cwd": "/srv/shop"}}));
    let denied = ctx.agent.ask_many(25, in_shop("ls")).await;
    for reply in all(denied.iter().map(|ask| ctx.operator.deny(ask))).await {
        reply.ok();
    }
    ctx.agent.ask_many(1000, shell("make")).await;
    ctx.agent.ask(shell("make test")).await;
    ctx.agent.ask(shell("echo '\u{1b}[2J'; git push -f")).await;

    let auditor = ctx.env_of(&ctx.app.member("default", "auditor").await);
    let report = auditor.run(&["policy", "test", EXAMPLE]).await.stdout;
    assert!(
        report.contains("saved 26 of 1027 prompts") && report.contains("a person denied it: 25"),
        "{report}"
    );
    assert!(denied.iter().all(|ask| report.contains(&ask.id)) && !report.contains('\u{1b}'), "{report}");
    let json = auditor.run(&["policy", "test", EXAMPLE, "--json"]).await.stdout;
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!((&json["counts"]["tested"], json["items"].list().len()), (&json!(1027), 26));
}

#[tokio::test]
async fn test_exits_with_1_if_the_draft_overrules_a_person_or_has_a_rule_that_fails() {
    let ctx = Context::start().await;
    let admin = ctx.env_of(&ctx.app.root());
    let rule =
        |when: &str, then: &str| Sandbox::file(format!("[[rules]]\nname = 'r'\nwhen = '{when}'\n{then}"));
    let is = |command: &str| format!("action.arguments.command == \"{command}\"");
    let ask = async |command: &str| ctx.agent.ask(shell(command).plus(json!({"editable": true}))).await;
    let edit = json!({"decision": "approve", "arguments": {"command": "ls"}});
    ctx.operator.approve(&ask("approved").await).await.ok();
    ctx.operator.deny(&ask("denied").await).await.ok();
    ctx.operator.answer(&ask("edited").await, &edit).await.ok();
    ctx.operator.revoke(&ask("revoked").await).await.ok();
    admin.run(&["policy", "apply", &rule("true", "then = 'ask'\napprovals = 2")]).await.success();
    ctx.operator.answer(&ask("proposed").await, &edit).await.ok();
    admin.run(&["policy", "apply", &rule("true", "then = 'deny'")]).await.success();
    ask("blocked").await;

    for (when, then, code) in [
        (is("approved"), "allow", 0),
        (is("approved"), "deny", 0),
        (is("blocked"), "allow", 0),
        (is("denied"), "allow", 1),
        (is("edited"), "allow", 1),
        (is("proposed"), "allow", 1),
        (is("revoked"), "allow", 1),
        ("action.arguments.amount > 5".into(), "deny", 1),
    ] {
        let file = rule(&when, &format!("then = '{then}'"));
        let (text, json) = (
            admin.run(&["policy", "test", &file]).await,
            admin.run(&["policy", "test", &file, "--json"]).await,
        );
        assert_eq!([text.status.code(), json.status.code()], [Some(code); 2], "{when}: {text:?}");
        assert!(
            text.stdout.contains("Of 6 asks") && text.stderr.contains("test failed") == (code == 1),
            "{text:?}"
        );
        assert_eq!(serde_json::from_str::<Value>(&json.stdout).unwrap()["counts"]["tested"], 6);
    }
}

#[tokio::test]
async fn apply_and_test_warn_of_a_group_without_members_and_succeed() {
    let ctx = Context::start().await;
    let root = ctx.env_of(&ctx.app.root());
    let file = Sandbox::file("[[rules]]\nname = 'pay'\nwhen = 'true'\nthen = 'ask'\ngroups = ['finanse']\n");
    for command in ["test", "apply"] {
        let output = root.run(&["policy", command, &file]).await;
        output.success();
        assert_mentions(&output.stderr, &["The group finanse has no member"]);
        let exact = root.run(&["policy", command, &file, "--json"]).await.success();
        assert_eq!(serde_json::from_str::<Value>(&exact).unwrap()["empty_groups"], json!(["finanse"]));
    }
    root.run(&["people", "set", "ops", "--group", "finanse"]).await.success();
    assert_eq!(root.run(&["policy", "apply", &file]).await.stderr, "");
}
