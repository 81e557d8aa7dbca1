//! `approve` and `deny`.

use askd_testkit::*;

use crate::context::{Context, editor_that_writes, plan, questions, short};

#[tokio::test]
async fn an_approval_can_be_consumed_and_a_denial_carries_its_reason() {
    let ctx = Context::start().await;
    let (first, second) = (ctx.agent.ask(shell("ls")).await, ctx.agent.ask(shell("rm x")).await);
    let said = ctx.askd(&["approve", short(&first)]).await.success();
    assert_eq!(said, format!("Approved {}: shell ls", short(&first)));
    ctx.agent.consume(&first).await.ok();

    let denied = ctx.askd(&["deny", short(&second), "--reason", "Not yet.", "--json"]).await.success();
    assert_eq!(serde_json::from_str::<Value>(&denied).unwrap()["state"], "denied");
    assert_eq!(ctx.agent.consume(&second).await.conflict("denied")["answer"]["reason"], "Not yet.");
}

#[tokio::test]
async fn at_a_terminal_approve_shows_the_ask_and_only_a_yes_approves() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(shell("rm -rf build")).await;
    for (typed, state) in [("\r", "pending"), ("\x04", "pending"), ("y\r", "approved")] {
        let mut terminal = ctx.at_terminal(&[], &["approve", short(&ask)]);
        terminal.until_shows(&["command │ rm -rf build", "Approve? [y/N]"]).await;
        terminal.press(typed);
        assert_eq!(terminal.finish().await.success(), state == "approved");
        assert_eq!(ctx.operator.read(&ask).await["state"], state);
    }
}

#[tokio::test]
async fn an_answer_is_only_for_the_action_that_was_shown() {
    let ctx = Context::start().await;
    let empty = ctx.app.db.dump().await;
    let request = shell("ls");
    let ask = ctx.agent.ask(&request).await;
    ctx.askd(&["approve", &ask.id, "--digest", &format!("sha256:{}", "0".repeat(64))])
        .await
        .failure("digest");
    let mut terminal = ctx.at_terminal(&[], &["approve", &ask.id]);
    terminal.until_shows(&["Approve?"]).await;

    // After a restore, the id is free for another action.
    ctx.app.db.restore(&empty).await;
    let other = request.plus(json!({"action": shell("rm -rf /")["action"]}));
    eventually("the id is reused", async || ctx.agent.post("/v1/asks", &other).await.status == 201).await;
    terminal.press("y\r");
    terminal.until_shows(&["digest_mismatch"]).await;
    assert!(!terminal.finish().await.success());
    // A read may yet meet a connection that the restore ended.
    let is_pending = async || ctx.operator.get(&ask.path("")).await.json["state"] == "pending";
    eventually("the other action reads as pending", is_pending).await;
}

#[tokio::test]
async fn whoever_comes_second_is_told_who_answered_and_how() {
    let ctx = Context::start().await;
    let (denied, cancelled) = (ctx.agent.ask(shell("a")).await, ctx.agent.ask(shell("b")).await);
    let other = ctx.app.operator("night-shift").await;
    other.answer(&denied, json!({"decision": "deny", "reason": "No."})).await.ok();
    ctx.agent.cancel(&cancelled).await.ok();

    let late = ctx.askd(&["approve", short(&denied)]).await;
    late.failure("was denied by night-shift");
    late.failure("saying \"No.\"");
    ctx.askd(&["deny", short(&cancelled)]).await.failure("The agent has cancelled this ask.");
    ctx.env_of(&other).run(&["deny", short(&denied), "--reason", "No."]).await.success();
}

#[tokio::test]
async fn an_edit_comes_from_a_file_or_an_editor_and_a_broken_one_is_kept() {
    let ctx = Context::start().await;
    let editable = || shell("rm -rf build").plus(json!({"editable": true}));
    let (first, second) = (ctx.agent.ask(editable()).await, ctx.agent.ask(editable()).await);
    let edit = r#"{"command": "rm -rf build/cache", "n": 9007199254740993}"#;
    let said = ctx.askd(&["approve", short(&first), "--arguments", &Sandbox::file(edit)]).await.success();
    assert!(said.contains(r#"-  "command": "rm -rf build""#), "{said}");
    assert!(ctx.operator.get(&first.path("")).await.text.contains(r#""n":9007199254740993"#));

    let with_editor = async |editor: &str| {
        let shell = ctx.env_of(&ctx.operator).with(&[("EDITOR", editor)]);
        shell
            .with(&[("TMPDIR", Sandbox::folder().to_str().unwrap())])
            .run(&["approve", short(&second), "--edit"])
            .await
    };
    assert_eq!(with_editor("echo ${ASKD_KEY-no key}; false").await.stdout, "no key\n");
    with_editor("false").await.failure("the editor failed");
    let broken = with_editor(&editor_that_writes("{broken")).await;
    broken.failure("not valid JSON");
    assert_eq!(std::fs::read_to_string(broken.stderr.trim().rsplit(' ').next().unwrap()).unwrap(), "{broken");
    assert_eq!(ctx.operator.read(&second).await["state"], "pending");
    with_editor(&editor_that_writes(edit)).await.success();
    assert_eq!(ctx.operator.read(&second).await["answer"]["arguments"]["command"], "rm -rf build/cache");
}

#[tokio::test]
async fn an_edit_that_is_refused_is_kept_and_can_be_sent_again() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(plan()).await;
    let (editor, folder) = (editor_that_writes("1. Back up\n"), Sandbox::folder());
    let shell = ctx.env_of(&ctx.operator).with(&[("TMPDIR", folder.to_str().unwrap())]);
    let arguments = ["approve", short(&ask), "--mode", "fast", "--edit"];
    let unchanged = shell.clone().with(&[("EDITOR", "true")]).run(&arguments).await;
    unchanged.failure("must be one of");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0, "{}", unchanged.stderr);

    let refused = shell.with(&[("EDITOR", &editor)]).run(&arguments).await;
    refused.failure("must be one of");
    let (_, kept) = refused.stderr.trim().split_once("your edit is kept in ").expect(&refused.stderr);
    ctx.askd(&["approve", short(&ask), "--mode", "step", "--arguments", kept]).await.success();
    assert_eq!(ctx.operator.read(&ask).await["answer"]["arguments"]["plan"], "1. Back up\n");
}

#[tokio::test]
async fn questions_are_answered_by_flag_or_at_a_prompt() {
    let ctx = Context::start().await;
    let expected =
        json!([{"header": "Region", "selected": ["Europe", "Asia"]}, {"header": "a=b", "selected": ["c=d"]}]);
    let ask = ctx.agent.ask(questions()).await;
    let approve = async |answers: &[&str]| {
        let flags = answers.iter().flat_map(|answer| ["--answer", answer]);
        ctx.askd(&["approve", short(&ask)].into_iter().chain(flags).collect::<Vec<_>>()).await
    };
    approve(&["Region=Asia"]).await.failure("\"a=b\" needs an answer");
    approve(&["Zone=Asia"]).await.failure("the headers are \"Region\", \"a=b\"");
    approve(&["Region=Mars", "a=b=c"]).await.failure("is not one of the question's options");
    approve(&["Region=Europe", "Region=Asia", "a=b=c=d"]).await.success();
    assert_eq!(ctx.operator.read(&ask).await["answer"]["answers"], expected);

    let ask = ctx.agent.ask(questions().plus(json!({"id": new_id()}))).await;
    let mut terminal = ctx.at_terminal(&[], &["approve", short(&ask)]);
    for (prompt, typed) in [("such as 1,3:", "1, 2\r"), ("Your answer:", "c=d\r"), ("Approve?", "y\r")] {
        terminal.until_shows(&[prompt]).await;
        terminal.press(typed);
    }
    assert!(terminal.finish().await.success());
    assert_eq!(ctx.operator.read(&ask).await["answer"]["answers"], expected);
}

#[tokio::test]
async fn a_plan_is_edited_as_markdown_and_takes_a_mode() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(plan()).await;
    ctx.askd(&["approve", short(&ask), "--mode", "fast"]).await.failure("must be one of");
    let shell = ctx.env_of(&ctx.operator).with(&[("EDITOR", &editor_that_writes("1. Back up\n2. Drop\n"))]);
    shell.run(&["approve", short(&ask), "--mode", "step", "--edit"]).await.success();
    let answer = &ctx.operator.read(&ask).await["answer"];
    assert_eq!(
        (answer["mode"].text(), answer["arguments"]["plan"].text()),
        ("step", "1. Back up\n2. Drop\n")
    );
}
