use askd_testkit::*;

use super::{Browser, PROOF, html, link_token};

#[tokio::test]
async fn failed_sign_ins_are_logged_and_limited_but_never_keep_out_a_good_key_or_link() {
    let mut app = TestApp::start().await;
    let (browser, link) = (Browser::signed_out(&app), link_token(&app.root()).await);
    let press = |token| browser.submit("/login/link", &[("token", token), ("proof", PROOF)]);
    let events = app.db.count("events").await;
    press("a-wrong-token").await.expect(403);
    let replies = all((0..60).map(|_| browser.offer_key("askd_a_wrong_key"))).await;
    let (limited, refused): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 429);
    assert!(refused.len() >= 29 && refused.iter().all(|reply| reply.status == 403), "{refused:?}");
    let over = limited.into_iter().next().expect("some are over the limit");
    assert!(over.header("retry-after").is_some() && html(over).contains("This key is unknown"));
    assert_eq!(app.db.count("events").await, events);

    assert!(Browser::sign_in(&app, &app.root()).await.is_signed_in().await);
    assert!(Browser::from_reply(&app, press(&link).await).is_signed_in().await);

    let log = app.terminate().await.stderr;
    let lines: Vec<_> = log.lines().filter(|line| line.contains("a sign-in failed")).collect();
    assert_eq!(lines.len(), 1 + refused.len());
    assert!(lines[0].contains("link") && lines.iter().all(|line| line.contains("127.0.0.1")), "{log}");
    assert!(log.contains("too many sign-ins are failing") && !log.contains("wrong"), "{log}");
}
