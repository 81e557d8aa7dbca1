use std::collections::BTreeSet;

use askd_testkit::*;
use nix::sys::signal::Signal;

use super::{Hook, start};

/// Keeps the first occurrence of each `seq`.
fn without_repeats(mut seqs: Vec<i64>) -> Vec<i64> {
    let mut seen = BTreeSet::new();
    seqs.retain(|seq| seen.insert(*seq));
    seqs
}

/// The second replica starts after the webhook is there, so that it competes from the first event.
async fn two_replicas_deliver_once(settings: Settings) {
    let (one, receiver) = (settings.serve().await, Receiver::start().await);
    let agent = one.agent("bot").await;
    let hook = Hook::to(&one.root(), &receiver).await;
    let other = settings.serve().await;
    for server in [&one, &other].repeat(10) {
        agent.on(server).ask_many(3, shell("ls")).await;
    }
    let expected = hook.expected().await;
    assert_eq!((receiver.seqs(), expected.len()), (expected, 60));
}

#[tokio::test]
async fn two_replicas_deliver_each_event_once() {
    let db = Database::create().await;
    two_replicas_deliver_once(Settings::new(&db.url()).with(&[ALLOW_LOOPBACK])).await;
}

#[tokio::test]
async fn two_replicas_behind_a_transaction_pooler_deliver_each_event_once() {
    let db = Database::create().await;
    let (_pooler, url) = db.behind_pgbouncer().await;
    two_replicas_deliver_once(Settings::new(&url).with(&[ALLOW_LOOPBACK])).await;
}

#[tokio::test]
async fn a_replica_that_stops_saves_its_place_and_frees_the_webhook() {
    let (mut app, receiver) = (start().await, Receiver::start().await);
    let agent = app.agent("bot").await;
    receiver.hang_after(5);
    let hook = Hook::to(&app.root(), &receiver).await;
    agent.ask_many(10, shell("ls")).await;
    receiver.until(6).await;
    app.terminate().await.success();
    assert_eq!(
        app.db.count(&format!("cursors WHERE holder IS NULL AND seq = {}", hook.start() + 5)).await,
        1
    );

    receiver.hang_after(usize::MAX);
    app.restart().await;
    let mut expected = hook.expected().await;
    expected.insert(5, expected[5]);
    assert_eq!(receiver.seqs(), expected);
}

#[tokio::test]
async fn killing_the_replicas_during_deliveries_loses_none() {
    let (mut app, receiver) = (start().await, Receiver::start().await);
    let agent = app.agent("bot").await;
    receiver.hang_after(0);
    let hook = Hook::to(&app.root(), &receiver).await;
    let mut other = app.replica().await;
    agent.ask_many(100, shell("ls")).await;
    let mut unanswered = Vec::new();
    for answered in [30, 70] {
        receiver.hang_after(answered);
        unanswered.push(receiver.until(answered + 1).await[answered].seq());
        tokio::join!(app.restart(), other.restart());
    }
    receiver.hang_after(usize::MAX);

    let expected = hook.expected().await;
    assert_eq!((without_repeats(receiver.seqs()), expected.len()), (expected, 100));
    for seq in unanswered {
        assert!(receiver.seqs().iter().filter(|it| **it == seq).count() > 1, "{seq} did not come again");
    }
}

#[tokio::test]
async fn a_frozen_replica_is_replaced_and_neither_sends_nor_moves_the_cursor_when_it_wakes() {
    let (mut app, receiver) = (start().await, Receiver::start().await);
    let (agent, mut other) = (app.agent("bot").await, app.replica().await);
    // This makes sure that the first replica is the one that claims the webhook.
    other.process.signal(Signal::SIGSTOP);
    receiver.hang_after(3);
    let hook = Hook::to(&app.root(), &receiver).await;
    agent.ask_many(10, shell("ls")).await;
    receiver.until(4).await;
    hook.until("its place is saved", |state| state["position"] == hook.start() + 3).await;
    app.process.signal(Signal::SIGSTOP);
    other.process.signal(Signal::SIGCONT);
    // The signal takes a moment to arrive, and a response in that time would let the first replica continue.
    receiver.until(5).await;
    receiver.hang_after(usize::MAX);
    let hook = Hook { admin: other.root(), ..hook };
    hook.caught_up().await;

    app.process.signal(Signal::SIGCONT);
    agent.ask(shell("ls")).await;
    // When it stops, it saves its position in every webhook that it believes it still holds.
    app.terminate().await.success();
    let mut expected = hook.expected().await;
    expected.insert(3, expected[3]);
    assert_eq!(receiver.seqs(), expected);
}
