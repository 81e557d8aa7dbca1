//! Finding the caller of a request, and checking their role before anything else is read.

use std::sync::Arc;

use askd_core::api::{Code, Problem};
use askd_core::model::Secret;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};

use super::{App, ErrorReply, Reply};
use crate::service::access::Authorized;
use crate::service::{Service, Session};
use crate::share::Account;

/// The session of the key in the `Authorization` header.
pub(crate) async fn authenticate(service: &Service, headers: &HeaderMap) -> Result<Arc<Session>, Problem> {
    service.authenticate(&bearer(headers)?).await
}

pub(crate) fn bearer(headers: &HeaderMap) -> Result<Secret, Problem> {
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    values
        .next()
        .filter(|_| values.next().is_none())
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, secret)| Secret::new(secret.trim()))
        .ok_or_else(|| {
            Problem::new(Code::Unauthenticated, "Send one key, in the header `Authorization: Bearer KEY`.")
        })
}

/// The request's session, once it is known. The inbox sets it from a cookie, but only on its own routes: the API takes
/// no cookie.
#[derive(Clone)]
pub(crate) struct SignedIn(pub(crate) Arc<Session>);

/// The caller, as one of the types in [`crate::service::access`].
pub(crate) struct As<T>(pub(crate) T);

impl<T: Authorized> FromRequestParts<App> for As<T> {
    type Rejection = ErrorReply;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let session = match parts.extensions.get::<SignedIn>() {
            Some(SignedIn(session)) => session.clone(),
            None => authenticate(&app.service, &parts.headers).await?,
        };
        Account::assign(&session.caller);
        parts.extensions.insert(SignedIn(session.clone()));
        Ok(Self(T::check(session)?))
    }
}
