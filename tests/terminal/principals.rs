//! `suspend` and `resume`.

use askd_testkit::*;

use crate::desk::Desk;

#[tokio::test]
async fn an_agent_is_suspended_and_resumed() {
    let desk = Desk::start().await;
    desk.agent.ask(shell("make")).await;
    assert_eq!(
        desk.askd(&["suspend", "bot"]).await.success(),
        "Suspended bot, and ended 1 ask and 0 grants."
    );
    desk.agent.post("/v1/asks", shell("make")).await.problem(403, "suspended");
    desk.askd(&["suspend", "nobody"]).await.failure("has that name");
    assert_eq!(desk.askd(&["resume", "bot"]).await.success(), "Resumed bot.");
    desk.agent.ask(shell("make")).await;
}
