//! One-time links that sign a person in to the inbox.

use askd_core::api::schema;
use askd_core::model::time::Timestamp;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa_axum::routes;

use super::Routes;
use super::shared::Nothing;
use crate::http::auth::{Overseer, key_of};
use crate::http::params::NoParams;
use crate::http::{Reply, Shared, reply};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(create_login_link))
}

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = LoginLink)]
struct LinkView {
    /// A secret: whoever opens it first is signed in with this key's rights.
    url: String,
    #[schema(value_type = schema::Time)]
    expires_at: Timestamp,
}

/// Get a link that signs in to the inbox
///
/// For operators, auditors and admins, each for its own key. It works once, on any replica, within 15 minutes.
/// Fetching it does not use it up: a person presses a button.
#[utoipa::path(
    post, path = "/v1/login-links", tag = "keys", request_body = Nothing,
    responses((status = 201, description = "A one-time link.", body = LinkView))
)]
async fn create_login_link(
    State(app): Shared,
    Overseer(session): Overseer,
    _: NoParams,
    body: Body,
) -> Reply {
    app.read_no_body(&session, body).await?;
    let (token, expires_at) = app.logins.issue_link(key_of(&session)?.id).await?;
    reply(StatusCode::CREATED, &LinkView { url: app.public_url.login_link(&token), expires_at })
}
