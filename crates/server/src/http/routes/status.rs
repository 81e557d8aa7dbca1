//! The routes about the service as a whole. Only the metrics need a key.

use askd_core::api::Jwks;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use utoipa_axum::routes;

use super::Routes;
use crate::service::access::Auditor;
use crate::web::{App, As, Reply, Shared, ok, respond};

const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(serde::Serialize, utoipa::ToSchema)]
struct Health {
    #[schema(example = "ok")]
    status: &'static str,
}

/// The router for `ASKD_METRICS_LISTEN`, which serves only the metrics.
pub(crate) fn metrics_router(app: App) -> Router {
    let read = async |State(service): Shared| {
        respond(StatusCode::OK, METRICS_TYPE, service.metrics_without_key().await)
    };
    Router::new().route("/metrics", get(read)).with_state(app)
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(check_health))
        .routes(routes!(check_readiness))
        .routes(routes!(read_metrics))
        .routes(routes!(read_public_keys))
}

/// Check that the process is running
#[utoipa::path(
    get, path = "/healthz", tag = "service", security(()),
    responses((status = 200, description = "The process is running.", body = Health))
)]
async fn check_health() -> Reply {
    ok(&Health { status: "ok" })
}

/// Check that this replica can serve requests
#[utoipa::path(
    get, path = "/readyz", tag = "service", security(()),
    responses(
        (status = 200, description = "The database answers, and there is a key to sign with.", body = Health),
        (status = 503, description = "This replica cannot serve requests."),
    )
)]
async fn check_readiness(State(service): Shared) -> Reply {
    service.check_ready().await?;
    ok(&Health { status: "ok" })
}

/// Prometheus metrics
///
/// For an auditor or an admin of the default workspace, without an `only` filter. `ASKD_METRICS_LISTEN` serves them on
/// an address of their own, with no key.
#[utoipa::path(
    get, path = "/metrics", tag = "service",
    responses((status = 200, description = "Totals over all workspaces. Those from the database are NaN while it is away.",
        content_type = "text/plain", body = String, example = "askd_pending_asks 3\n"))
)]
async fn read_metrics(State(service): Shared, As(auditor): As<Auditor>) -> Reply {
    Ok(respond(StatusCode::OK, METRICS_TYPE, service.metrics(&auditor).await?))
}

/// Get the public keys for receipts and checkpoints
///
/// Fetch them again when a token has an unknown `kid`.
#[utoipa::path(
    get, path = "/.well-known/jwks.json", tag = "service", security(()),
    responses((status = 200, description = "Every key that is not retired, newest first.", body = Jwks))
)]
async fn read_public_keys(State(service): Shared) -> Reply {
    ok(&service.public_keys().await)
}
