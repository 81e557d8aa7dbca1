//! The examples in docs/guides/audit.md, run exactly as written.

use super::*;

const PAGE: &str = include_str!("../../../docs/guides/audit.md");

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = PAGE.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn program(name: &str) -> Command {
    Sandbox::command(find_program(name))
}

#[tokio::test]
async fn the_shell_examples_run_in_order_and_print_what_the_page_shows() {
    let (app, _) = with_log().await;
    let key = app.member("default", "auditor").await.secret;
    let path = format!("{}:{}", askd_binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = program("bash");
    shell.args(["-e", "-o", "pipefail", "-c", &blocks("sh").concat()]).current_dir(Sandbox::folder());
    shell.envs([("PATH", path), ("ASKD_URL", app.url()), ("ASKD_KEY", key)]);

    let printed = Process::spawn(&mut shell).finish().await.success();
    assert_eq!(printed.matches("INTACT: 13 events of workspace default").count(), 2, "{printed}");
    assert!(printed.ends_with(blocks("text")[0].trim_end()), "{printed}");
}

#[tokio::test]
async fn the_python_verifier_accepts_a_real_export_and_refuses_tampered_ones() {
    let (app, auditor) = with_log().await;
    let (agent, operator) = app.pair().await;
    // These keys sort one way by code point and the other by UTF-16 code unit.
    let only = json!({"\u{ff5e}": "é\"\\/\u{0}\u{1f}\n\u{7f}\u{2028}", "\u{1f600}": ""});
    app.key(json!({"name": "eye", "role": "auditor", "only": only})).await;
    let grant =
        Granted::new(&agent, &operator, call("ls"), json!({"scope": "always", "max_uses": 1000000000})).await;
    operator.delete(&grant.path()).await.ok();
    let (script, export) = (Sandbox::file(blocks("python")[0]), auditor.export().await);
    let check = async |lines: &[String]| {
        let mut python = program("python3");
        python.env("PATH", std::env::var_os("PATH").unwrap()).args([&script, &save(lines)]);
        Process::spawn(&mut python).finish().await
    };

    assert_eq!(check(&export).await.success(), "20 events lead to the checkpoint");
    check(&export[..20]).await.failure("ends at seq 19");
    check(&[&export[..4], &export[5..]].concat()).await.failure("seq 4 is wrong");
    for (old, new) in [("\"ops\"", "\"eve\""), ("{", "{\"actor\":\"eve\","), ("{", "{\"added\":1,")] {
        let mut lines = export.clone();
        lines[5] = lines[5].replacen(old, new, 1);
        check(&lines).await.failure("seq 5 is wrong");
    }
}
