//! The pending list opens on the asks that are the viewer's to answer.

use super::*;
use crate::fixtures::{call, set_policy, token};

async fn with_refunds_for_finance() -> TestApp {
    let app = TestApp::start().await;
    let rules = json!({"rules": [
        {"name": "refunds", "when": "action.name == 'refund'", "then": "ask", "groups": ["finance"], "approvals": 2},
        {"name": "others", "when": "true", "then": "ask", "groups": ["platform"]},
    ]});
    app.root().call("PUT", "/v1/policy").body(rules.to_string()).await.ok();
    app
}

#[tokio::test]
async fn an_approvers_one_ask_is_first_however_many_others_came_before_it() {
    let app = with_refunds_for_finance().await;
    let agent = app.agent("bot").await;
    let others = agent.ask_many(250, shell("ls")).await;
    let refund = agent.ask(json!({"action": {"name": "refund"}})).await;
    let ana = app.key(json!({"name": "ana", "role": "operator", "groups": ["finance"]})).await;
    let browser = Browser::sign_in(&app, &ana).await;

    assert_eq!(linked(&browser.page("/").await), [&refund.id]);
    assert_eq!(linked(&browser.page("/inbox/rows?cursor=0").await), [&refund.id]);
    for path in ["/?show=all", "/?agent=bot"] {
        assert_eq!(linked(&browser.page(path).await).len(), 200, "{path}");
    }
    assert!(browser.page(&format!("/asks/{}", others[0].id)).await.contains("You cannot answer this ask"));

    browser.approve(&refund).await.ok();
    assert!(linked(&browser.page("/").await).is_empty());
}

#[tokio::test]
async fn an_auditor_sees_every_pending_ask_and_is_no_voter() {
    let app = with_refunds_for_finance().await;
    let ask = app.agent("bot").await.ask(shell("ls")).await;
    let browser = Browser::sign_in(&app, &app.member("default", "auditor").await).await;
    let page = browser.page("/").await;
    assert_eq!(linked(&page), [&ask.id]);
    assert!(!page.contains("Whose asks") && !page.contains("Notify me"), "{page}");
    assert!(browser.get("/inbox/pulse").await.ok()["voter"].is_null());
}

#[tokio::test]
async fn the_policy_page_names_the_groups_that_have_no_member() {
    let app = with_refunds_for_finance().await;
    app.key(json!({"name": "ana", "role": "operator", "groups": ["finance"]})).await;
    let browser = Browser::sign_in(&app, &app.root()).await;
    assert!(browser.page("/policy").await.contains("The group platform has no member"));

    let draft = "[[rules]]\nname = 'a'\nwhen = 'true'\nthen = 'ask'\ngroups = ['finanse']\nslack_channel = 'C012'\n\
        remind_after = '10m'\nescalate = { after = '15m', groups = ['finance'] }";
    let form = [("draft", draft), ("version", "1")];
    assert!(
        html(browser.submit("/policy/test", &form).await.expect(200))
            .contains("The group finanse has no member")
    );
    browser.submit("/policy/apply", &form).await.expect(303);
    let page = browser.page("/policy").await;
    for says in ["Slack channel C012", "Reminds after 10m", "Escalates to finance after 15m"] {
        assert!(page.contains(says), "{says}: {page}");
    }
}

#[tokio::test]
async fn an_end_users_ask_is_not_staffs_and_neither_their_token_nor_a_portals_key_signs_in() {
    let app = TestApp::start().await;
    set_policy(&app, json!([{"name": "all", "when": "true", "then": "ask", "user": true}])).await;
    let ask = app.agent("bot").await.ask(call("ls")).await;
    let browser = Browser::sign_in(&app, &app.operator("ops").await).await;
    assert!(linked(&browser.page("/").await).is_empty());
    let page = browser.page(&format!("/asks/{}", ask.id)).await;
    says(&page, &["Needs the end user", "You cannot answer this ask", "Revoke"]);
    browser.post(&format!("/inbox/asks/{}/revoke", ask.id), "").await.ok();
    assert_eq!(app.root().read(&ask).await["cause"], "revoked");

    let portal = app.member("default", "portal").await;
    for secret in [token(&portal, "u-7").await.secret, portal.secret] {
        let refused = Browser::signed_out(&app).offer_key(&secret).await;
        assert!(refused.header("set-cookie").is_none() && refused.text.contains("Sign in with an operator"));
    }
}
