//! Finds a browser's session on a request, starts a new one, and decides where signing in leads.

use std::sync::Arc;

use askd_core::api::Problem;
use askd_core::model::Secret;
use axum::http::{HeaderMap, HeaderName};
use axum::response::{IntoResponse as _, Redirect};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{cookie, live};
use crate::auth::Proof;
use crate::service::{Service, Session};
use crate::web::{Params, Reply};

const PROOF_HEADER: &str = "askd-proof";

pub(super) fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).and_then(|value| value.to_str().ok())
}

/// Whether the request is a browser's navigation, as opposed to a script's request.
pub(super) fn wants_page(headers: &HeaderMap) -> bool {
    header_text(headers, "accept").is_some_and(|types| types.starts_with("text/html"))
}

pub(super) fn proof(headers: &HeaderMap) -> Option<&str> {
    header_text(headers, PROOF_HEADER)
}

/// The session, if this request has its cookie and its proof, and is not from a tab that was opened for someone else.
pub(super) async fn of(service: &Service, headers: &HeaderMap) -> Result<Option<Arc<Session>>, Problem> {
    let Some(token) = cookie::read(service, headers, proof(headers)) else { return Ok(None) };
    let (session, tab) = (service.resume_session(&token).await?, header_text(headers, "askd-viewer"));
    Ok(session.filter(|session| tab.is_none_or(|tab| tab == live::viewer(&session.caller))))
}

/// Whether the request is a navigation with a cookie but no proof. Such a request gets the loader, which requests the
/// same address with both.
pub(super) fn needs_loader(service: &Service, headers: &HeaderMap) -> bool {
    wants_page(headers) && proof(headers).is_none() && cookie::tokens(service, headers).next().is_some()
}

/// The proof for the new session, which the script adds to the form.
pub(super) fn new_proof(form: &Params) -> Option<Proof> {
    Proof::parse(form.get("proof")?)
}

/// Ends the session that the browser had, and returns the header that gives it the new one. `token` is the new
/// session's token and its lifetime in seconds.
pub(super) async fn replace_session(
    service: &Service,
    headers: &HeaderMap,
    form: &Params,
    token: (&Secret, u32),
) -> Reply<[(HeaderName, String); 1]> {
    if let Some(previous) = cookie::read(service, headers, form.get("previous_proof")) {
        service.sign_out(&previous).await?;
    }
    Ok(cookie::write(service, Some(token)))
}

/// Does the same as [`replace_session`], and redirects to `next`.
pub(super) async fn start_session(
    service: &Service,
    headers: &HeaderMap,
    form: &Params,
    token: (&Secret, u32),
    next: Option<&str>,
) -> Reply {
    Ok((replace_session(service, headers, form, token).await?, Redirect::to(destination(next)))
        .into_response())
}

/// The sign-in page that leads on to `next`.
pub(super) fn login_path(next: &str) -> String {
    match next {
        "/" => "/login".to_owned(),
        _ => format!("/login?next={}", utf8_percent_encode(next, NON_ALPHANUMERIC)),
    }
}

/// Returns `next` if it is a path on this site, and otherwise `/`. Browsers read `//host` as another site and `\` as
/// `/`, and they drop tabs and line ends. They also resolve `..`, even if it is escaped, which could leave askd's prefix.
pub(super) fn destination(next: Option<&str>) -> &str {
    let is_plain = |next: &str| next.bytes().all(|byte| byte.is_ascii_graphic() && !b"\\#".contains(&byte));
    let climbs = |next: &str| {
        let path = next.split_once('?').map_or(next, |(path, _)| path);
        path.split('/').any(|segment| percent_decode_str(segment).eq(*b".."))
    };
    next.filter(|next| next.starts_with('/') && !next.contains("//") && is_plain(next) && !climbs(next))
        .unwrap_or("/")
}
