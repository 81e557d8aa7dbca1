//! The README's quick start, run exactly as written, in three "terminals".

use std::process::Command;

use askd_testkit::{Value, askd_binary, assert_mentions, sse_field};

use crate::home::Home;
use crate::support::*;

/// The fenced block that follows `<!-- quickstart: NAME -->`.
fn block(name: &str) -> String {
    let readme = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/README.md")).unwrap();
    let marker = format!("<!-- quickstart: {name} -->");
    let (_, rest) = readme.split_once(&marker).unwrap_or_else(|| panic!("README.md has no {marker}"));
    let code = rest.trim_start().strip_prefix("```sh\n").expect("a fenced sh block follows the marker");
    code.split_once("```").expect("the block is closed").0.to_owned()
}

fn terminal(home: &Home, block: &str) -> Command {
    let path = format!("{}:{}", home.path("bin").display(), std::env::var("PATH").unwrap());
    let mut shell = home.command("bash");
    shell.args(["-e", "-o", "pipefail", "-c", block]).env("PATH", path);
    shell
}

/// The data of each whole frame of this type.
fn frames(stream: &str, event: &str) -> Vec<Value> {
    let whole = stream.split_inclusive("\n\n").filter(|frame| frame.ends_with("\n\n"));
    let wanted = whole.filter(|frame| sse_field(frame, "event") == Some(event));
    wanted.map(|frame| serde_json::from_str(sse_field(frame, "data").unwrap()).unwrap()).collect()
}

#[tokio::test]
async fn the_readmes_quick_start_takes_an_ask_to_consumed_while_the_stream_shows_it() {
    let home = Home::new();
    home.folder("bin", 0o755);
    let cargo = r#"[ "$1" = run ] || exit 2; while [ "$1" != -- ]; do shift || exit 2; done; shift"#;
    home.script("bin/cargo", &format!("{cargo}\nexec '{}' \"$@\"", askd_binary().display()));
    let (start, watch, ask) = (block("serve"), block("watch"), block("ask"));
    // Otherwise they would talk to whatever listens on the default port.
    assert_mentions(&watch, &["ASKD_URL"]);
    assert_mentions(&ask, &["ASKD_URL"]);

    let server = serve(&mut terminal(&home, &start)).await;
    let mut watcher = spawn(terminal(&home, &watch).env("ASKD_URL", server.url()));
    watcher.wait_for("the stream is open", async |it| frames(&it.stdout(), "ready").pop()).await;
    succeeds(terminal(&home, &ask).env("ASKD_URL", server.url())).await;

    let list = server.printed_root().list("state=consumed").await;
    let [consumed] = &list[..] else { panic!("not one consumed ask: {list:?}") };
    eventually("the stream shows the answer", async || !frames(&watcher.stdout(), "resolved").is_empty())
        .await;
    let (pending, resolved) = (frames(&watcher.stdout(), "pending"), frames(&watcher.stdout(), "resolved"));
    assert_eq!((&pending[0]["id"], &pending[0]["action"]), (&consumed["id"], &consumed["action"]));
    assert_eq!((&resolved[0]["id"], resolved[0]["state"].as_str()), (&consumed["id"], Some("approved")));
}
