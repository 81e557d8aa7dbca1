//! A person's own page, their devices, and a terminal's token.

use super::*;

/// The browser's keys from the example in RFC 8291.
fn device() -> Value {
    let p256dh = "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4";
    json!({"endpoint": "http://127.0.0.1:9/push", "keys": {"p256dh": p256dh, "auth": "BTBZMqHH6r4Tts7J_aSIgg"}, "label": "Phone"})
}

#[tokio::test]
async fn a_channel_whose_box_is_not_ticked_is_switched_off() {
    let app = TestApp::start().await;
    let ana = app.operator("ana").await;
    let browser = Browser::sign_in(&app, &ana).await;
    for (ticked, muted) in
        [("push=on", json!(["email"])), ("", json!(["email", "push"])), ("push=on&email=on", json!([]))]
    {
        browser.post("/me", ticked).await.expect(200);
        assert_eq!(ana.get("/v1/me").await.ok()["muted"], muted);
    }
}

#[tokio::test]
async fn a_device_is_added_once_and_removed_only_by_its_owner_or_an_admin() {
    let app = TestApp::with(&[("ASKD_WEBHOOK_ALLOW", "127.0.0.1/32")]).await;
    let (ana, bo) = (app.operator("ana").await, app.operator("bo").await);
    let (ana, bo) = (Browser::sign_in(&app, &ana).await, Browser::sign_in(&app, &bo).await);
    let admin = Browser::sign_in(&app, &app.root()).await;
    let auditor = Browser::sign_in(&app, &app.member("default", "auditor").await).await;
    auditor.post("/inbox/devices", device()).await.problem(403, "forbidden");

    for remover in [&ana, &admin] {
        let added = ana.post("/inbox/devices", device()).await.ok();
        assert_eq!(ana.post("/inbox/devices", device()).await.ok()["id"], added["id"]);
        let remove = format!("/devices/{}/remove", added["id"].text());
        assert!(
            ana.page("/me").await.contains(&remove)
                && admin.page("/principal?name=ana").await.contains(&remove)
        );
        bo.submit(&remove, &[]).await.expect(404);
        remover.submit(&remove, &[]).await.expect(303);
        assert_eq!(ana.get("/inbox/devices").await.ok()["devices"], json!([]));
    }
}

#[tokio::test]
async fn only_a_post_makes_a_terminals_token_and_it_has_the_sessions_rights() {
    let app = TestApp::start().await;
    let portal = app.key(json!({"name": "ana", "role": "operator", "only": {"user": "u-7"}})).await;
    let browser = Browser::sign_in(&app, &portal).await;
    assert!(!browser.page("/terminal").await.contains("id=\"secret\""));
    browser.post_unproven("/terminal", "").await.expect(303);
    assert_eq!(app.db.count("logins").await, 1);

    let page = html(browser.post("/terminal", "").await.expect(200));
    assert!(page.contains("Never give it to an agent"));
    let me = app.with_key(&secret(&page)).get("/v1/me").await.ok();
    assert_eq!((me["name"].text(), &me["only"]), ("ana", &json!({"user": "u-7"})));
}
