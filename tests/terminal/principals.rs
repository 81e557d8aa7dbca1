//! `suspend` and `resume`.

use askd_testkit::*;

use crate::context::Context;

#[tokio::test]
async fn an_agent_is_suspended_and_resumed() {
    let ctx = Context::start().await;
    ctx.agent.ask(shell("make")).await;
    assert_eq!(ctx.askd(&["suspend", "bot"]).await.success(), "Suspended bot, and ended 1 ask and 0 grants.");
    ctx.agent.post("/v1/asks", shell("make")).await.problem(403, "suspended");
    ctx.askd(&["suspend", "nobody"]).await.failure("has that name");
    assert_eq!(ctx.askd(&["resume", "bot"]).await.success(), "Resumed bot.");
    ctx.agent.ask(shell("make")).await;
}
