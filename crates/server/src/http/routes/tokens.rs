//! The tokens that a portal issues to its end users.

use askd_core::api::{NewToken, Token};
use axum::extract::State;
use axum::http::HeaderMap;
use utoipa_axum::routes;

use super::Routes;
use crate::service::access::Portal;
use crate::web::{As, JsonBody, NoParams, Reply, Shared, bearer, created};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(create_token))
}

/// Issue a token for an end user
///
/// For portals. The token lists, reads, streams and answers the asks that are routed to its user, and nothing else. It
/// is not stored, and it ends at its deadline or with the portal's key.
#[utoipa::path(
    post, path = "/v1/tokens", tag = "keys",
    request_body(content = NewToken, example = json!({"user": "u-7", "ttl_seconds": 900})),
    responses((status = 201, description = "A short-lived token.", body = Token))
)]
async fn create_token(
    State(service): Shared,
    As(portal): As<Portal>,
    _: NoParams,
    headers: HeaderMap,
    JsonBody(new): JsonBody<NewToken>,
) -> Reply {
    created(&service.create_token(&portal, &bearer(&headers)?, new).await?)
}
