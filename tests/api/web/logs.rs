use askd_testkit::*;

#[tokio::test]
async fn a_response_has_the_callers_request_id_if_that_is_tidy_and_else_a_fresh_one() {
    let app = TestApp::start().await;
    let echo = async |path, id: &str| {
        app.anonymous().get(path).header("x-request-id", id).await.header("x-request-id").unwrap().to_owned()
    };
    for path in ["/healthz", "/v1/asks", "/nothing"] {
        for tidy in ["Trace-1.a_b", &"a".repeat(64)] {
            assert_eq!(echo(path, tidy).await, tidy);
        }
        for untidy in ["", "two words", "a\"b", &"a".repeat(65)] {
            let fresh = echo(path, untidy).await;
            assert!(fresh != untidy && fresh != echo(path, untidy).await, "{fresh}");
        }
    }
    assert!(app.root().watch("").await.headers().contains_key("x-request-id"));
    eventually("the id is logged", async || app.process.stderr().contains("Trace-1.a_b")).await;
}

/// A field of a log line, wherever the formatter has put it.
fn field<'a>(line: &'a Value, name: &str) -> &'a Value {
    [line, &line["fields"], &line["span"]].into_iter().find_map(|part| part.get(name)).unwrap_or(&Value::Null)
}

#[tokio::test]
async fn json_logs_have_one_line_for_each_request() {
    let mut app = TestApp::with(&[("ASKD_LOG_FORMAT", "json")]).await;
    app.root().get(&format!("/v1/asks/{}", new_id())).header("x-request-id", "this-one").await.expect(404);

    let log = app.terminate().await.stderr;
    let lines =
        log.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")));
    let lines: Vec<Value> = lines.filter(|line| field(line, "request_id") == "this-one").collect();
    assert_eq!(lines.len(), 1, "{log}");
    let fields = ["method", "route", "status"].map(|name| field(&lines[0], name));
    assert_eq!(json!(fields), json!(["GET", "/v1/asks/{id}", 404]));
}

#[tokio::test]
async fn not_even_the_most_detailed_log_holds_a_secret_a_ticket_or_an_asks_text() {
    let seed = "BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwc=";
    let mut app =
        TestApp::with(&[("ASKD_LOG", "trace"), ("ASKD_LOG_FORMAT", "json"), ("ASKD_SIGNING_KEY", seed)])
            .await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("private-command")).await;
    let attempt = new_id();
    let receipt = agent.consume_with(&ask, json!({"attempt": attempt})).await.ok()["receipt"].take();
    let ticket = operator.post("/v1/stream/tickets", "").await.created()["ticket"].take();
    app.anonymous().watch(&format!("ticket={}", escape(ticket.text()))).await;
    for path in ["/v1/stream", "/v1/asks", "/nothing"] {
        let reply = app.anonymous().get(&format!("{path}?ticket={}&oops=1", ticket.text())).await;
        assert!(reply.status >= 400, "{reply:?}");
    }
    app.with_key("a-mistyped-secret").get("/v1/asks").await.expect(401);

    let output = app.terminate().await;
    let log = output.stdout + &output.stderr;
    assert!(log.contains("/v1/stream"));
    let keys =
        [ROOT_KEY, &agent.secret, &operator.secret, "a-mistyped-secret", seed, &Cluster::shared().password];
    for secret in keys.into_iter().chain([ticket.text(), receipt.text(), &attempt, "private-command"]) {
        assert!(!log.contains(secret), "logged: {:?}", log.lines().find(|line| line.contains(secret)));
    }
}

#[tokio::test]
async fn help_shows_no_secret_from_the_environment() {
    let settings = Settings::new("postgres://askd:hidden-password@127.0.0.1/askd");
    let help =
        settings.with(&[("ASKD_SIGNING_KEY", "hidden-seed")]).run(&["serve", "--help"]).await.success();
    assert!(help.contains("ASKD_ROOT_KEY") && help.contains("DATABASE_URL"), "{help}");
    assert!(!help.contains(ROOT_KEY) && !help.contains("hidden-"), "{help}");
}
