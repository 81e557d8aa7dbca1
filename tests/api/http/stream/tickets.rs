use askd_testkit::*;

async fn ticket_of(client: &Client) -> String {
    escape(client.post("/v1/stream/tickets", "").await.created()["ticket"].text())
}

#[tokio::test]
async fn a_ticket_opens_its_holders_view_any_number_of_times_on_any_replica() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let agent = app.agent("bot").await;
    let narrow = app.key(json!({"name": "portal", "role": "operator", "only": {"user": "u-7"}})).await;
    let own = agent.ask(shell("ls")).await;
    let bound = app.agent("other").await.ask(shell("ls").plus(json!({"binding": {"user": "u-7"}}))).await;

    for (holder, visible) in [(&agent, &own), (&narrow, &bound)] {
        let ticket = ticket_of(holder).await;
        assert!(!ticket.contains(&escape(&holder.secret)));
        for server in [&*app, &*app, &replica] {
            let stream = server.anonymous().watch(&format!("ticket={ticket}")).await;
            assert!(stream.view.pending.keys().eq([&visible.id]));
        }
    }
}

#[tokio::test]
async fn a_ticket_opens_nothing_but_the_stream_and_a_key_never_works_in_a_url() {
    let app = TestApp::start().await;
    let operator = app.operator("ops").await;
    let issued = operator.post("/v1/stream/tickets", "").await.created();
    let (ticket, anonymous) = (issued["ticket"].text(), app.anonymous());
    for call in [
        anonymous.get(&format!("/v1/asks?ticket={}", escape(ticket))),
        anonymous.post(&format!("/v1/stream/tickets?ticket={}", escape(ticket)), ""),
        app.with_key(ticket).get("/v1/asks"),
        app.with_key(ticket).post("/v1/stream/tickets", ""),
        anonymous.get(&format!("/v1/stream?ticket={}", operator.secret)),
        anonymous.get(&format!("/v1/stream?key={}", operator.secret)),
        anonymous.get(&format!("/v1/asks?access_token={}", operator.secret)),
    ] {
        call.await.problem(401, "unauthenticated");
    }
}

#[tokio::test]
async fn a_ticket_that_was_changed_anywhere_is_refused() {
    let app = TestApp::start().await;
    let issued = app.root().post("/v1/stream/tickets", "").await.created();
    let ticket = issued["ticket"].text();
    let mut changed = vec![String::new(), ticket[..ticket.len() - 1].to_owned(), format!("{ticket}0")];
    for (index, old) in ticket.char_indices() {
        changed.push(format!(
            "{}{}{}",
            &ticket[..index],
            if old == '1' { '2' } else { '1' },
            &ticket[index + 1..]
        ));
    }
    for ticket in changed {
        app.anonymous()
            .get(&format!("/v1/stream?ticket={}", escape(&ticket)))
            .await
            .problem(401, "unauthenticated");
    }
}

#[tokio::test]
async fn a_tickets_expiry_is_checked_only_on_connecting() {
    let app = TestApp::with(&[("ASKD_TICKET_SECONDS", "2")]).await;
    let (agent, operator) = app.pair().await;
    let issued = operator.post("/v1/stream/tickets", "").await.created();
    let query = format!("ticket={}", escape(issued["ticket"].text()));
    let mut stream = app.anonymous().watch(&query).await;
    assert!(issued["expires_at"].time() <= time::OffsetDateTime::now_utc() + Duration::from_secs(3));

    sleep_past(&issued["expires_at"]).await;
    app.anonymous().get(&format!("/v1/stream?{query}")).await.problem(401, "unauthenticated");
    let ask = agent.ask(shell("ls")).await;
    let after = escape(&stream.expect_for("pending", &ask.id).await.id.unwrap());

    operator.deny(&ask).await.ok();
    let renewed = format!("ticket={}&after={after}", ticket_of(&operator).await);
    app.anonymous().resume(&renewed, &View::default()).await.expect_for("resolved", &ask.id).await;
}

#[tokio::test]
async fn a_ticket_and_its_stream_end_with_the_key() {
    let app = TestApp::start().await;
    let operator = app.operator("ops").await;
    let query = format!("ticket={}", ticket_of(&operator).await);
    let mut stream = app.anonymous().watch(&query).await;
    app.root().revoke_key(&operator).await.ok();
    within(1.0, "ending the stream", stream.until_end()).await;
    app.anonymous().get(&format!("/v1/stream?{query}")).await.problem(401, "unauthenticated");
}
