//! Output that is written as it is produced.

use askd_testkit::*;

use crate::context::Context;

const NUMBERS: usize = 20_000;

fn numbers() -> Value {
    json!({"action": {"name": "sum", "arguments": {"values": Vec::from_iter(0..NUMBERS)}}})
}

#[tokio::test]
async fn an_ask_of_many_rows_is_shown_whole_and_in_order() {
    let ctx = Context::start().await;
    let ask = ctx.agent.ask(numbers()).await;
    let shown = ctx.askd(&["show", &ask.id]).await.success();
    let values = shown.lines().filter_map(|row| row.split_once("│   - ")?.1.parse::<usize>().ok());
    assert!(values.eq(0..NUMBERS));
    assert!(shown.starts_with("Ask ") && shown.ends_with(ask["url"].text()));
    let exact = ctx.askd(&["show", &ask.id, "--json"]).await.success();
    assert_eq!(serde_json::from_str::<Value>(&exact).unwrap(), ask.json);
}

#[tokio::test]
async fn a_list_is_printed_before_its_next_page_is_read_and_is_left_unfinished_if_that_fails() {
    let ctx = Context::start().await;
    ctx.agent.ask_many(2, numbers()).await;
    // This proxy makes each page one ask long, and refuses every page but the first.
    let locations = "location / { if ($arg_cursor) { return 403; } proxy_pass http://askd$uri?limit=1; }";
    let nginx = Nginx::with_locations(&[ctx.app.port()], locations).await;
    let env = Settings::for_client(&format!("http://127.0.0.1:{}", nginx.port.number), ROOT_KEY);
    let draft = Sandbox::file("[[rules]]\nname = 'no'\nwhen = 'true'\nthen = 'deny'\n");
    for command in [&["pending"][..], &["search"], &["policy", "test", &draft]] {
        let output = env.run(&[command, &["--json"]].concat()).await;
        assert_eq!(output.status.code(), Some(1), "{command:?}");
        assert!(output.stdout.contains(r#""values": ["#), "{command:?}: {}", output.stderr);
        assert!(serde_json::from_str::<Value>(&output.stdout).is_err());
    }
}
