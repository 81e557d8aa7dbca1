use askd_testkit::*;

#[tokio::test]
async fn an_ask_has_the_same_url_in_a_reply_a_list_a_frame_and_a_refusal() {
    let app = TestApp::with(&[("ASKD_PUBLIC_URL", "HTTPS://Askd.Test:443/")]).await;
    let (agent, operator) = app.pair().await;
    let mut stream = operator.watch("").await;
    let ask = agent.ask(shell("ls")).await;
    let shown = [
        ask.json.clone(),
        operator.list("").await.remove(0),
        stream.expect("pending").await.data,
        operator.watch("").await.view.pending[&ask.id].clone(),
        agent.consume(&ask).await.conflict("still_pending"),
    ];
    for shown in shown {
        assert_eq!(shown["url"], format!("https://askd.test/asks/{}", ask.id));
    }
}

#[tokio::test]
async fn by_default_a_url_is_the_listening_address_whatever_host_the_caller_names() {
    let app = TestApp::with(&[("ASKD_PUBLIC_URL", "")]).await;
    let misleading = |call: Call| call.header("host", "other.test").header("x-forwarded-host", "other.test");
    let ask = misleading(app.agent("bot").await.post("/v1/asks", shell("ls"))).await.created();
    assert_eq!(ask["url"], format!("{}/asks/{}", app.url(), ask["id"].text()));
    let link = misleading(app.root().post("/v1/login-links", "")).await.created();
    assert!(link["url"].text().starts_with(&format!("{}/login/link#", app.url())));
}

#[tokio::test]
async fn a_public_url_that_askd_cannot_serve_stops_the_start() {
    let wrong = [
        "a.test",
        "ftp://a.test",
        "https://a.test/a;b",
        "https://a.test/a b",
        "https://a.test//a",
        "https://a.test/inbox/",
        "https://a.test/v1/askd",
        "https://u:p@a.test",
        "https://a.test?x",
        "https://a.test/#x",
        "http://a\"b",
    ];
    for url in wrong {
        Settings::new("unused")
            .with(&[("ASKD_PUBLIC_URL", url)])
            .run(&["serve"])
            .await
            .failure("ASKD_PUBLIC_URL");
    }
}
