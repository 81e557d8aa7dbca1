//! The HTTP API. Each file in `routes` holds handlers and their OpenAPI entries. A handler parses, calls one function of
//! the service, and writes its result as JSON.

mod openapi;
mod routes;

use std::sync::LazyLock;
use std::time::Duration;

use askd_core::api::{Code, HEARTBEAT_HEADER, Problem};
use askd_core::json::JsonText;
use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
pub(crate) use routes::status::metrics_router;
use tower_http::cors::CorsLayer;
use utoipa_axum::router::OpenApiRouter;

use crate::service::internal_error;
use crate::web::{self, App, REQUEST_ID, Reply, TRACEPARENT, respond};

/// Builds the router for the API and the inbox. `origins` are the web origins whose pages may call the API, but never
/// the inbox. `unmatched` writes the response to a request that no route takes.
pub(crate) fn router(
    app: App,
    origins: Vec<HeaderValue>,
    inbox: Router<App>,
    unmatched: fn(&Request, Problem) -> Response,
) -> Router {
    let refuse = |code: Code, detail: &'static str| {
        move |request: Request| std::future::ready(unmatched(&request, Problem::new(code, detail)))
    };
    let no_route = refuse(Code::NotFound, "There is no such route. /openapi.yaml lists them.");
    let no_method =
        refuse(Code::MethodNotAllowed, "This route does not take that method. See the Allow header.");

    let mut router = Router::from(all_routes()).fallback(no_route).method_not_allowed_fallback(no_method);
    if !origins.is_empty() {
        router = router.layer(cors(origins));
    }
    let inbox = inbox.method_not_allowed_fallback(no_method);
    router.merge(inbox).layer(axum::middleware::from_fn(web::observe)).with_state(app)
}

fn all_routes() -> OpenApiRouter<App> {
    routes::all().routes(utoipa_axum::routes!(read_openapi))
}

/// Read this OpenAPI document
#[utoipa::path(
    get, path = "/openapi.yaml", tag = "service", security(()),
    responses((status = 200, description = "OpenAPI 3.1.", content_type = "application/yaml", body = JsonText))
)]
async fn read_openapi() -> Reply {
    static YAML: LazyLock<Option<String>> =
        LazyLock::new(|| openapi::document(all_routes().into_openapi()).to_yaml().ok());
    let yaml = YAML.as_deref().ok_or_else(|| internal_error("the OpenAPI document cannot be written"))?;
    Ok(respond(StatusCode::OK, "application/yaml", yaml))
}

fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    // A browser's tracing library sends `tracestate` along with `traceparent`.
    let [last_event_id, parent, state] =
        ["last-event-id", TRACEPARENT, "tracestate"].map(HeaderName::from_static);
    CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers([
            header::AUTHORIZATION,
            header::CONTENT_TYPE,
            last_event_id,
            REQUEST_ID,
            parent,
            state,
        ])
        .expose_headers([header::RETRY_AFTER, REQUEST_ID, HeaderName::from_static(HEARTBEAT_HEADER)])
        .max_age(Duration::from_secs(600))
}
