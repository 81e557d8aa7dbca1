//! The routes about the service as a whole. Only the metrics need a key.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use askd_core::api::schema;
use askd_core::model::key::DEFAULT_WORKSPACE;
use askd_core::model::signing::PublicKey;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use metrics::gauge;
use serde::Serialize;
use tokio::time::timeout;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::http::auth::Auditor;
use crate::http::problem::{Code, Problem};
use crate::http::{App, Reply, Shared, ok, openapi, respond};

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(check_health))
        .routes(routes!(check_readiness))
        .routes(routes!(read_metrics))
        .routes(routes!(read_public_keys))
        .routes(routes!(read_openapi))
}

#[derive(Serialize, ToSchema)]
struct Health {
    #[schema(example = "ok")]
    status: &'static str,
}

/// Whether the process lives
#[utoipa::path(
    get, path = "/healthz", tag = "service", security(()),
    responses((status = 200, description = "It does.", body = Health))
)]
async fn check_health() -> Reply {
    ok(&Health { status: "ok" })
}

/// Whether this replica can serve
#[utoipa::path(
    get, path = "/readyz", tag = "service", security(()),
    responses(
        (status = 200, description = "The database answers, and there is a key to sign with.", body = Health),
        (status = 503, description = "It cannot."),
    )
)]
async fn check_readiness(State(app): Shared) -> Reply {
    app.store.check_ready().await?;
    app.signer.current().await?;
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
async fn read_metrics(app: Shared, Auditor(session): Auditor) -> Reply {
    if session.caller.workspace_name != DEFAULT_WORKSPACE || session.caller.only.is_some() {
        let detail = "The metrics cover all workspaces. Use a key of the default workspace, without `only`.";
        return Err(Problem::new(Code::Forbidden, detail));
    }
    Ok(render_metrics(app).await)
}

/// All that is served on `ASKD_METRICS_LISTEN`.
pub(crate) fn metrics_router(app: Arc<App>) -> Router {
    Router::new().route("/metrics", get(render_metrics)).with_state(app)
}

async fn render_metrics(State(app): Shared) -> Response {
    let measured =
        timeout(Duration::from_secs(2), app.store.measure_pending()).await.ok().and_then(Result::ok);
    let (pending, oldest_seconds) =
        measured.map_or((f64::NAN, f64::NAN), |(count, oldest)| (count as f64, oldest));
    let (watchers, waiters) = app.feed.listeners();
    gauge!("askd_pending_asks").set(pending);
    gauge!("askd_oldest_pending_age_seconds").set(oldest_seconds);
    gauge!("askd_watchers").set(watchers as f64);
    gauge!("askd_waiters").set(waiters as f64);
    gauge!("askd_feed_lag_seconds").set(app.feed.lag());
    respond(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", app.metrics.render())
}

/// An Ed25519 public key (RFC 8037). `kid` is its RFC 7638 thumbprint.
#[derive(Serialize, ToSchema)]
struct Jwk {
    #[schema(example = "OKP")]
    kty: &'static str,
    #[schema(example = "Ed25519")]
    crv: &'static str,
    #[schema(example = "EdDSA")]
    alg: &'static str,
    #[schema(example = "sig")]
    r#use: &'static str,
    kid: String,
    x: String,
}

#[derive(Serialize, ToSchema)]
struct Jwks {
    keys: Vec<Jwk>,
}

/// The public keys for receipts and checkpoints
///
/// Fetch it again on meeting an unknown `kid`.
#[utoipa::path(
    get, path = "/.well-known/jwks.json", tag = "service", security(()),
    responses((status = 200, description = "Every key that is not retired, newest first.", body = Jwks))
)]
async fn read_public_keys(State(app): Shared) -> Reply {
    let jwk = |key: &PublicKey| Jwk {
        kty: "OKP",
        crv: "Ed25519",
        alg: "EdDSA",
        r#use: "sig",
        kid: key.kid(),
        x: key.x(),
    };
    ok(&Jwks { keys: app.signer.public_keys().await.iter().map(jwk).collect() })
}

/// This document
#[utoipa::path(
    get, path = "/openapi.yaml", tag = "service", security(()),
    responses((status = 200, description = "OpenAPI 3.1.", content_type = "application/yaml", body = schema::JsonObject))
)]
async fn read_openapi() -> Reply {
    static YAML: LazyLock<Option<String>> = LazyLock::new(|| openapi::document().to_yaml().ok());
    let yaml = YAML.as_deref().ok_or_else(|| Problem::internal("the OpenAPI document cannot be written"))?;
    Ok(respond(StatusCode::OK, "application/yaml", yaml))
}
