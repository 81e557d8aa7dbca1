use askd_testkit::*;

const PORTAL: &str = "https://portal.example";
const ALLOW_ORIGIN: &str = "access-control-allow-origin";

fn preflight(app: &TestApp, origin: &str) -> Call {
    let call = app.anonymous().call("OPTIONS", "/v1/asks").header("origin", origin);
    call.header("access-control-request-method", "POST")
        .header("access-control-request-headers", "authorization,content-type,last-event-id")
}

#[tokio::test]
async fn no_origin_is_allowed_by_default() {
    let app = TestApp::start().await;
    assert_eq!(preflight(&app, PORTAL).await.header(ALLOW_ORIGIN), None);
    assert_eq!(app.root().get("/v1/asks").header("origin", PORTAL).await.header(ALLOW_ORIGIN), None);
}

#[tokio::test]
async fn a_listed_origin_may_call_stream_and_read_errors() {
    let app = TestApp::with(&[("ASKD_CORS_ORIGINS", &format!("http://localhost:3000,{PORTAL}"))]).await;
    let allowed = preflight(&app, PORTAL).await;
    assert!([200, 204].contains(&allowed.status), "{allowed:?}");
    assert!(allowed.header("x-request-id").is_some());
    let methods = allowed.header("access-control-allow-methods").unwrap();
    assert!(methods.contains("POST") && methods.contains("PUT"));
    for header in ["authorization", "content-type", "last-event-id"] {
        assert!(allowed.header("access-control-allow-headers").unwrap().contains(header), "{header}");
    }

    let listed = app.root().get("/v1/asks").header("origin", PORTAL).await.expect(200);
    let refused = app.anonymous().get("/v1/asks").header("origin", PORTAL).await.expect(401);
    for reply in [allowed, listed, refused] {
        assert_eq!(reply.header(ALLOW_ORIGIN), Some(PORTAL), "{reply:?}");
        assert_eq!(reply.header("access-control-allow-credentials"), None);
        assert!(reply.header("vary").unwrap().to_lowercase().contains("origin"));
    }
    let stream = app.root().get("/v1/stream").header("origin", PORTAL).stream().await;
    assert_eq!(stream.headers()[ALLOW_ORIGIN], PORTAL);
}

#[tokio::test]
async fn an_origin_must_match_exactly() {
    let app = TestApp::with(&[("ASKD_CORS_ORIGINS", PORTAL)]).await;
    for origin in
        ["http://portal.example", "https://portal.example.test", "https://portal.example:8443", "null"]
    {
        assert_eq!(preflight(&app, origin).await.header(ALLOW_ORIGIN), None, "{origin}");
        assert_eq!(app.root().get("/v1/asks").header("origin", origin).await.header(ALLOW_ORIGIN), None);
    }
}
