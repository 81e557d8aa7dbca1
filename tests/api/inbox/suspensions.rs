//! Suspending and resuming from the inbox.

use super::*;

#[tokio::test]
async fn an_operator_suspends_an_agent_from_its_ask_and_resumes_it() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let (browser, ask) = (Browser::sign_in(&app, &operator).await, agent.ask(shell("ls")).await);
    assert!(browser.page(&format!("/asks/{}", ask.id)).await.contains("/suspended?name=bot"));
    assert!(
        html(browser.submit("/suspend", &[("name", "bto")]).await.expect(404))
            .contains("Nobody here has that name")
    );
    assert!(
        html(browser.submit("/suspend", &[("name", "root")]).await.expect(403)).contains("Only an admin")
    );

    browser.submit("/suspend", &[("name", " bot ")]).await.expect(303);
    agent.post("/v1/asks", shell("ls")).await.problem(403, "suspended");
    assert!(browser.page("/suspended").await.contains("Resume bot"));
    browser.submit("/resume", &[("name", "bot")]).await.expect(303);
    agent.ask(shell("ls")).await;
}

#[tokio::test]
async fn a_suspended_person_is_signed_out_and_cannot_sign_in() {
    let app = TestApp::start().await;
    let operator = app.operator("ann").await;
    let (browser, admin) =
        (Browser::sign_in(&app, &operator).await, Browser::sign_in(&app, &app.root()).await);
    admin.submit("/suspend", &[("name", "ann")]).await.expect(303);
    Browser::signed_out(&app)
        .submit("/login", &[("key", &operator.secret), ("proof", PROOF)])
        .await
        .expect(403);

    admin.submit("/resume", &[("name", "ann")]).await.expect(303);
    assert!(!browser.is_signed_in().await && Browser::sign_in(&app, &operator).await.is_signed_in().await);
}
