//! `policy init` and `policy try`, which need no server.

use askd_testkit::*;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/policy.toml");

async fn preset(flags: &[&str]) -> String {
    Settings::default().run(&[&["policy", "init", "coding"], flags].concat()).await.success()
}

fn try_calls(policy: &str, flags: &[&str], calls: &str) -> (Vec<Value>, std::process::Output) {
    let mut command =
        Settings::default().command(&[&["policy", "try", &Sandbox::file(policy)], flags].concat());
    let output = command.stdin(std::fs::File::open(Sandbox::file(calls)).unwrap()).output().unwrap();
    (
        str::from_utf8(&output.stdout)
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect(),
        output,
    )
}

fn tool(name: &str, input: Value) -> String {
    format!("{}\n", json!({"tool_name": name, "tool_input": input, "cwd": "/home/dev/app"}))
}

fn bash(command: &str) -> String {
    tool("Bash", json!({"command": command}))
}

fn decisions(policy: &str, flags: &[&str], calls: &str) -> Vec<String> {
    try_calls(policy, flags, calls).0.iter().map(|line| line["decision"].text().to_owned()).collect()
}

#[tokio::test]
async fn each_command_is_allowed_by_its_own_tier_and_no_earlier_one() {
    let lines = include_str!("../cases/coding.txt").lines().filter(|line| !line.starts_with('#'));
    let cases: Vec<_> = lines.map(|line| line.split_once(' ').unwrap()).collect();
    let calls: String = cases.iter().map(|(_, command)| bash(&command.replace('⏎', "\n"))).collect();
    let default = preset(&[]).await;
    let only_reading = default.split("# Tier 2").next().unwrap().to_owned();
    let mut wrong = Vec::new();
    for (policy, tiers) in [
        (only_reading, "read"),
        (default, "read edit"),
        (preset(&["--run-project-code"]).await, "read edit run"),
    ] {
        let (answers, _) = try_calls(&policy, &[], &calls);
        assert_eq!(answers.len(), cases.len());
        for ((tier, command), answer) in cases.iter().zip(answers) {
            if answer["decision"] != if tiers.contains(tier) { "allow" } else { "ask" } {
                wrong.push(format!("with {tiers}: {command}: {answer}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn no_tier_allows_a_call_that_only_looks_harmless() {
    let calls = [
        include_str!("../cases/must-ask.jsonl").to_owned(),
        tool("Bash", json!({"command": "ls", "dangerouslyDisableSandbox": true})),
        tool("Read", json!({"file_path": "~/app/a"})),
        tool("Read", json!({"file_path": "/home/dev/app/.env "})),
        tool("Read", json!({"file_path": "/home/dev/app2/a"})),
        tool("Grep", json!({"pattern": "a", "glob": "*.ts,.env"})),
        tool("Glob", json!({"pattern": "{src,/etc}/*"})),
        tool("Glob", json!({"pattern": "/etc/*"})),
        tool("NotebookEdit", json!({"notebook_path": "/tmp/a.ipynb"})),
        tool("WebFetch", json!({"url": "https://example.com"})),
        bash("ls").replace("/home/dev/app", "/home/dev"),
    ]
    .concat();
    let (answers, output) = try_calls(&preset(&["--run-project-code"]).await, &[], &calls);
    assert!(output.status.success() && answers.len() == calls.lines().count());
    for (call, answer) in calls.lines().zip(answers) {
        assert_eq!(answer["decision"], "ask", "{call}");
    }
}

#[tokio::test]
async fn try_reads_both_forms_as_people_save_them_and_keeps_its_lines_in_step() {
    let body =
        json!({"action": {"name": "Read", "arguments": {"file_path": "a"}}, "binding": {"cwd": "/srv/app"}});
    let calls = format!(
        "\u{feff}{}\n \nnot json\n{body}\n{}",
        bash("ls && git push"),
        body.plus(json!({"needs_person": true}))
    );
    let (answers, output) = try_calls(&preset(&[]).await, &[], &calls.replace('\n', "\r\n"));
    assert_eq!(answers[0], json!({"decision": "ask", "rule": null, "why": "No rule allows `git push`."}));
    assert_mentions(answers[1]["why"].text(), &["Line 4 cannot be read"]);
    assert_eq!((&answers[2]["rule"], &answers[3]["decision"]), (&json!("read the project"), &json!("ask")));
    assert_mentions(
        str::from_utf8(&output.stderr).unwrap(),
        &["Of 4 calls, it allows 1 (25.0%)", "1 line could not be read"],
    );
    assert_eq!(output.status.code(), Some(1));
}

#[tokio::test]
async fn try_can_play_a_person_who_grants_every_prefix_and_spends_budgets() {
    let calls = ["git add a && git commit -m a", "git commit -m b", "git push", "git push -f", "git push -f"]
        .map(bash)
        .concat();
    assert_eq!(
        decisions(&preset(&[]).await, &["--grant-prefixes"], &calls),
        ["ask", "allow", "ask", "ask", "ask"]
    );
    let twice = "rules = [{name = 'r', when = 'true', then = 'allow', limit = {max = 2, per = '1H'}}]";
    assert_eq!(decisions(twice, &[], &bash("ls").repeat(3)), ["allow", "allow", "ask"]);
}

#[test]
fn the_example_denies_a_force_push_however_it_is_spelt_and_nothing_else() {
    let example = std::fs::read_to_string(EXAMPLE).unwrap();
    let denied = [
        "git push -f",
        "git push origin main --force",
        "git push -uf origin",
        "git push --force-with-lease=main:abc",
        "git push --force-w",
        "git push --mirror",
        "git push origin +main",
        "git push origin -- '+refs/heads/*:refs/heads/*'",
        "git -C x push -f",
        "git -c a=b --git-dir x --no-pager push \"--for\"ce",
        "git -c remote.origin.push=+main push",
        "git -c remote.origin.mirror=true push",
        "git push -f origin $BRANCH",
        "git push --force-with-lease origin main",
        "/usr/bin/git push -f",
        "/opt/git/bin/git push -f",
        "ls; git push -f",
        "echo $(git push -f)",
        "sudo env A=b timeout 5 bash -c 'cd a && git push -f'",
        "echo main | xargs git push -f origin",
        "eval 'git push -f'",
    ];
    let asked = [
        "git push && rm -f a.tmp",
        "git push --follow-tags",
        "git push --force-if-includes",
        "git push -o force -of",
        "git commit -m 'git push -f'",
        "git -C push fetch -f",
    ];
    for (commands, expected) in [(&denied[..], "deny"), (&asked, "ask")] {
        let calls: String = commands.iter().map(|command| bash(command)).collect();
        let decided = decisions(&example, &[], &calls);
        assert_eq!(Vec::from_iter(commands.iter().zip(decided).filter(|(_, it)| it != expected)), []);
    }
}
