use askd_testkit::*;

use super::{Browser, PROOF, link_token};

#[tokio::test]
async fn links_sessions_and_their_streams_work_behind_a_transaction_pooler() {
    let db = Database::create().await;
    let (_pooler, url) = db.behind_pgbouncer().await;
    let settings = Settings::new(&url);
    let (one, other) = (settings.serve().await, settings.serve().await);
    let (agent, operator) = one.pair().await;
    for _ in 0..5 {
        let form = [("token", &*link_token(&operator).await), ("proof", PROOF)];
        let browser = Browser::from_reply(&one, Browser::signed_out(&one).submit("/login/link", &form).await);
        Browser::signed_out(&other).submit("/login/link", &form).await.expect(403);

        let mut stream = browser.on(&other).watch().await;
        let ask = agent.ask(shell("ls")).await;
        stream.expect_for("pending", &ask.id).await;
        browser.on(&other).approve(&ask).await.ok();
        for reply in
            all(["/", "/history", "/grants"].repeat(3).into_iter().map(|path| browser.get(path))).await
        {
            reply.expect(200);
        }
        browser.submit("/logout", &[]).await.expect(303);
        stream.until_end().await;
    }
}
