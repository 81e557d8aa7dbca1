//! Sending traces to an OpenTelemetry collector, as the standard `OTEL_` variables say.
//!
//! The SDK itself reads the variables for headers, the sampler, resource attributes and batches.

use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider as _;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig as _, WithHttpConfig as _};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::{EnvResourceDetector, TelemetryResourceDetector};
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use reqwest::Url;
use tokio::task::spawn_blocking;

use crate::outbound;

const DEFAULT_TIMEOUT_MILLIS: u64 = 10_000;

/// Spans wait in a bounded queue, and a thread of its own sends them. If the queue is full, new spans are dropped.
pub(super) struct Traces(SdkTracerProvider);

impl Traces {
    /// Returns `None` if no endpoint is set, or if traces are switched off.
    pub(super) async fn from_env() -> Result<Option<Self>> {
        let is = |name, word: &str| variable(name).map(|value| value.eq_ignore_ascii_case(word));
        if is("OTEL_SDK_DISABLED", "true") == Some(true) || is("OTEL_TRACES_EXPORTER", "none") == Some(true) {
            return Ok(None);
        }
        let Some(endpoint) = endpoint()? else { return Ok(None) };
        ensure!(
            is("OTEL_TRACES_EXPORTER", "otlp") != Some(false),
            "OTEL_TRACES_EXPORTER must be otlp or none"
        );
        let protocol = protocol()?;
        let millis = exporter_setting("TIMEOUT").and_then(|(_, millis)| millis.parse().ok());
        let http = reqwest::blocking::ClientBuilder::from(outbound::builder(&endpoint))
            .timeout(Duration::from_millis(millis.filter(|it| *it > 0).unwrap_or(DEFAULT_TIMEOUT_MILLIS)));
        let cannot_start = "cannot set up the export of traces";
        let exporter = SpanExporter::builder()
            .with_http()
            .with_http_client(spawn_blocking(|| http.build()).await?.context(cannot_start)?)
            .with_endpoint(endpoint)
            .with_protocol(protocol)
            .build()
            .context(cannot_start)?;
        Ok(Some(Self(
            SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource()).build(),
        )))
    }

    pub(super) fn tracer(&self) -> SdkTracer {
        self.0.tracer("askd")
    }

    /// Sends the spans that are still queued, unless that takes longer than `timeout`.
    pub(super) async fn flush(self, timeout: Duration) {
        let flushing = spawn_blocking(move || self.0.shutdown_with_timeout(timeout));
        if !matches!(tokio::time::timeout(timeout, flushing).await, Ok(Ok(Ok(())))) {
            tracing::warn!("could not send the last spans to the collector");
        }
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

/// The name and value of the variable for traces, or else of the one for all signals.
fn exporter_setting(setting: &str) -> Option<(String, String)> {
    let names = ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{setting}"));
    names.into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
}

fn endpoint() -> Result<Option<Url>> {
    let Some((name, text)) = exporter_setting("ENDPOINT") else { return Ok(None) };
    // The error does not repeat the URL, because it may hold a token.
    let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.with_context(|| {
        format!("{name} must be an http:// or https:// URL, such as http://127.0.0.1:4318")
    })?;
    if !name.contains("TRACES") {
        url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
    }
    Ok(Some(url))
}

fn protocol() -> Result<Protocol> {
    let (name, protocol) = exporter_setting("PROTOCOL").unwrap_or_default();
    match protocol.to_ascii_lowercase().as_str() {
        "" | "http/protobuf" => Ok(Protocol::HttpBinary),
        "http/json" => Ok(Protocol::HttpJson),
        _ => bail!(
            "{name} must be http/protobuf or http/json. askd does not send gRPC; a collector usually takes HTTP on \
             port 4318"
        ),
    }
}

/// Each source overrides the ones before it.
fn resource() -> Resource {
    Resource::builder_empty()
        .with_service_name("askd")
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_detectors(&[Box::new(TelemetryResourceDetector), Box::new(EnvResourceDetector::new())])
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)))
        .build()
}
