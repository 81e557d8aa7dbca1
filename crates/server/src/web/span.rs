//! The middleware that makes an OpenTelemetry span for each request. It is installed only if traces are on.
//!
//! A span holds only askd's own words and an ask's id. It never holds the URL, a header or anything from the log.

use std::collections::HashMap;

use askd_core::model::StringEnum as _;
use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use opentelemetry::propagation::TextMapPropagator as _;
use opentelemetry::trace::{Span as _, SpanKind, Status, Tracer as _};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, Span};

use super::observe::PROBES;
use crate::service::TracedAsk;

pub(crate) const TRACEPARENT: &str = "traceparent";
/// A caller can send any word as its method, so the others are recorded as `_OTHER`.
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// The span ends when this is dropped, so a wait whose client hangs up is recorded too.
struct RequestSpan {
    span: Span,
    ask: TracedAsk,
}

impl Drop for RequestSpan {
    fn drop(&mut self) {
        if let Some((id, state)) = self.ask.get() {
            self.span.set_attribute(KeyValue::new("askd.ask.id", id.0.to_string()));
            self.span.set_attribute(KeyValue::new("askd.ask.state", state.as_str()));
        }
    }
}

pub(crate) async fn record_span(State(tracer): State<SdkTracer>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    if route.is_some_and(|route| PROBES.contains(&route)) {
        return next.run(request).await;
    }
    let method = METHODS.into_iter().find(|known| request.method() == *known);
    let name = Vec::from_iter([method.unwrap_or("HTTP")].into_iter().chain(route)).join(" ");
    let method = KeyValue::new("http.request.method", method.unwrap_or("_OTHER"));
    let route = route.map(|route| KeyValue::new("http.route", route.to_owned()));
    let span = tracer
        .span_builder(name)
        .with_kind(SpanKind::Server)
        .with_attributes([method].into_iter().chain(route))
        .start_with_context(&tracer, &parent(&request));

    let mut traced = RequestSpan { span, ask: TracedAsk::default() };
    let response = traced.ask.during(next.run(request)).await;
    let status = response.status();
    traced.span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status.as_u16())));
    if status.is_server_error() {
        traced.span.set_status(Status::error(""));
    }
    response
}

/// The caller's span. `tracestate` is left out, because it is free text.
fn parent(request: &Request) -> Context {
    let header = request.headers().get(TRACEPARENT).and_then(|value| value.to_str().ok());
    let headers: HashMap<_, _> =
        header.map(|it| (TRACEPARENT.to_owned(), it.to_owned())).into_iter().collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
}
