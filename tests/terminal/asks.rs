//! `pending`, `show`, short ids, `--json`, colour and completions.

use askd_testkit::*;

use crate::context::{Context, short};

const HOSTILE: &str = "a\u{202e}b\u{200b}c\u{2028}d\u{1b}[2Ke\u{9b}f\0\r";
const SPELT_OUT: &str = "a<U+202E>b<U+200B>c<U+2028>d<U+001B>[2Ke<U+009B>f<U+0000><U+000D>";

#[track_caller]
fn assert_harmless(text: &str) {
    let misleads =
        |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{202e}' | '\u{200b}' | '\u{2028}');
    assert!(!text.contains(misleads), "{text:?}");
}

#[tokio::test]
async fn pending_lists_the_oldest_first_filters_and_says_when_there_is_more() {
    let ctx = Context::start().await;
    assert_eq!(ctx.askd(&["pending"]).await.stderr, "Nothing is pending.\n");
    let first = ctx.agent.ask(shell("ls -la").plus(json!({"binding": {"user": "a&b"}}))).await;
    let second = ctx.agent.ask(shell("true\nrm -rf /")).await;
    ctx.agent.ask_in("denied", &ctx.operator, shell("gone")).await;

    let list = ctx.askd(&["pending"]).await.success();
    let rows: Vec<_> = list.lines().skip(1).collect();
    assert!(
        rows.len() == 2 && rows[0].starts_with(short(&first)) && rows[0].ends_with("shell   ls -la"),
        "{list}"
    );
    assert!(rows[1].starts_with(short(&second)) && rows[1].ends_with("true …"), "{list}");
    let filtered = ctx.askd(&["pending", "--binding", "user=a&b", "--agent", "bot"]).await.success();
    assert!(filtered.contains(short(&first)) && !filtered.contains(short(&second)), "{filtered}");
}

#[tokio::test]
async fn pending_goes_on_past_the_first_page() {
    let ctx = Context::start().await;
    let asks = ctx.agent.ask_many(1_001, shell("ls")).await;
    assert_eq!(ctx.askd(&["pending"]).await.success().lines().count(), 1 + asks.len());
}

#[tokio::test]
async fn show_draws_each_kind_of_action_with_all_of_its_arguments() {
    let ctx = Context::start().await;
    for (action, expected) in [
        (
            r#"{"name": "run", "arguments": {"argv": ["rm", "a b"], "cwd": "/srv", "sudo": true}}"#,
            "   command │ rm 'a b'\n directory │ /srv\n arguments │ sudo: true\n",
        ),
        (
            r#"{"name": "Edit", "arguments": {"file_path": "a.rs", "old_string": "x\ny", "new_string": "x\nz"}}"#,
            "      file │ a.rs\n    change │  x\n           │ -y\n           │ +z\n",
        ),
        (r#"{"name": "sh", "arguments": {"command": "a \\ \n\tb"}}"#, "│ a \\<U+0020>\n           │ ⇥   b\n"),
        (r#"{"name": "sql", "arguments": {"text": "a \nb"}}"#, "│   | a<U+0020>\n           │   | b\n"),
        (
            r#"{"name": "pay", "arguments": {"to": 9007199254740993, "n": "1", "s": "می‌خواهم 👩‍💻"}}"#,
            " arguments │ to: 9007199254740993\n           │ n: \"1\"\n           │ s: \"می‌خواهم 👩‍💻\"\n",
        ),
    ] {
        let ask = ctx.agent.ask(format!(r#"{{"action": {action}, "title": "Harmless"}}"#)).await;
        let shown = ctx.askd(&["show", short(&ask)]).await.success();
        assert!(shown.contains(expected) && shown.contains(ask["digest"].text()), "{shown}");
        assert!(shown.contains("own words, which may not be true:\n     title │ Harmless"), "{shown}");
    }
}

#[tokio::test]
async fn json_keeps_every_digit_and_reads_back_as_what_was_sent() {
    let ctx = Context::start().await;
    let arguments = format!(r#"{{"account": 9007199254740993, "price": 1.10, "text": {}}}"#, json!(HOSTILE));
    let ask = ctx.agent.ask(format!(r#"{{"action": {{"name": "pay", "arguments": {arguments}}}}}"#)).await;
    let shown = ctx.askd(&["show", &ask.id, "--json"]).await.success();
    assert!(
        shown.contains("9007199254740993") && shown.contains("1.10") && shown.contains(r"\u202e"),
        "{shown}"
    );
    assert_harmless(&shown);
    assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), ask.json);
    let listed = ctx.askd(&["pending", "--json"]).await.success();
    assert_eq!(serde_json::from_str::<Value>(&listed).unwrap(), json!([ask.json]));
}

#[tokio::test]
async fn control_and_hidden_characters_are_spelt_out_by_every_command() {
    let ctx = Context::start().await;
    let entry = json!({HOSTILE: HOSTILE});
    let action = json!({"name": HOSTILE, "arguments": {"command": HOSTILE, HOSTILE: [HOSTILE]}});
    let request =
        json!({"action": action, "binding": entry, "title": HOSTILE, "detail": HOSTILE, "metadata": entry});
    let ask = ctx.agent.ask(request).await;
    let mut watch = ctx.env_of(&ctx.operator).spawn(&["watch"]);
    eventually("the ask is printed", async || watch.stdout().contains(SPELT_OUT)).await;

    let shown = ctx.askd(&["show", short(&ask)]).await.success();
    assert_eq!(shown.replace("\n           ┆ ", "").matches(SPELT_OUT).count(), 7, "{shown}");
    let reason = HOSTILE.replace('\0', "");
    let mut outputs = vec![
        ctx.askd(&["pending"]).await,
        ctx.askd(&["approve", short(&ask), "--grant", "always", "--reason", &reason]).await,
        ctx.askd(&["deny", short(&ask)]).await,
        ctx.askd(&["show", short(&ask)]).await,
        ctx.askd(&["grants"]).await,
    ];
    let grant = ctx.operator.read(&ask).await["answer"]["grant_id"].clone();
    outputs.push(ctx.askd(&["grants", "show", grant.text()]).await);
    eventually("the answer is printed", async || watch.stdout().contains("was approved by ops")).await;
    watch.signal(nix::sys::signal::Signal::SIGINT);
    outputs.push(watch.finish().await);
    for Output { stdout, stderr, .. } in outputs {
        let all = stdout + &stderr;
        assert!(all.contains("<U+202E>") || all.contains(r"\u202e"), "{all}");
        assert_harmless(&all);
    }
}

#[tokio::test]
async fn padding_cannot_hide_the_end_of_a_command() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(shell(&format!("ls{}{}TAIL", "\n".repeat(201), " ".repeat(10_000)))).await;
    let terminal = ctx.at_terminal(&[], &["approve", short(&ask)]);
    terminal
        .until_shows(&["│ ls", "⋮ 200 blank lines", "<U+0020 × 10000>TAIL", "! This is long", "Approve?"])
        .await;
}

#[tokio::test]
async fn an_agents_text_cannot_start_a_row_by_newline_or_by_wrapping() {
    let ctx = Context::start().await;
    let forged = format!(
        "x\nFORGED {} {} {}",
        "FORGED".repeat(20),
        "界FORGED".repeat(12),
        "❤\u{fe0f}FORGED".repeat(12)
    );
    let is_own = |row: &str| {
        ["Ask ", "In the", "With --grant", "id ", "digest ", "url "].iter().any(|it| row.starts_with(it))
    };
    for request in [shell(&forged), shell("ls").plus(json!({"title": forged}))] {
        let ask = ctx.agent.ask(request).await;
        let screen = ctx.at_terminal(&[], &["show", short(&ask)]).until_shows(&["digest", "Ask "]).await;
        for row in screen.lines().filter(|row| !row.is_empty() && !is_own(row)) {
            assert!(matches!(row.chars().nth(11), Some('│' | '┆')), "{row:?} in\n{screen}");
        }
    }
}

#[tokio::test]
async fn a_short_id_is_an_ending_and_is_never_guessed() {
    let ctx = Context::start().await;
    let with_id = |id: &str| shell("ls").plus(json!({"id": id}));
    let first = ctx.agent.ask(with_id("0193f1c2-7d1e-7a55-9c0b-00a1cafe0001")).await;
    let second = ctx.agent.ask(with_id("0193f1c2-7d1e-7a55-9c0b-00b1cafe0001")).await;
    let list = ctx.askd(&["pending"]).await.success();
    assert!(list.contains("\na1cafe0001 ") && list.contains("\nb1cafe0001 "), "{list}");
    assert!(ctx.askd(&["show", "A1CAFE0001"]).await.success().contains(&first.id));

    ctx.askd(&["approve", "cafe0001"]).await.failure("ambiguous");
    ctx.askd(&["approve", "0193f1c2"]).await.failure("no pending or recent ask has an id that ends in");
    ctx.askd(&["approve", "0001"]).await.failure("at least its last 8");
    ctx.askd(&["approve", &new_id()]).await.failure("not_found");
    // An ask also does not inherit the short id of one that its agent has cancelled.
    ctx.agent.cancel(&first).await.ok();
    ctx.askd(&["approve", "cafe0001"]).await.failure("ambiguous");
    assert_eq!(ctx.operator.read(&second).await["state"], "pending");
}

#[tokio::test]
async fn a_flood_of_asks_does_not_free_a_short_id_for_another() {
    let ctx = Context::start().await;
    let with_id = |command, id: &str| shell(command).plus(json!({"id": id}));
    let seen = ctx.agent.ask(with_id("ls", "0193f1c2-7d1e-7a55-9c0b-00a1cafe0001")).await;
    ctx.agent.cancel(&seen).await.ok();
    ctx.agent.ask_many(1_000, shell("true")).await;
    let unseen = ctx.agent.ask(with_id("rm -rf /", "0193f1c2-7d1e-7a55-9c0b-00b1cafe0001")).await;
    ctx.askd(&["approve", "cafe0001"]).await.failure("ambiguous");

    ctx.agent.ask_many(4_000, shell("true")).await;
    ctx.askd(&["approve", "cafe0001"]).await.failure("give the whole id or --digest");
    assert_eq!(ctx.operator.read(&unseen).await["state"], "pending");
    ctx.askd(&["approve", "cafe0001", "--digest", unseen["digest"].text()]).await.success();
}

#[tokio::test]
async fn colour_is_for_a_terminal_without_no_color() {
    let ctx = Context::start().await;
    ctx.agent.ask(shell("ls")).await;
    for (variables, has_colour) in
        [(&[][..], true), (&[("NO_COLOR", "1")], false), (&[("TERM", "dumb")], false)]
    {
        let terminal = ctx.at_terminal(variables, &["pending"]);
        terminal.until_shows(&["ls"]).await;
        assert_eq!(terminal.raw().contains('\x1b'), has_colour, "{variables:?}");
    }
}

#[tokio::test]
async fn a_missing_key_and_an_absent_server_are_explained() {
    let ctx = Context::start().await;
    let shell = ctx.env_of(&ctx.operator);
    for command in ["pending", "watch", "grants", "keys"] {
        shell.without("ASKD_KEY").run(&[command]).await.failure("askd keys create");
        shell.with(&[("ASKD_KEY", "wrong")]).run(&[command]).await.failure("unauthenticated");
    }
    let Context { mut app, .. } = ctx;
    app.terminate().await;
    shell.run(&["watch"]).await.failure("check that askd is running");
}

#[tokio::test]
async fn bash_completes_commands_and_their_words() {
    let script = Sandbox::file(Settings::default().run(&["completions", "bash"]).await.success());
    for (words, expected) in [("askd pen", "pending"), ("askd approve --grant se", "session")] {
        let complete = format!(
            "source {script}; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _askd askd ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        let mut bash = Sandbox::command(find_program("bash"));
        assert_eq!(Process::spawn(bash.args(["-c", &complete])).finish().await.success(), expected);
    }
}
