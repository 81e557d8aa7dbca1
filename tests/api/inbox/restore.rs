//! What a restore does to sessions, and what the inbox says of it.

use super::*;

#[tokio::test]
async fn a_restore_ends_sessions_and_links_warns_of_each_pending_ask_and_tells_admins_until_one_dismisses_it()
{
    let app = TestApp::start().await;
    let ((agent, operator), admin) = (app.pair().await, app.member("default", "admin").await);
    let (old, before, link) =
        (agent.ask(shell("ls")).await, Browser::sign_in(&app, &operator).await, link_token(&operator).await);
    assert!(!Browser::sign_in(&app, &admin).await.page("/").await.contains("restored"));

    app.db.run_script(&app.db.dump_to_replace().await).await;
    assert!(!before.is_signed_in().await);
    let new = agent.ask(shell("pwd")).await;
    Browser::signed_out(&app).submit("/login/link", &[("token", &link), ("proof", PROOF)]).await.expect(403);

    let (browser, as_admin) = (Browser::sign_in(&app, &operator).await, Browser::sign_in(&app, &admin).await);
    let is_warned = async |ask: &Ask| {
        browser.page(&format!("/asks/{}", ask.id)).await.contains("may have been answered before")
    };
    assert!(is_warned(&old).await && !is_warned(&new).await);
    assert_eq!(browser.page("/").await.matches("may have been answered").count(), 1);

    let notice = "policy and webhooks are as of the backup";
    assert!(as_admin.page("/").await.contains(notice) && !browser.page("/").await.contains(notice));
    browser.post("/restore/dismiss", "").await.expect(403);
    as_admin.post("/restore/dismiss", "").await.expect(303);
    let last = app.events().await.pop().unwrap();
    assert_eq!([&last["type"], &last["actor"]], ["database.restore_dismissed", "admin"]);
    assert!(!Browser::sign_in(&app, &app.root()).await.page("/").await.contains(notice));
}
