//! A failover can take back events that a replica has read. Their numbers then go to others.

use askd_testkit::*;

use super::{Hook, start};

#[tokio::test]
async fn events_that_take_the_numbers_of_lost_ones_are_delivered() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let agent = app.agent("bot").await;
    receiver.answer(503, &[("retry-after", "200")]);
    let hook = Hook::to(&app.root(), &receiver).await;
    let standby = app.db.dump().await;
    agent.ask_many(3, shell("lost")).await;
    hook.failing().await;
    // The replica reads all three at once, delivers two, and waits for the answer to the third.
    receiver.answer(200, &[]);
    receiver.hang_after(3);
    hook.replay(hook.start()).await.ok();
    receiver.until(4).await;

    // The standby has the replica's claim, but not those events.
    let claim =
        "SELECT format('UPDATE public.cursors SET holder = %L, replays = %s;', holder, replays) FROM cursors";
    app.db.restore(&[standby, app.db.scalar(claim).await].join("\n")).await;
    receiver.hang_after(usize::MAX);
    let mut asks = Vec::new();
    // A request may yet meet a connection that the failover ended.
    eventually("three asks are made", async || {
        let reply = agent.post("/v1/asks", shell("kept")).await;
        if reply.status != 503 {
            asks.push(reply.created()["id"].take());
        }
        asks.len() == 3
    })
    .await;

    eventually("they are delivered, in order", async || {
        Vec::from_iter(receiver.deliveries().iter().map(|it| it.body["data"]["ask_id"].clone()))
            .ends_with(&asks)
    })
    .await;
}

#[tokio::test]
async fn a_failover_between_two_pages_of_a_backlog_skips_nothing() {
    const PAGE: usize = 200;
    let (app, receiver) = (start().await, Receiver::start().await);
    app.agent("bot").await.ask_many(PAGE, shell("ls")).await;
    receiver.hang_after(PAGE - 1);
    let hook = Hook::to(&app.root(), &receiver).await;
    hook.replay(0).await.ok();
    let lost = receiver.until(PAGE).await.swap_remove(PAGE - 1);

    // A replica tells different events apart by their hashes.
    let replace = format!("UPDATE events SET hash = sha256(hash) WHERE seq >= {}", lost.seq());
    app.db.execute(&format!("SET LOCAL session_replication_role = replica; {replace}")).await;
    receiver.hang_after(usize::MAX);

    hook.caught_up().await;
    let mut deliveries = receiver.deliveries();
    deliveries.retain(|it| it.seq() == lost.seq() && it.headers["webhook-id"] != lost.headers["webhook-id"]);
    assert!(!deliveries.is_empty(), "the new event {} was skipped", lost.seq());
}
