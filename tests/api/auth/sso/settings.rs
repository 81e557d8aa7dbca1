//! Starting with none, half or all of the settings.

use super::*;

#[tokio::test]
async fn without_its_settings_there_is_no_single_sign_on() {
    let app = TestApp::with(&[("ASKD_OIDC_ISSUER", ""), ("ASKD_OIDC_SESSION_SECONDS", "")]).await;
    let browser = Browser::signed_out(&app);
    assert!(!browser.page("/login").await.contains("sign-on"));
    browser.get(CALLBACK).await.expect(404);
    for path in ["/login/oidc", CALLBACK] {
        browser.submit(path, &[("proof", PROOF)]).await.expect(404);
    }
}

#[tokio::test]
async fn half_a_configuration_stops_the_start_and_names_what_is_wrong() {
    let (db, provider) = (Database::create().await, Provider::start().await);
    let whole = Settings::new(&db.url()).with(&settings(&provider.url));
    let cases: [(&[(&str, &str)], &str); 10] = [
        (&[("ASKD_OIDC_ISSUER", "")], "needs ASKD_OIDC_ISSUER"),
        (&[("ASKD_OIDC_CLIENT_ID", " ")], "needs ASKD_OIDC_CLIENT_ID"),
        (&[("ASKD_OIDC_CLIENT_SECRET", "")], "needs ASKD_OIDC_CLIENT_SECRET"),
        (
            &[("ASKD_OIDC_ADMINS", ""), ("ASKD_OIDC_OPERATORS", ","), ("ASKD_OIDC_AUDITORS", "")],
            "admit nobody",
        ),
        (&[("ASKD_OIDC_ISSUER", "http://login.test")], "must be an https address"),
        (&[("ASKD_OIDC_ISSUER", "https://me:s3cret@login.test")], "must be an https address"),
        (&[("ASKD_OIDC_ISSUER", "https://login.test/.well-known/openid-configuration")], "the issuer itself"),
        (&[("ASKD_OIDC_WORKSPACE", "my team")], "ASKD_OIDC_WORKSPACE"),
        (&[("ASKD_OIDC_GROUPS", "finance=")], "ASKD_OIDC_GROUPS"),
        (&[("ASKD_OIDC_GROUPS", "=finance")], "ASKD_OIDC_GROUPS"),
    ];
    for (change, cause) in cases {
        let output = whole.with(change).run(&["serve"]).await;
        output.failure(cause);
        assert!(!output.stderr.contains("s3cret"));
    }
    for seconds in ["0", "604801", "8h"] {
        let output = whole.with(&[("ASKD_OIDC_SESSION_SECONDS", seconds)]).run(&["serve"]).await;
        assert!(output.stderr.contains("must be from 1 to 604800"), "{}", output.stderr);
    }
    assert!(!whole.run(&["serve", "--help"]).await.success().contains("s3cret"));
}
