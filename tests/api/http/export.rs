//! Exporting asks as CSV or JSON lines.

use askd_testkit::*;

/// Reads CSV with Python's reader.
async fn rows(text: &str) -> Value {
    let script = "import csv, json, sys; print(json.dumps(list(csv.DictReader(open(sys.argv[1], \
        encoding='utf-8-sig', newline='')))))";
    let mut python = std::process::Command::new("python3");
    serde_json::from_str(
        &Process::spawn(python.args(["-c", script, &Sandbox::file(text)])).finish().await.success(),
    )
    .unwrap()
}

#[tokio::test]
async fn no_cell_of_the_csv_is_a_formula_or_more_than_a_spreadsheet_holds() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let titles = [
        ("=1+1", "'=1+1"),
        ("  @SUM(A1)", "  '@SUM(A1)"),
        ("-2", "'-2"),
        ("\t+1", "<U+0009>+1"),
        ("a;=1;\"+2", "a;'=1;\"'+2"),
        ("say \"hi\", Zoë\r\n=1", "say \"hi\", Zoë<U+000D><U+000A>=1"),
    ];
    for (title, _) in titles {
        agent.ask(shell("ls").plus(json!({"title": title}))).await;
    }
    let long =
        agent.ask(json!({"action": {"name": "=cmd", "arguments": {"text": "😀".repeat(20_000)}}})).await;
    operator.answer(&long, json!({"decision": "deny", "reason": "+1"})).await.ok();
    let reply = operator.get("/v1/asks/export").await.expect(200);
    assert_eq!(reply.header("content-disposition"), Some("attachment; filename=\"asks.csv\""));
    assert!(reply.text.starts_with('\u{feff}'));
    let rows = rows(&reply.text).await;
    for (index, (_, cell)) in titles.iter().enumerate() {
        assert_eq!(rows[index]["title"], *cell);
    }
    let last = &rows[titles.len()];
    assert_eq!(
        ["id", "action", "decision", "answered_by", "reason"].map(|name| last[name].text()),
        [&*long.id, "'=cmd", "deny", "ops", "'+1"]
    );
    assert!(
        last["arguments"].text().encode_utf16().count() < 32_767
            && last["arguments"].text().contains("cut short")
    );
}

#[tokio::test]
async fn an_export_has_exactly_what_the_list_has_however_many_pages_that_is() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    agent.ask_many(520, shell("make")).await;
    agent.ask(r#"{"action": {"name": "pay", "arguments": {"n": 9007199254740993.0}}}"#).await;
    let lines = operator.get("/v1/asks/export?format=jsonl&q=make&order=newest").await.expect(200).text;
    let asks = Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(asks.len() == 520 && asks == operator.list("q=make&order=newest").await);
    assert_mentions(
        &operator.get("/v1/asks/export?format=jsonl&action=pay").await.text,
        &["9007199254740993.0"],
    );
    operator.get("/v1/asks/export?format=xlsx").await.invalid("/format");
}
