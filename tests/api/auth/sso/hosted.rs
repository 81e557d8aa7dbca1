//! What well-known providers do differently, as their documentation describes it.

use super::*;

#[tokio::test]
async fn an_address_that_authentik_does_not_vouch_for_is_refused_with_both_ways_out() {
    let ctx = Context::start(&[]).await;
    let unverified = ana().plus(json!({"email_verified": false}));
    ctx.provider.script().user_info = unverified.clone();
    for way_out in ["scope mapping", "ASKD_OIDC_NAME_CLAIM"] {
        refused(ctx.attempt(unverified.clone()).await, 403, way_out);
    }
}

#[tokio::test]
async fn someone_in_too_many_entra_groups_is_told_what_to_change() {
    let ctx = Context::start(&[]).await;
    ctx.provider.script().user_info = json!({"sub": "id-ana"});
    let overage = json!({
        "groups": null,
        "_claim_names": {"groups": "src1"},
        "_claim_sources": {"src1": {"endpoint": format!("{}/getMemberObjects", ctx.provider.url)}},
    });
    refused(ctx.attempt(ana().plus(overage)).await, 403, "only the groups assigned to the application");
    assert_eq!(ctx.provider.requests("/getMemberObjects"), 0);
}

#[tokio::test]
async fn entras_common_issuer_is_refused_with_advice_that_can_be_followed() {
    let ctx = Context::start(&[]).await;
    ctx.provider.script().discovery["issuer"] = json!("https://login.microsoftonline.com/{tenantid}/v2.0");
    let reply = Browser::signed_out(&ctx.app).submit("/login/oidc", &[("proof", PROOF)]).await;
    refused(reply, 502, "tenant ID");
}

#[tokio::test]
async fn another_account_is_asked_for_with_the_prompt_that_the_provider_takes() {
    // askd only puts the authorization endpoint in a link, so nothing is sent to Google.
    let cases = [
        (json!({"authorization_endpoint": "https://accounts.google.com/o/oauth2/v2/auth"}), "select_account"),
        (json!({"prompt_values_supported": ["login", "select_account"]}), "select_account"),
        (json!({}), "login"),
    ];
    for (published, prompt) in cases {
        let Context { app, provider } = Context::start(&[]).await;
        let discovery = provider.script().discovery.clone();
        provider.script().discovery = discovery.plus(published);
        let form = [("proof", PROOF), ("afresh", "true")];
        let reply = Browser::signed_out(&app).submit("/login/oidc", &form).await.expect(200);
        assert_eq!(
            query(reply.header("refresh").unwrap().strip_prefix("0; url=").unwrap())["prompt"],
            prompt
        );
    }
}
