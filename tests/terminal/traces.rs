//! The spans that `askd serve` sends to an OpenTelemetry collector, and how a gate continues a trace.

use std::collections::BTreeMap;
use std::sync::Arc;

use askd_testkit::*;
use axum::http::{HeaderMap, Uri};
use bytes::Bytes;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value as AnyValue;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span, span::SpanKind};
use parking_lot::Mutex;
use prost::Message as _;
use tokio_util::task::AbortOnDropHandle;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";
/// With this setting, spans are sent at once. Without it, a test's spans are sent when its server stops.
const NO_DELAY: (&str, &str) = ("OTEL_BSP_SCHEDULE_DELAY", "10");

fn traceparent() -> String {
    format!("00-{TRACE}-{PARENT}-01")
}

/// Receives OTLP in protobuf.
struct Collector {
    url: String,
    requests: Arc<Mutex<Vec<(Uri, HeaderMap, Bytes)>>>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Collector {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, requests) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new(Vec::new())));
        let shared = requests.clone();
        let receive =
            async move |uri: Uri, headers: HeaderMap, body: Bytes| shared.lock().push((uri, headers, body));
        let server = axum::serve(listener, axum::Router::new().fallback(receive));
        Self { url, requests, _server: AbortOnDropHandle::new(tokio::spawn(server.into_future())) }
    }

    fn batches(&self) -> Vec<ResourceSpans> {
        let decode = |body: &Bytes| ExportTraceServiceRequest::decode(body.clone()).unwrap().resource_spans;
        self.requests.lock().iter().flat_map(|(_, _, body)| decode(body)).collect()
    }

    fn spans(&self) -> Vec<Span> {
        self.batches().into_iter().flat_map(|it| it.scope_spans).flat_map(|it| it.spans).collect()
    }

    fn spans_of_trace(&self) -> Vec<Span> {
        self.spans().into_iter().filter(|span| hex::encode(&span.trace_id) == TRACE).collect()
    }
}

fn attributes(pairs: &[KeyValue]) -> Value {
    let value = |pair: &KeyValue| match pair.value.clone().and_then(|it| it.value) {
        Some(AnyValue::StringValue(text)) => json!(text),
        Some(AnyValue::IntValue(number)) => json!(number),
        other => panic!("an attribute of another type: {other:?}"),
    };
    json!(BTreeMap::from_iter(pairs.iter().map(|pair| (&pair.key, value(pair)))))
}

#[tokio::test]
async fn a_wait_for_approval_is_a_span_in_the_trace_of_the_gates_caller() {
    let collector = Collector::start().await;
    let mut app = TestApp::with(&[(ENDPOINT, &collector.url), ("ASKD_LOG", "off")]).await;
    let (agent, operator) = app.pair().await;
    let env = Settings::for_client(&app.url(), &agent.secret).with(&[("TRACEPARENT", &traceparent())]);
    let mut gate = env.spawn(&["run", "--", "/bin/true"]);
    app.until_metric("askd_waiters", 1).await;
    let ask = Ask::new(operator.list("state=pending").await.remove(0));
    let answered_at =
        operator.approve(&ask).await.ok()["ask"]["answer"]["at"].time().unix_timestamp_nanos() as u64;
    gate.finish().await.success();
    app.terminate().await;

    let spans = collector.spans_of_trace();
    let names = Vec::from_iter(spans.iter().map(|span| &*span.name));
    assert_eq!(names, ["POST /v1/asks", "POST /v1/asks/{id}/consume", "POST /v1/asks/{id}/outcome"]);
    assert_eq!(attributes(&spans[0].attributes)["askd.ask.state"], "pending");
    let wait = &spans[1];
    assert_eq!((hex::encode(&wait.parent_span_id), wait.kind()), (PARENT.to_owned(), SpanKind::Server));
    assert!((wait.start_time_unix_nano..wait.end_time_unix_nano).contains(&answered_at), "{wait:?}");
    let expected = json!({
        "http.request.method": "POST", "http.route": "/v1/asks/{id}/consume", "http.response.status_code": 200,
        "askd.ask.id": ask.id, "askd.ask.state": "consumed",
    });
    assert_eq!(attributes(&wait.attributes), expected);
    assert_eq!(
        attributes(&collector.batches()[0].resource.as_ref().unwrap().attributes)["service.name"],
        "askd"
    );
}

#[tokio::test]
async fn a_wait_whose_client_hangs_up_is_recorded_without_a_status() {
    let collector = Collector::start().await;
    let app = TestApp::with(&[(ENDPOINT, &collector.url), NO_DELAY]).await;
    let agent = app.agent("bot").await;
    let ask = agent.ask(shell("make")).await;
    let waiting = agent.get(&ask.path("?wait=60")).header("traceparent", &traceparent()).spawn();
    app.until_metric("askd_waiters", 1).await;
    drop(waiting);
    let span = wait_for("the span has come", async || collector.spans_of_trace().pop()).await;
    let found = attributes(&span.attributes);
    assert_eq!(
        (span.name.as_str(), &found["http.response.status_code"]),
        ("GET /v1/asks/{id}", &Value::Null)
    );
}

#[tokio::test]
async fn a_span_holds_no_key_and_no_text_of_a_callers() {
    let collector = Collector::start().await;
    let mut app = TestApp::with(&[(ENDPOINT, &collector.url), ("ASKD_LOG", "trace")]).await;
    let agent = app.agent("hunter2").await;
    agent.ask(shell("hunter2").plus(json!({"title": "hunter2", "binding": {"user": "hunter2"}}))).await;
    let search = agent.get("/v1/asks?q=hunter2").header("traceparent", &traceparent());
    search.header("tracestate", "a=hunter2").header("x-request-id", "hunter2").await.ok();
    agent.get("/hunter2").header("traceparent", "hunter2").await.expect(404);
    agent.call("hunter2", "/v1/asks").await.expect(405);
    agent.get("/healthz").await.ok();
    app.terminate().await;

    let names = Vec::from_iter(collector.spans().into_iter().map(|span| span.name));
    assert_eq!(names, ["POST /v1/keys", "POST /v1/asks", "GET /v1/asks", "GET", "HTTP /v1/asks"]);
    for (_, _, body) in collector.requests.lock().iter() {
        let body = String::from_utf8_lossy(body);
        assert!(["hunter2", &agent.secret, ROOT_KEY].iter().all(|text| !body.contains(text)), "{body}");
    }
}

#[tokio::test]
async fn the_standard_variables_choose_the_address_headers_protocol_and_resource() {
    let (unused, collector) = (Collector::start().await, Receiver::start().await);
    let mut app = TestApp::with(&[
        (ENDPOINT, &unused.url),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &collector.url),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20t-1"),
        ("OTEL_SERVICE_NAME", "approvals"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=ignored,deployment.environment.name=staging"),
        ("OTEL_TRACES_SAMPLER", "parentbased_always_off"),
    ])
    .await;
    app.root().get("/v1/keys").await.ok();
    app.root().get("/v1/me").header("traceparent", &traceparent()).await.ok();
    app.terminate().await;

    let [sent] = &collector.deliveries()[..] else { panic!("{:?}", collector.deliveries()) };
    assert_eq!((sent.uri.path(), sent.headers["authorization"].to_str().unwrap()), ("/hook", "Bearer t-1"));
    let batch = &sent.body["resourceSpans"][0];
    let resource = batch["resource"].to_string();
    assert!(resource.contains("approvals") && resource.contains("staging") && !resource.contains("ignored"));
    let [span] = batch["scopeSpans"][0]["spans"].list() else { panic!("{batch}") };
    assert_eq!((span["name"].text(), span["traceId"].text()), ("GET /v1/me", TRACE));
    assert!(unused.requests.lock().is_empty());
}

#[tokio::test]
async fn traces_can_be_switched_off_and_a_wrong_setting_stops_the_start() {
    let collector = Collector::start().await;
    let endpoint = format!("{}/otlp/", collector.url);
    for (setting, paths) in [
        (("OTEL_SDK_DISABLED", "TRUE"), vec![]),
        (("OTEL_TRACES_EXPORTER", "none"), vec![]),
        (("OTEL_TRACES_EXPORTER", "otlp"), vec!["/otlp/v1/traces"]),
    ] {
        let mut app = TestApp::with(&[(ENDPOINT, &endpoint), setting]).await;
        app.root().get("/v1/me").await.ok();
        app.terminate().await;
        assert_eq!(Vec::from_iter(collector.requests.lock().iter().map(|(uri, ..)| uri.path())), paths);
    }
    let database = Database::create().await;
    for setting in [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        (ENDPOINT, "hunter2:4318"),
    ] {
        let output =
            Settings::new(&database.url()).with(&[(ENDPOINT, &endpoint), setting]).run(&["serve"]).await;
        output.failure(&format!("{} must be", setting.0));
        assert!(!output.stderr.contains("hunter2"));
    }
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_neither_a_request_nor_the_shutdown() {
    let collector = Receiver::start().await;
    collector.hang_after(0);
    let mut app = TestApp::with(&[
        (ENDPOINT, &collector.url),
        NO_DELAY,
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "4"),
    ])
    .await;
    let agent = app.agent("bot").await;
    collector.until(1).await;
    agent.ask_many(50, shell("make")).await;
    let output = app.terminate().await;
    output.success();
    assert_mentions(&output.stderr, &["could not send the last spans"]);
}

#[tokio::test]
async fn a_page_of_an_allowed_origin_may_send_a_traceparent() {
    let app = TestApp::with(&[("ASKD_CORS_ORIGINS", "https://portal.example")]).await;
    let preflight = app.anonymous().call("OPTIONS", "/v1/asks").header("origin", "https://portal.example");
    let reply = preflight.header("access-control-request-method", "POST").await;
    assert_mentions(reply.header("access-control-allow-headers").unwrap(), &["traceparent"]);
}
