//! The HTTP API. Each file in `routes` holds its handlers with their bodies and their OpenAPI entries.

pub(crate) mod auth;
mod body;
mod hang_up;
mod observe;
mod openapi;
pub(crate) mod params;
pub(crate) mod problem;
pub(crate) mod routes;
mod routing;
mod server;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use askd_core::json;
use askd_core::model::limits::Limits;
use askd_core::public_url::PublicUrl;
use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
pub(crate) use body::Bodies;
use metrics_exporter_prometheus::PrometheusHandle;
pub(crate) use observe::install_metrics;
#[cfg(fuzzing)]
pub(crate) use params::Params;
use problem::{Code, Problem};
pub(crate) use routes::service::metrics_router;
pub(crate) use routing::Policies;
pub(crate) use server::{ServerSettings, serve};
use tokio_util::sync::CancellationToken;
use tower_http::cors::CorsLayer;

use crate::auth::sso::SignOn;
use crate::auth::{Callers, Logins, Signer};
use crate::feed::Feed;
use crate::notify::webhooks::Webhooks;
use crate::store::Store;

/// What every handler can reach.
pub(crate) struct App {
    pub(crate) store: Arc<Store>,
    pub(crate) feed: Arc<Feed>,
    pub(crate) callers: Callers,
    pub(crate) logins: Logins,
    pub(crate) sign_on: Option<SignOn>,
    pub(crate) signer: Signer,
    pub(crate) webhooks: Arc<Webhooks>,
    pub(crate) bodies: Bodies,
    pub(crate) policies: Policies,
    pub(crate) metrics: PrometheusHandle,
    pub(crate) limits: Limits,
    pub(crate) public_url: &'static PublicUrl,
    pub(crate) ticket_seconds: u32,
    /// Cancelled when the server begins to stop.
    pub(crate) closing: CancellationToken,
}

pub(crate) type Shared = axum::extract::State<Arc<App>>;
pub(crate) type Reply = Result<Response, Problem>;

/// `origins` are the web origins whose pages may call the API, but never the inbox. `stray` writes the refusal of a
/// request that no route takes.
pub(crate) fn router(
    app: Arc<App>,
    origins: Vec<HeaderValue>,
    inbox: Router<Arc<App>>,
    stray: fn(&Request, Problem) -> Response,
) -> Router {
    let refuse = |code: Code, detail: &'static str| {
        move |request: Request| std::future::ready(stray(&request, Problem::new(code, detail)))
    };
    let no_route = refuse(Code::NotFound, "There is no such route. /openapi.yaml lists them.");
    let no_method =
        refuse(Code::MethodNotAllowed, "This route does not take that method. See the Allow header.");

    let mut router = Router::from(routes::all()).fallback(no_route).method_not_allowed_fallback(no_method);
    if !origins.is_empty() {
        router = router.layer(cors(origins));
    }
    let inbox = inbox.method_not_allowed_fallback(no_method);
    router.merge(inbox).layer(axum::middleware::from_fn(observe::observe)).with_state(app)
}

fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    let last_event_id = HeaderName::from_static("last-event-id");
    CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, last_event_id, observe::REQUEST_ID])
        .expose_headers([
            header::RETRY_AFTER,
            observe::REQUEST_ID,
            HeaderName::from_static(askd_core::api::HEARTBEAT_HEADER),
        ])
        .max_age(Duration::from_secs(600))
}

fn respond(status: StatusCode, content_type: &'static str, body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn reply(status: StatusCode, body: &impl serde::Serialize) -> Reply {
    Ok(respond(status, "application/json", json::to_bytes(body)))
}

pub(crate) fn ok(body: &impl serde::Serialize) -> Reply {
    reply(StatusCode::OK, body)
}
