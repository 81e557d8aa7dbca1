use askd_testkit::*;

use super::{Hook, start};

/// Ways to write the listener's own address.
const HOSTS: [&str; 5] = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];

fn body(host: &str, receiver: &Receiver) -> Value {
    json!({"url": format!("http://{host}:{}/", receiver.port)})
}

#[tokio::test]
async fn a_loopback_address_is_refused_however_it_is_written() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    for host in HOSTS {
        let reply = app.root().post("/v1/webhooks", body(host, &receiver)).await;
        reply.invalid("/url").says("a loopback address").says("ASKD_WEBHOOK_ALLOW");
    }
    assert_eq!(app.db.count("webhooks").await, 0);
}

#[tokio::test]
async fn the_rule_is_applied_again_to_the_address_that_would_be_dialled() {
    let (mut app, receiver) = (start().await, Receiver::start().await);
    let mut hooks = Vec::new();
    for host in &HOSTS[..4] {
        let only_asks = body(host, &receiver).plus(json!({"types": ["ask.requested"]}));
        hooks.push(Hook::add(&app.root(), only_asks).await);
    }
    let agent = app.agent("bot").await;
    agent.ask(shell("ls")).await;
    for hook in &hooks {
        hook.caught_up().await;
    }
    assert_eq!(receiver.seqs().len(), hooks.len());

    app.settings = app.settings.without(ALLOW_LOOPBACK.0);
    app.restart().await;
    agent.ask(shell("ls")).await;
    for hook in &hooks {
        let state = hook.failing().await;
        assert!(state["last_error"].text().contains("a loopback address"), "{state}");
    }
    assert_eq!(receiver.seqs().len(), hooks.len());
}

#[tokio::test]
async fn neither_a_redirect_nor_a_proxy_takes_a_delivery_elsewhere() {
    let (receiver, elsewhere) = (Receiver::start().await, Receiver::start().await);
    let proxy = format!("http://127.0.0.1:{}", elsewhere.port);
    let app = TestApp::with(&[ALLOW_LOOPBACK, ("http_proxy", &proxy), ("ALL_PROXY", &proxy)]).await;
    receiver.answer(307, &[("location", &elsewhere.url)]);
    let hook = Hook::add(&app.root(), json!({"url": format!("{}?a=b", receiver.url)})).await;
    app.agent("bot").await;

    assert_eq!(
        hook.failing().await["last_error"],
        "the endpoint answered 307, and redirects are not followed"
    );
    assert_eq!(receiver.deliveries()[0].uri, "/hook?a=b");
    assert!(elsewhere.deliveries().is_empty());
}

#[tokio::test]
async fn a_setting_that_is_no_range_stops_the_start() {
    let settings =
        Settings::new(&Database::create().await.url()).with(&[(ALLOW_LOOPBACK.0, "127.0.0.1/32,intranet")]);
    settings.run(&["serve"]).await.failure(r#"ASKD_WEBHOOK_ALLOW has "intranet""#);
}
