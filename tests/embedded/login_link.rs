use askd_testkit::assert_mentions;

use crate::home::Home;
use crate::support::*;

#[tokio::test]
async fn with_no_key_the_saved_root_key_gets_a_link_but_only_from_this_machine() {
    let home = Home::new();
    let server = home.serve().await;
    let link = succeeds(home.askd(&["login-link"]).env("ASKD_URL", server.url())).await;
    assert!(link.starts_with(&format!("{}/login/link#", server.url())), "{link}");

    // This is the same server, at an address that is not loopback.
    let elsewhere = server.url().replace("127.0.0.1", "0.0.0.0");
    let refusal = fails(home.askd(&["login-link"]).env("ASKD_URL", elsewhere)).await;
    assert_mentions(&refusal, &["set ASKD_KEY", "only to this machine"]);
}
