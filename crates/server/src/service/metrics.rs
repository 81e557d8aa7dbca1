//! The Prometheus metrics.

use std::time::Duration;

use askd_core::api::{Code, Problem};
use askd_core::model::key::DEFAULT_WORKSPACE;
use askd_core::model::webhook;
use metrics::{describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use tokio::time::timeout;

use super::access::Auditor;
use super::{Result, Service};

impl Service {
    pub(crate) async fn metrics(&self, auditor: &Auditor) -> Result<String> {
        if auditor.caller.workspace_name != DEFAULT_WORKSPACE || auditor.caller.only.is_some() {
            let detail =
                "The metrics cover all workspaces. Use a key of the default workspace, without `only`.";
            return Err(Problem::new(Code::Forbidden, detail));
        }
        Ok(self.metrics_without_key().await)
    }

    /// Renders the metrics with no access check. Use it only for the address in `ASKD_METRICS_LISTEN`.
    pub(crate) async fn metrics_without_key(&self) -> String {
        let (pending, oldest_seconds) =
            match timeout(Duration::from_secs(2), self.store.measure_pending()).await {
                Ok(Ok((count, oldest_seconds))) => (count as f64, oldest_seconds),
                _ => (f64::NAN, f64::NAN),
            };
        let (watchers, waiters) = self.feed.listeners();
        gauge!("askd_pending_asks").set(pending);
        gauge!("askd_oldest_pending_age_seconds").set(oldest_seconds);
        gauge!("askd_queued_commands").set(self.store.queued_commands() as f64);
        gauge!("askd_watchers").set(watchers as f64);
        gauge!("askd_waiters").set(waiters as f64);
        gauge!("askd_feed_lag_seconds").set(self.feed.lag());
        gauge!("askd_stream_lag_seconds").set(self.feed.stream_lag());
        gauge!("askd_reserved_bytes", "for" => "requests").set(self.memory.requests.held() as f64);
        gauge!("askd_reserved_bytes", "for" => "replies").set(self.memory.replies.held() as f64);
        self.metrics.render()
    }
}

/// Installs the metrics recorder. Call [`PrometheusHandle::run_upkeep`] regularly, or histograms grow until the next
/// scrape.
pub(super) fn install() -> anyhow::Result<PrometheusHandle> {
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
    describe_gauge!("askd_queued_commands", "Commands that are waiting for the writer");
    describe_histogram!("askd_batch_size", "Commands in one commit");
    describe_counter!("askd_batch_misses_total", "Batches that ran on an outdated cache, and were run again");
    describe_gauge!("askd_watchers", "Open streams");
    describe_gauge!("askd_waiters", "Requests that are waiting for an answer");
    describe_gauge!("askd_feed_lag_seconds", "Time since the tailer was last at the end of the log");
    describe_gauge!("askd_stream_lag_seconds", "The longest that an open stream has been catching up");
    describe_gauge!("askd_reserved_bytes", "Memory that is reserved for large requests or replies");
    describe_counter!("askd_http_requests_total", "Responses, by route and status");
    describe_counter!("askd_deliveries_total", "Attempts to deliver an event, by sink and result");
    describe_gauge!(
        "askd_failing_endpoints",
        "Endpoints whose last delivery failed; the same on every replica"
    );
    // Register these now, so that they are present with a value of zero from the first scrape.
    let _ = (
        metrics::histogram!("askd_batch_size"),
        metrics::counter!("askd_batch_misses_total"),
        metrics::counter!("askd_deliveries_total", "sink" => webhook::SINK, "result" => "failed"),
        metrics::gauge!("askd_failing_endpoints", "sink" => webhook::SINK),
        metrics::histogram!("askd_time_to_answer_seconds", "via" => "operator"),
    );
    Ok(handle)
}
