//! What callers can read and change of themselves.

use askd_core::api::{Me, Nothing, Preferences};
use axum::extract::State;
use axum::http::HeaderMap;
use utoipa_axum::routes;

use super::Routes;
use crate::service::access::{Member, Person};
use crate::web::{As, JsonBody, NoParams, Reply, Shared, bearer, ok};

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(read_me, set_preferences)).routes(routes!(sign_out))
}

/// Read who you are
///
/// For any key but a portal's. It says whose the key is.
#[utoipa::path(get, path = "/v1/me", tag = "keys", responses((status = 200, description = "The caller.", body = Me)))]
async fn read_me(State(service): Shared, As(session): As<Member>, _: NoParams) -> Reply {
    ok(&service.me(&session).await?)
}

/// Switch your notifications off or on
///
/// For operators, auditors and admins.
#[utoipa::path(
    patch, path = "/v1/me", tag = "keys", request_body(content = Preferences, example = json!({"muted": ["email"]})),
    responses((status = 200, description = "The caller.", body = Me))
)]
async fn set_preferences(
    State(service): Shared,
    As(person): As<Person>,
    _: NoParams,
    JsonBody(new): JsonBody<Preferences>,
) -> Reply {
    ok(&service.set_preferences(&person, new).await?)
}

/// End a terminal's sign-in
///
/// For the token from `askd login`, which then stops working. With a key, it does nothing.
#[utoipa::path(
    post, path = "/v1/me/sign-out", tag = "keys", request_body = Nothing,
    responses((status = 200, description = "The sign-in has ended.", body = Nothing))
)]
async fn sign_out(
    State(service): Shared,
    _: As<Person>,
    _: NoParams,
    headers: HeaderMap,
    _: JsonBody<Nothing>,
) -> Reply {
    service.sign_out(&bearer(&headers)?).await?;
    ok(&Nothing {})
}
