//! Who may call, as a type in a handler's signature.

use std::sync::Arc;

use askd_core::model::key::{Key, Secret};
use askd_core::model::principal::Right;
use askd_core::rules::Refusal;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};

use super::App;
use super::problem::{Code, Problem};
use crate::auth::Session;

pub(crate) fn key_has_ended() -> Problem {
    Refusal::NoAccess.into()
}

/// For what is made from a key, and ends with it.
pub(crate) fn key_of(session: &Session) -> Result<&Key, Problem> {
    session.key.as_ref().ok_or_else(|| Problem::new(Code::Forbidden, "This needs a key."))
}

pub(super) async fn authenticate(app: &App, headers: &HeaderMap) -> Result<Arc<Session>, Problem> {
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    let secret = values
        .next()
        .filter(|_| values.next().is_none())
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, secret)| Secret::new(secret.trim()))
        .ok_or_else(|| {
            Problem::new(Code::Unauthenticated, "Send one key, in the header `Authorization: Bearer KEY`.")
        })?;
    Ok(app.callers.check_secret(&secret).await??)
}

/// A browser's session. Only the inbox puts one on a request, and only on its own routes: the API takes no cookie.
#[derive(Clone)]
pub(crate) struct SignedIn(pub(crate) Arc<Session>);

macro_rules! extractors {
    ($($(#[$doc:meta])* $name:ident needs $right:expr;)+) => {$(
        $(#[$doc])*
        pub(crate) struct $name(pub(crate) Arc<Session>);

        impl FromRequestParts<Arc<App>> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
                let session = match parts.extensions.get::<SignedIn>() {
                    Some(SignedIn(session)) => session.clone(),
                    None => authenticate(app, &parts.headers).await?,
                };
                match Option::<Right>::filter($right, |right| !session.caller.may(*right)) {
                    Some(lacking) => Err(Problem::forbidden(lacking)),
                    None => Ok(Self(session)),
                }
            }
        }
    )+};
}

extractors! {
    /// A key of any role.
    Anyone needs None;
    Agent needs Some(Right::Ask);
    /// An operator or an admin.
    Operator needs Some(Right::Answer);
    /// Anyone but an agent.
    Overseer needs Some(Right::ReadGrants);
    /// An auditor or an admin.
    Auditor needs Some(Right::ReadLog);
    Admin needs Some(Right::Manage);
}
