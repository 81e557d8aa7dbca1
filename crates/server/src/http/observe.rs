//! Around every request: its id, its log line, its metrics, and a 500 if it panics. They name the route, never the
//! URL, which can hold a ticket or an agent's text.

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use askd_core::model::webhook;
use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use futures_util::FutureExt as _;
use metrics::{describe_counter, describe_gauge, describe_histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use tracing::Instrument as _;
use uuid::Uuid;

use super::problem::Problem;

pub(super) const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// Polled all day, so logged only at debug level.
const PROBES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

pub(super) async fn observe(request: Request, next: Next) -> Response {
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    let id = given.map_or_else(|| Uuid::new_v4().to_string(), str::to_owned);
    let route = request.extensions().get::<MatchedPath>().map_or("unmatched", MatchedPath::as_str).to_owned();
    let (method, began) = (request.method().clone(), Instant::now());

    // At the level of errors, so that the id is on whatever is logged.
    let span = tracing::error_span!("request", request_id = %id);
    let mut response = match AssertUnwindSafe(next.run(request)).catch_unwind().instrument(span).await {
        Ok(response) => response,
        Err(_) => Problem::internal("a handler panicked").into_response(),
    };

    let (status, micros) = (response.status().as_u16(), began.elapsed().as_micros() as u64);
    if PROBES.contains(&route.as_str()) {
        tracing::debug!(request_id = %id, %method, %route, status, micros, "request");
    } else {
        tracing::info!(request_id = %id, %method, %route, status, micros, "request");
    }
    metrics::counter!("askd_http_requests_total", "route" => route, "status" => status.to_string())
        .increment(1);
    response.headers_mut().extend(HeaderValue::try_from(id).ok().map(|id| (REQUEST_ID, id)));
    response
}

/// Call [`PrometheusHandle::run_upkeep`] now and then, or histograms grow until the next scrape.
pub(crate) fn install_metrics() -> anyhow::Result<PrometheusHandle> {
    let answer_seconds = [0.1, 1.0, 5.0, 15.0, 30.0, 60.0, 300.0, 900.0, 1800.0, 3600.0, 14_400.0, 86_400.0];
    let batch_sizes = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0];
    let handle = PrometheusBuilder::new()
        .set_buckets_for_metric(Matcher::Full("askd_time_to_answer_seconds".into()), &answer_seconds)?
        .set_buckets_for_metric(Matcher::Full("askd_batch_size".into()), &batch_sizes)?
        .install_recorder()?;
    describe_gauge!("askd_pending_asks", "Pending asks in all workspaces; the same on every replica");
    describe_gauge!(
        "askd_oldest_pending_age_seconds",
        "Age of the oldest pending ask; the same on every replica"
    );
    describe_histogram!(
        "askd_time_to_answer_seconds",
        "From request to answer, for answers given on this replica"
    );
    describe_histogram!("askd_batch_size", "Commands in one commit");
    describe_gauge!("askd_watchers", "Open streams");
    describe_gauge!("askd_waiters", "Requests that are waiting for an answer");
    describe_gauge!("askd_feed_lag_seconds", "Time since the tailer was last at the end of the log");
    describe_counter!("askd_http_requests_total", "Responses, by route and status");
    describe_counter!("askd_deliveries_total", "Attempts to deliver an event, by sink and result");
    describe_gauge!(
        "askd_failing_endpoints",
        "Endpoints whose last delivery failed; the same on every replica"
    );
    // So that they are there, at zero, from the first scrape.
    let _ = (
        metrics::histogram!("askd_batch_size"),
        metrics::counter!("askd_deliveries_total", "sink" => webhook::SINK, "result" => "failed"),
        metrics::gauge!("askd_failing_endpoints", "sink" => webhook::SINK),
        metrics::histogram!("askd_time_to_answer_seconds", "via" => "operator"),
    );
    Ok(handle)
}
