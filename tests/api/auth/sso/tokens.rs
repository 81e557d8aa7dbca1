//! Which of the provider's tokens are trusted, and what happens when it fails.

use super::provider::{DISCOVERY, SigningKey};
use super::*;

#[tokio::test]
async fn a_token_that_is_not_the_providers_for_askd_now_and_this_attempt_admits_nobody() {
    let ctx = Context::start(&[]).await;
    let now = time::OffsetDateTime::now_utc().unix_timestamp();
    let cases = [
        (json!({"iss": "https://other.test"}), "another issuer"),
        (json!({"iss": null}), "no usable iss"),
        (json!({"aud": "other"}), "for another client"),
        (json!({"aud": []}), "for another client"),
        (json!({"aud": null}), "no usable aud"),
        (json!({"aud": [CLIENT, "other"]}), "issued to another client"),
        (json!({"azp": "other"}), "issued to another client"),
        (json!({"exp": now - 120}), "has expired"),
        (json!({"exp": null}), "no usable exp"),
        (json!({"exp": "never"}), "no usable exp"),
        (json!({"nbf": now + 3600}), "not valid yet"),
        (json!({"nonce": "other"}), "another sign-in"),
        (json!({"nonce": null}), "another sign-in"),
        (json!({"sub": null}), "no usable sub"),
        (json!({"sub": ""}), "no usable sub"),
        (json!({"sub": "a\0b"}), "no usable sub"),
    ];
    for (change, words) in cases {
        refused(ctx.attempt(ana().plus(change)).await, 502, words);
    }
    assert!(ctx.accounts().await.is_empty());
    ctx.sign_in(ana().plus(json!({"aud": [CLIENT, "other"], "azp": CLIENT}))).await;
}

#[tokio::test]
async fn only_a_signature_by_a_published_public_key_counts() {
    let ctx = Context::start(&[]).await;
    let sound = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"];
    let mut sound = sound.map(|alg| SigningKey::new(alg, alg));
    let (shared, sealing) = (SigningKey::new("HS256", "shared"), SigningKey::new("ES256", "sealing"));
    let published = sound.iter().chain([&shared]).map(|key| key.jwk.clone());
    ctx.provider.script().keys = published.chain([sealing.jwk.plus(json!({"use": "enc"}))]).collect();

    let mut other_padding = SigningKey::new("PS256", "RS256");
    other_padding.header["alg"] = json!("RS256");
    let unsound = [
        (SigningKey::new("none", "ES256"), "public-key algorithm"),
        (shared, "public-key algorithm"),
        (SigningKey::new("ES256", "ES256"), "any of its keys"),
        (SigningKey::new("EdDSA", "EdDSA"), "any of its keys"),
        (SigningKey::new("ES256", "RS256"), "any of its keys"),
        (other_padding, "any of its keys"),
        (sealing, "any of its keys"),
    ];
    for (key, words) in unsound {
        ctx.provider.script().signer = key;
        refused(ctx.attempt(ana()).await, 502, words);
    }
    // Without a `kid`, each key is tried.
    sound[7].header = json!({"alg": "ES384"});
    for key in sound {
        ctx.provider.script().signer = key;
        ctx.sign_in(ana()).await;
    }
}

#[tokio::test]
async fn a_key_that_is_published_without_a_kid_is_tried_for_any() {
    let ctx = Context::start(&[]).await;
    ctx.provider.script().keys[1].as_object_mut().unwrap().remove("kid").unwrap();
    ctx.sign_in(ana()).await;
    ctx.provider.script().signer = SigningKey::new("ES256", "first");
    refused(ctx.attempt(ana()).await, 502, "any of its keys");
}

#[tokio::test]
async fn an_issuer_may_end_in_a_slash() {
    let provider = Provider::start().await;
    let issuer = format!("{}/", provider.url);
    provider.script().discovery["issuer"] = json!(issuer);
    let ctx = Context { app: TestApp::with(&settings(&issuer)).await, provider };
    refused(ctx.attempt(ana()).await, 502, "another issuer");
    ctx.sign_in(ana().plus(json!({"iss": issuer}))).await;
}

#[tokio::test]
async fn a_new_key_is_fetched_at_once_but_not_for_every_unknown_one() {
    let ctx = Context::start(&[]).await;
    for _ in 0..2 {
        ctx.sign_in(ana()).await;
    }
    assert_eq!(ctx.provider.requests("/keys"), 1);

    let (began, new) = (Instant::now(), SigningKey::new("EdDSA", "second"));
    ctx.provider.script().keys = vec![new.jwk.clone()];
    let old = std::mem::replace(&mut ctx.provider.script().signer, new);
    ctx.sign_in(ana()).await;
    ctx.provider.script().signer = old;
    for _ in 0..10 {
        refused(ctx.attempt(ana()).await, 502, "any of its keys");
    }
    assert!(ctx.provider.requests("/keys") as u64 <= 2 + began.elapsed().as_secs() / 10);
}

#[tokio::test]
async fn a_token_endpoint_that_misbehaves_is_named_and_not_followed() {
    let ctx = Context::start(&[]).await;
    let faults = [
        (307, String::new(), "redirect"),
        (500, "<h1>Oops</h1>".into(), "token endpoint answered 500"),
        (401, json!({"error": "invalid_client"}).to_string(), "invalid_client"),
        (200, "[]".into(), "other than a JSON object"),
        (200, "{}".into(), "no ID token"),
        (200, json!({"id_token": "a.b.c"}).to_string(), "not signed"),
        (200, " ".repeat(2 << 20), "more than 1048576 bytes"),
    ];
    for (status, body, words) in faults {
        ctx.provider.script().faults.insert("/token", (status, body));
        refused(ctx.attempt(ana()).await, 502, words);
    }
    assert_eq!(ctx.provider.requests("/elsewhere"), 0);
}

#[tokio::test]
async fn a_provider_that_is_down_or_misdescribed_stops_only_single_sign_on_and_only_meanwhile() {
    let ctx = Context::start(&[]).await;
    let (app, provider) = (&ctx.app, &ctx.provider);
    let until = async |words: &str| {
        let press = || Browser::signed_out(app).submit("/login/oidc", &[("proof", PROOF)]);
        eventually(words, async || press().await.text.contains(words)).await;
    };
    provider.script().faults.insert(DISCOVERY, (503, String::new()));
    until("discovery document answered 503").await;
    assert!(Browser::sign_in(app, &app.root()).await.is_signed_in().await);
    app.anonymous().get("/readyz").await.expect(200);

    let sound = provider.script().discovery.clone();
    provider.script().discovery = sound.plus(json!({"issuer": format!("{}/", provider.url)}));
    provider.script().faults.clear();
    until("ASKD_OIDC_ISSUER must be exactly that").await;
    provider.script().discovery = sound.plus(json!({"authorization_endpoint": "http://login.test/"}));
    until("no https address as authorization_endpoint").await;
    provider.script().discovery =
        sound.plus(json!({"token_endpoint_auth_methods_supported": ["client_secret_post"]}));
    until("Go on to").await;
    ctx.sign_in(ana()).await;
}

#[tokio::test]
async fn a_provider_that_never_answers_is_given_up_on() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let app = TestApp::with(&settings(&format!("http://{}", silent.local_addr().unwrap()))).await;
    let press = Browser::signed_out(&app).submit("/login/oidc", &[("proof", PROOF)]);
    refused(press.await, 502, "did not answer within 10 seconds");
}
