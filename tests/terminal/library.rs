//! The Rust client as a library: the example in docs/guides/rust.md, and the typed calls.

use askd_client::api::{Code, NewAnswer, NewAsk};
use askd_client::client::StreamEvent;
use askd_client::json::JsonText;
use askd_client::model::{Cause, Decision, Filter, Order, Search, Secret, State};
use askd_client::{Agent, ExportFormat, Notice, Refusal};
use askd_testkit::*;
use tokio_util::sync::CancellationToken;

use crate::context::Context;

#[expect(dead_code, reason = "the tests call what the example's `main` calls")]
mod example {
    include!("../../crates/client/examples/refund.rs");

    pub async fn run(agent: &Agent) -> anyhow::Result<String> {
        refund(agent).await
    }
}

/// Runs the example and gives its ask this answer. Returns the example's result, and the ask as it ended.
async fn run_example(context: &Context, answer: Value) -> (anyhow::Result<String>, Value) {
    let agent = Agent::new(library_client(context, &context.agent));
    let answering = async {
        let pending = async || context.operator.list("state=pending").await;
        eventually("the example asks", async || !pending().await.is_empty()).await;
        let ask = Ask::new(pending().await.remove(0));
        context.operator.answer(&ask, answer).await.ok();
        ask
    };
    let (result, ask) = tokio::join!(example::run(&agent), answering);
    (result, context.operator.read(&ask).await)
}

fn library_client(context: &Context, holder: &Client) -> askd_client::Client {
    askd_client::Client::new(&context.app.url(), Some(Secret::new(&holder.secret))).unwrap()
}

#[test]
fn the_guide_shows_the_example_as_it_is() {
    let example = include_str!("../../crates/client/examples/refund.rs");
    assert!(include_str!("../../docs/guides/rust.md").contains(example));
}

#[tokio::test]
async fn the_example_runs_only_what_was_approved_and_reports_the_outcome() {
    let context = Context::start().await;
    let edit =
        |cents: Value| json!({"decision": "approve", "arguments": {"order": "A-1017", "cents": cents}});
    for (answer, printed, outcome) in [
        (json!({"decision": "approve"}), "Refunded 4200 cents on A-1017.", json!("succeeded")),
        (edit(json!(2100)), "Refunded 2100 cents on A-1017.", json!("succeeded")),
        (
            json!({"decision": "deny", "reason": "Too much."}),
            "No refund: denied by ops: Too much.",
            Value::Null,
        ),
    ] {
        let (output, ask) = run_example(&context, answer).await;
        assert_eq!(output.unwrap(), printed);
        assert_eq!(ask["outcome"]["status"], outcome);
    }

    let (output, ask) = run_example(&context, edit(json!("half"))).await;
    assert!(output.is_err(), "{output:?}");
    assert_eq!(ask["outcome"]["status"], "failed");
}

#[tokio::test]
async fn an_agent_that_gives_up_cancels_its_ask_and_a_late_answer_gets_a_typed_problem() {
    let context = Context::start().await;
    let (agent, operator) =
        (Agent::new(library_client(&context, &context.agent)), library_client(&context, &context.operator));
    let mut stream = operator.stream(&Filter::default(), None).await.unwrap();
    let mut next_event = async || stream.next().await.unwrap().unwrap().parse().unwrap();
    while !matches!(next_event().await, StreamEvent::Ready) {}

    // A runtime must be able to spawn the future.
    let asking = tokio::spawn(async move {
        let stop = CancellationToken::new();
        let stop_once_pending = |_: Notice<'_>| stop.cancel();
        agent.ask_with(NewAsk::new("deploy", JsonText::default()), stop.cancelled(), stop_once_pending).await
    });
    assert!(matches!(asking.await.unwrap(), Err(Refusal::GaveUp)));
    let resolved = loop {
        if let StreamEvent::Resolved(resolved) = next_event().await {
            break resolved;
        }
    };

    let asks = operator.asks(&Filter::default(), Some(State::Expired), Order::Oldest).all().await.unwrap();
    assert_eq!((asks.len(), asks[0].id, asks[0].cause), (1, resolved.id, Some(Cause::Cancelled)));
    let late = operator.answer(resolved.id, &NewAnswer::new(Decision::Approve, asks[0].digest)).send().await;
    assert_eq!(late.unwrap_err().problem().unwrap().code, Code::Expired);
}

#[tokio::test]
async fn an_export_is_read_as_the_bytes_of_its_file() {
    let context = Context::start().await;
    let (wanted, _) = (context.agent.ask(shell("make")).await, context.agent.ask(shell("ls")).await);
    let search = Search { text: Some("make".into()), ..Search::default() };
    let client = library_client(&context, &context.operator);
    let file = client
        .export(&search, &Filter::default(), None, Order::Oldest, ExportFormat::JsonLines)
        .send_raw()
        .await;
    assert_eq!(serde_json::from_slice::<Value>(&file.unwrap()).unwrap()["id"], wanted.id);
}
