use askd_testkit::*;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ed25519_dalek::SigningKey;

const SEED: [u8; 32] = [7; 32];

/// The seed in the PKCS#8 wrapping that `openssl genpkey -algorithm ed25519` writes.
fn pem() -> String {
    let der = [&hex::decode("302e020100300506032b657004220420").unwrap(), &SEED[..]].concat();
    format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", STANDARD.encode(der))
}

async fn receipt_from(server: &Server) -> Value {
    let (agent, operator) = server.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    agent.consume(&ask).await.ok()["receipt"].take()
}

#[tokio::test]
async fn a_generated_key_is_shared_by_replicas_and_outlives_a_restart() {
    let mut app = TestApp::start().await;
    let replica = app.replica().await;
    let jwks = app.jwks().await;
    assert_eq!(jwks["keys"].list().len(), 1);
    assert_eq!(jwks["keys"][0].get("d"), None, "the private half is published");
    verify_jws(receipt_from(&replica).await.text(), &jwks).unwrap();
    app.restart().await;
    assert_eq!(app.jwks().await, jwks);
}

#[tokio::test]
async fn a_key_from_a_setting_or_a_file_signs_and_is_not_stored() {
    let public = URL_SAFE_NO_PAD.encode(SigningKey::from_bytes(&SEED).verifying_key());
    for (name, value) in [
        ("ASKD_SIGNING_KEY", STANDARD.encode(SEED)),
        ("ASKD_SIGNING_KEY", pem()),
        ("ASKD_SIGNING_KEY_FILE", Sandbox::file(pem())),
        ("ASKD_SIGNING_KEY_FILE", Sandbox::file(STANDARD.encode(SEED) + "\n")),
    ] {
        let app = TestApp::with(&[(name, &value)]).await;
        let (receipt, jwks) = (app.verify(&receipt_from(&app).await).await, app.jwks().await);
        let signer = jwks["keys"].list().iter().find(|key| key["kid"] == receipt.header["kid"]).unwrap();
        assert_eq!(signer["x"], public, "{name}={value}");
        let stored: String =
            app.db.scalar("SELECT coalesce(json_agg(k)::text, '') FROM signing_keys k").await;
        assert!(!stored.contains(&hex::encode(SEED)) && !stored.contains(&URL_SAFE_NO_PAD.encode(SEED)));
    }
}

#[tokio::test]
async fn a_signing_key_that_cannot_be_read_stops_the_start() {
    let db = Database::create().await;
    let short = STANDARD.encode(&SEED[1..]);
    let missing = Sandbox::folder().join("missing.pem");
    for setting in [
        ("ASKD_SIGNING_KEY", short.as_str()),
        ("ASKD_SIGNING_KEY_FILE", &Sandbox::file("not a key")),
        ("ASKD_SIGNING_KEY_FILE", missing.to_str().unwrap()),
    ] {
        let output = Settings::new(&db.url()).with(&[setting]).run(&["serve"]).await;
        output.failure("signing");
        assert!(!output.stderr.contains(&short));
    }
}

#[tokio::test]
async fn receipts_of_an_earlier_configured_key_still_verify() {
    let mut app = TestApp::with(&[("ASKD_SIGNING_KEY", &pem())]).await;
    let old = receipt_from(&app).await;
    app.settings = app.settings.with(&[("ASKD_SIGNING_KEY", &STANDARD.encode([8; 32]))]);
    app.restart().await;
    let new = receipt_from(&app).await;
    assert_ne!(app.verify(&old).await.header["kid"], app.verify(&new).await.header["kid"]);
}

#[tokio::test]
async fn a_consume_that_waited_through_a_rotation_is_signed_with_the_new_key() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask(shell("ls")).await;
    let waiting = agent.post(&ask.path("/consume?wait=60"), ask.claim()).spawn();
    app.until_metric("askd_waiters", 1).await;

    let new_kid = app.run(&["signing-key", "rotate"]).await.success();
    let signs_anew = async || app.verify(&receipt_from(&app).await).await.header["kid"] == new_kid;
    eventually("the new key signs", signs_anew).await;
    operator.approve(&ask).await.ok();
    assert_eq!(app.verify(&waiting.await.unwrap().ok()["receipt"]).await.header["kid"], new_kid);
}

#[tokio::test]
async fn after_a_rotation_old_receipts_verify_until_their_key_is_retired() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let attempt = json!({"attempt": new_id()});
    let old = agent.consume_with(&ask, attempt.clone()).await.ok()["receipt"].take();
    let old_kid = app.verify(&old).await.header["kid"].text().to_owned();

    let new_kid = app.run(&["signing-key", "rotate"]).await.success();
    assert_ne!(new_kid, old_kid);
    for (signer, verifier) in [(&*app, &replica), (&replica, &*app)] {
        // A receipt must verify against any replica's keys from the moment that it exists.
        let signs_anew = async || verifier.verify(&receipt_from(signer).await).await.header["kid"] == new_kid;
        eventually("the new key signs", signs_anew).await;
    }
    replica.verify(&old).await;
    assert_eq!(agent.on(&replica).consume_with(&ask, attempt).await.ok()["receipt"], old);
    let listed = app.run(&["signing-key", "list"]).await.success();
    assert!(listed.contains(&old_kid) && listed.contains(&new_kid), "{listed}");

    app.run(&["signing-key", "retire", &new_kid]).await.failure("rotate");
    app.run(&["signing-key", "retire", "no-such-kid"]).await.failure("signing-key list");
    app.run(&["signing-key", "retire", &old_kid]).await.success();
    eventually("the old key is gone", async || verify_jws(old.text(), &replica.jwks().await).is_err()).await;
    replica.verify(&receipt_from(&app).await).await;
}

#[tokio::test]
async fn a_replica_whose_key_is_retired_says_so_and_consumes_nothing() {
    let app = TestApp::with(&[("ASKD_SIGNING_KEY", &pem())]).await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let pending = agent.ask(shell("pwd")).await;
    let waiting = agent.post(&pending.path("/consume?wait=60"), pending.claim()).spawn();
    app.until_metric("askd_waiters", 1).await;
    app.run(&["signing-key", "retire", app.jwks().await["keys"][0]["kid"].text()]).await.success();

    let cause = "signing key has been retired";
    waiting.await.unwrap().problem(503, "unavailable").says(cause);
    for call in [agent.consume(&ask), app.root().get("/v1/checkpoint"), app.anonymous().get("/readyz")] {
        call.await.problem(503, "unavailable").says(cause);
    }
    app.run(&["health", "--url", &app.url()]).await.failure(cause);
    app.run(&["serve"]).await.failure(cause);
    assert!(!app.process.stderr().contains("database is unavailable"));
    assert_eq!(agent.read(&ask).await["state"], "approved");
}
