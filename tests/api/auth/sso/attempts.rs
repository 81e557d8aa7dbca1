//! The redirect to the provider, and the callback.

use super::provider::ACCESS_TOKEN;
use super::*;

#[tokio::test]
async fn a_sign_in_that_ends_on_another_replica_leads_to_the_ask_and_answers_it() {
    let Context { app, provider } = Context::start(&[]).await;
    let (other, ask) = (app.replica().await, app.agent("bot").await.ask(shell("ls")).await);
    assert!(provider.script().paths.is_empty());

    let next = format!("/asks/{}", ask.id);
    let url = begin(&app, &next).await;
    let expected = [
        ("tenant", "7"),
        ("response_type", "code"),
        ("client_id", CLIENT),
        ("redirect_uri", "http://askd.test/login/oidc/callback"),
        ("scope", "openid email profile"),
        ("code_challenge_method", "S256"),
    ];
    for (name, value) in expected {
        assert_eq!(query(&url)[name], value);
    }
    let reply = finish(&other, &url, &provider.authorize(&url, ana())).await;
    assert_eq!(reply.header("location"), Some(&*next));
    assert!(reply.header("set-cookie").unwrap().ends_with("Max-Age=28800; HttpOnly; SameSite=Lax"));

    let browser = Browser::from_reply(&app, reply);
    assert_eq!(browser.approve(&ask).await.ok()["ask"]["answer"]["by"], "ana@example.com");
    browser.get("/v1/asks").await.problem(401, "unauthenticated");
    assert_eq!(provider.requests("/userinfo"), 0);
}

#[tokio::test]
async fn a_state_admits_once_although_the_provider_would_take_its_code_again() {
    let Context { app, provider } = Context::start(&[]).await;
    let (other, url) = (app.replica().await, begin(&app, "/").await);
    let code = provider.authorize(&url, ana());
    let replies = all([&*app, &other, &*app, &other].map(|server| finish(server, &url, &code))).await;
    let (admitted, others): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 303);
    assert_eq!(admitted.len(), 1);
    others.into_iter().for_each(|reply| refused(reply, 403, "used already"));
    refused(finish(&app, &url, &provider.authorize(&url, ana())).await, 403, "used already");
}

#[tokio::test]
async fn only_the_browser_that_began_can_finish_and_only_from_the_inboxs_own_page() {
    let Context { app, provider } = Context::start(&[]).await;
    let (url, browser) = (begin(&app, "/").await, Browser::signed_out(&app));
    let (code, state) = (provider.authorize(&url, ana()), query(&url)["state"].clone());
    let wrong = [
        (&*state, "the-proof-that-some-other-browser-keeps", "did not begin in this browser"),
        (&format!("AAAA{state}"), PROOF, "did not begin in this browser"),
        ("", PROOF, "did not begin in this browser"),
        (&state, "short", "needs JavaScript"),
    ];
    for (state, proof, words) in wrong {
        refused(
            browser.submit(CALLBACK, &[("state", state), ("code", &code), ("proof", proof)]).await,
            403,
            words,
        );
    }
    let form = format!("state={state}&code={code}&proof={PROOF}");
    refused(browser.post(CALLBACK, format!("{form}&iss=https://other.test")).await, 403, "another provider");
    let foreign = browser.call("POST", CALLBACK).header("sec-fetch-site", "same-site").body(form.as_str());
    refused(foreign.await, 403, "own pages");
    refused(browser.get(&format!("{CALLBACK}?{form}")).await, 200, "Signing in");
    assert_eq!((provider.requests("/token"), app.db.count("logins").await), (0, 0));

    // The code does not work for another attempt either.
    refused(finish(&app, &begin(&app, "/").await, &code).await, 502, "invalid_grant");
    browser.post(CALLBACK, form).await.expect(303);
}

#[tokio::test]
async fn a_sign_in_leads_only_to_this_site() {
    let Context { app, provider } = Context::start(&[]).await;
    for next in
        ["https://other.test/", "//other.test", "/\\other.test", "/\t/other.test", &"/long".repeat(200)]
    {
        let url = begin(&app, next).await;
        let reply = finish(&app, &url, &provider.authorize(&url, ana())).await.expect(303);
        assert_eq!(reply.header("location"), Some("/"));
    }
}

#[tokio::test]
async fn the_providers_words_stay_text_and_no_secret_reaches_a_page_or_the_log() {
    let mut ctx = Context::start(&[("ASKD_LOG", "debug")]).await;
    let (url, browser) = (begin(&ctx.app, "/").await, Browser::signed_out(&ctx.app));
    let markup = "\"><script>1</script>";
    let relay = browser.page(&format!("{CALLBACK}?error={}", escape(markup))).await;
    let state = &query(&url)["state"];
    let declined =
        [("state", &**state), ("proof", PROOF), ("error", "access_denied"), ("error_description", markup)];
    let declined = html(browser.submit(CALLBACK, &declined).await.expect(403));
    assert!(declined.contains("access_denied"));
    for page in [relay, declined] {
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script>"), "{page}");
    }

    let code = "a-code-that-the-provider-repeats";
    browser.page(&format!("{CALLBACK}?state={state}&code={code}")).await;
    let mut shown = html(finish(&ctx.app, &url, code).await.expect(502));
    shown += &html(ctx.attempt(ana().plus(json!({"nonce": "other"}))).await.expect(502));
    ctx.provider.script().user_info = ana();
    let session = ctx.sign_in(json!({"sub": "id-ana"})).await;
    shown += &json!(ctx.app.events().await).to_string();
    shown += &ctx.app.terminate().await.stderr;
    assert!(shown.contains("a sign-in failed"));
    let secrets = ctx.provider.script().secrets.clone();
    for secret in secrets.iter().map(String::as_str).chain(["s3cret", ACCESS_TOKEN, PROOF, session.token()]) {
        assert!(!shown.contains(secret), "{secret} is in {shown}");
    }
}

#[tokio::test]
async fn a_provider_that_promises_to_name_itself_in_its_answer_must() {
    let Context { app, provider } = Context::start(&[]).await;
    provider.script().discovery["authorization_response_iss_parameter_supported"] = json!(true);
    let url = begin(&app, "/").await;
    let (code, state) = (provider.authorize(&url, ana()), query(&url)["state"].clone());
    refused(finish(&app, &url, &code).await, 502, "has no iss");
    assert_eq!(provider.requests("/token"), 0);
    let named = [("state", &*state), ("code", &*code), ("proof", PROOF), ("iss", &*provider.url)];
    Browser::signed_out(&app).submit(CALLBACK, &named).await.expect(303);
}

#[tokio::test]
async fn each_attempt_of_one_browser_has_its_own_state_nonce_and_verifier() {
    let Context { app, provider } = Context::start(&[]).await;
    let mut addresses = Vec::new();
    for _ in 0..2 {
        let url = begin(&app, "/").await;
        finish(&app, &url, &provider.authorize(&url, ana())).await.expect(303);
        addresses.push(url);
    }
    for name in ["state", "nonce", "code_challenge"] {
        assert_ne!(query(&addresses[0])[name], query(&addresses[1])[name]);
    }
    let secrets = provider.script().secrets.clone();
    assert_eq!(secrets.len(), 6);
    for secret in secrets.iter().map(String::as_str).chain([PROOF]) {
        assert!(!addresses.concat().contains(secret), "{secret} is in {addresses:?}");
    }
}

#[tokio::test]
async fn under_a_path_the_provider_and_the_sign_in_both_lead_back_under_it() {
    let Context { app, provider } = Context::start(&[("ASKD_PUBLIC_URL", "http://askd.test/askd/")]).await;
    let url = begin(&app, "/history").await;
    assert_eq!(query(&url)["redirect_uri"], "http://askd.test/askd/login/oidc/callback");
    let reply = finish(&app, &url, &provider.authorize(&url, ana())).await;
    assert_eq!(reply.expect(303).header("location"), Some("/askd/history"));
}
