//! Issuing tokens, and how they end.

use askd_testkit::*;

use super::{Shop, refund};
use crate::fixtures::{change, token};

#[tokio::test]
async fn a_token_stores_nothing_works_on_any_replica_and_cannot_be_altered() {
    let Shop { app, agent, portal, customer, .. } = Shop::open().await;
    let ask = agent.ask(refund("small", "u-7")).await;
    let stored =
        async || (app.db.count("keys").await, app.db.count("events").await, app.db.count("logins").await);
    let before = stored().await;
    let other = token(&portal, "u-8").await;
    assert_eq!(stored().await, before);
    customer.on(&app.replica().await).read(&ask).await;

    // The signature comes first, and the user last.
    let forged =
        [&other.secret[..other.secret.len() - 4], &customer.secret[customer.secret.len() - 4..]].concat();
    for wrong in [&forged, &customer.secret[..60], "askd_user_"] {
        app.with_key(wrong).get("/v1/asks").await.problem(401, "unauthenticated");
    }
    for (body, pointer) in
        [(json!({"user": ""}), "/user"), (json!({"user": "u", "ttl_seconds": 3601}), "/ttl_seconds")]
    {
        portal.post("/v1/tokens", body).await.invalid(pointer);
    }
}

#[tokio::test]
async fn a_token_and_its_streams_end_at_its_deadline_and_with_the_portals_key() {
    let Shop { app, portal, customer, .. } = Shop::open().await;
    let issued = portal.post("/v1/tokens", json!({"user": "u-7", "ttl_seconds": 4})).await.created();
    let brief = app.with_key(issued["token"].text());
    let ticket = brief.post("/v1/stream/tickets", "").await.created();
    let mut by_ticket = app.anonymous().watch(&format!("ticket={}", ticket["ticket"].text())).await;
    brief.watch("").await.until_end().await;
    by_ticket.until_end().await;
    eventually("the token has expired", async || brief.get("/v1/asks").await.status == 401).await;

    let replica = app.replica().await;
    let mut stream = customer.on(&replica).watch("").await;
    app.root().revoke_key(&portal).await.ok();
    customer.get("/v1/asks").await.problem(401, "unauthenticated");
    stream.until_end().await;
}

#[tokio::test]
async fn a_portal_is_no_person_and_its_filter_and_suspension_reach_its_tokens() {
    let Shop { app, agent, customer, .. } = Shop::open().await;
    change(&app, "shop", json!({"role": "operator"})).await.problem(409, "conflict");
    change(&app, "secret-ann", json!({"role": "portal"})).await.problem(409, "conflict");
    app.root().post("/v1/invitations", json!({"name": "new", "role": "portal"})).await.invalid("/role");

    let narrow = app.key(json!({"name": "eu", "role": "portal", "only": {"region": "eu"}})).await;
    let inside =
        agent.ask(refund("small", "").plus(json!({"binding": {"user": "u-7", "region": "eu"}}))).await;
    let outside = agent.ask(refund("small", "u-7")).await;
    let european = token(&narrow, "u-7").await;
    assert_eq!(european.list_ids("").await, [inside.id.as_str()]);
    european.approve(&outside).await.problem(404, "not_found");

    app.root().post("/v1/principals/shop/suspend", "").await.ok();
    customer.approve(&outside).await.problem(401, "unauthenticated");
}
