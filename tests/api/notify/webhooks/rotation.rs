//! Rotating a secret. `tests/gates` checks the signatures themselves.

use askd_testkit::*;

use super::{Hook, askd, start};
use crate::fixtures::details;

#[tokio::test]
async fn a_rotation_is_logged_and_the_old_secret_signs_for_a_day() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let hook = Hook::add(&app.root(), json!({"url": receiver.url, "types": ["ask.requested"]})).await;
    let (agent, rotate) = (app.agent("bot").await, format!("webhooks rotate {}", hook.json["id"].text()));
    let signatures = async || {
        hook.caught_up().await;
        let before = receiver.deliveries().len();
        agent.ask(shell("ls")).await;
        receiver.until(before + 1).await[before].headers["webhook-signature"]
            .to_str()
            .unwrap()
            .split(' ')
            .count()
    };

    let secret = askd(&app, &rotate).await;
    assert!(secret.starts_with("whsec_") && secret != hook.json["secret"].text(), "{secret}");
    let (state, event) = (app.root().get(&hook.path()).await.ok(), app.events().await.pop().unwrap());
    let expiry = &state["old_secrets_expire_at"];
    assert_eq!([&event["type"], &event["actor"]], ["webhook.rotated", "root"]);
    assert_eq!(details(&event), json!({"webhook_id": hook.json["id"], "old_secrets_expire_at": expiry}));
    assert_eq!(expiry.time() - event["at"].time(), Duration::from_secs(24 * 60 * 60));
    assert_eq!((state.get("secret"), signatures().await), (None, 2));

    app.db.execute("UPDATE webhooks SET old_secrets_expire_at = now()").await;
    assert_eq!(app.root().get(&hook.path()).await.ok()["old_secrets_expire_at"], Value::Null);
    assert_eq!(signatures().await, 1);
    // A secret that has expired does not come back with the next rotation.
    askd(&app, &rotate).await;
    assert_eq!(signatures().await, 2);
}

#[tokio::test]
async fn a_rotation_is_refused_rather_than_drop_a_secret_that_still_signs() {
    let (app, receiver) = (start().await, Receiver::start().await);
    let hook = Hook::to(&app.root(), &receiver).await;
    let rotate = || hook.admin.post(&format!("{}/rotate", hook.path()), json!({}));
    for _ in 0..10 {
        rotate().await.ok();
    }
    rotate().await.problem(409, "conflict").says("10 old secrets");
}
