//! Signing in through the OpenID Connect provider.
//!
//! The provider's redirect only loads a page, which posts the callback's parameters together with the browser's proof.
//! So no GET signs anyone in, and the session's proof is one that the inbox's own origin has read.

use askd_core::api::Problem;
use askd_core::model::Refusal;
use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse as _, Response};
use axum::routing::{get, post};
use maud::{Markup, html};

use super::failed_sign_ins::FailedSignIn;
use super::layout::{NEEDS_SCRIPT, layout};
use super::{Routes, session, text};
use crate::auth::Proof;
use crate::auth::sso::{Attempt, CALLBACK, CallbackParams, Failure, SignOn};
use crate::service::Service;
use crate::web::{Form, Params, Reply, Shared};

const BEGIN: &str = "/login/oidc";

pub(super) fn routes() -> Routes {
    Routes::new().route(BEGIN, post(begin)).route(CALLBACK, get(callback_page).post(finish))
}

fn configured(service: &Service) -> Result<&SignOn, Problem> {
    Ok(service.sign_on.as_ref().ok_or(Refusal::NotFound)?)
}

fn proof(form: &Params) -> Result<Proof, Failure> {
    session::new_proof(form).ok_or(Failure::Attempt(NEEDS_SCRIPT))
}

/// The button that starts single sign-on.
pub(super) fn button(next: &str) -> Markup {
    html! {
        form method="post" action=(BEGIN) {
            input type="hidden" name="next" value=(next);
            button.primary autofocus { "Continue with single sign-on" }
        }
    }
}

/// Sends the browser to the provider. It uses a `Refresh` header and not a redirect, because the content security
/// policy lets a form lead only to this site.
async fn begin(State(service): Shared, Form(form): Form) -> Reply {
    let sign_on = configured(&service)?;
    let next = session::destination(form.get("next"));
    let found = async {
        sign_on.begin(&Attempt::begin(proof(&form)?.secret(), next), form.get("afresh").is_some()).await
    };
    let url = match found.await {
        Ok(url) => url,
        Err(failure) => return Ok(refuse(next, &failure)),
    };
    let body = html! {
        section.solo {
            h1 { "Signing in" }
            p { a href=(url.as_str()) { "Go on to " (url.host_str().unwrap_or_default()) } }
        }
    };
    Ok(([(header::REFRESH, format!("0; url={url}"))], layout("Signing in", None, None, body)).into_response())
}

/// The page that the provider redirects to. Its script submits the form at once.
async fn callback_page(State(service): Shared, params: Params) -> Reply {
    configured(&service)?;
    let body = html! {
        section.solo {
            h1 { "Signing in" }
            form #answer method="post" action=(CALLBACK) data-signs-in {
                @for name in ["state", "code", "iss", "error", "error_description"] {
                    @if let Some(value) = params.get(name) { input type="hidden" name=(name) value=(value); }
                }
            }
            p.muted { a href="/login" { "Start again" } }
        }
    };
    Ok(layout("Signing in", None, None, body).into_response())
}

async fn finish(State(service): Shared, headers: HeaderMap, Form(form): Form) -> Reply {
    configured(&service)?;
    let resume =
        |proof: Proof| Ok((Attempt::resume(proof.secret(), form.get("state").unwrap_or_default())?, proof));
    let (attempt, proof) = match proof(&form).and_then(resume) {
        Ok(resumed) => resumed,
        Err(failure) => return Ok(refuse("/", &failure)),
    };
    let next = session::destination(attempt.next());
    let callback = CallbackParams {
        code: form.get("code"),
        issuer: form.get("iss"),
        error: form.get("error"),
        description: form.get("error_description"),
    };
    match service.sign_in_with_provider(&attempt, callback, &proof).await? {
        Ok((token, seconds)) => {
            session::start_session(&service, &headers, &form, (&token, seconds), Some(next)).await
        }
        Err(failure) => Ok(refuse(next, &failure)),
    }
}

fn refuse(next: &str, failure: &Failure) -> Response {
    let (status, title, why) = match failure {
        Failure::Attempt(why) => (StatusCode::FORBIDDEN, "Not signed in", *why),
        Failure::Provider(why) => (StatusCode::BAD_GATEWAY, "Single sign-on failed", why.as_str()),
        Failure::Declined(why) => (StatusCode::FORBIDDEN, "Not signed in", why.as_str()),
        Failure::NotAllowed { why, .. } => (StatusCode::FORBIDDEN, "No access", why.as_str()),
    };
    let (logged, subject) = match failure {
        // These words come through the browser, where anyone can choose them.
        Failure::Declined(_) => ("The provider declined.", None),
        Failure::NotAllowed { subject, .. } => (why, Some(subject.clone())),
        Failure::Attempt(_) | Failure::Provider(_) => (why, None),
    };
    let failed = Extension(FailedSignIn { via: "single sign-on", why: logged.to_owned(), subject });
    let body = html! {
        section.solo {
            h1 { (title) }
            p.notice.bad role="alert" { (text::line(why)) }
            form method="post" action=(BEGIN) {
                input type="hidden" name="next" value=(next);
                button.primary { "Try again" }
                @if matches!(failure, Failure::NotAllowed { .. } | Failure::Declined(_)) {
                    button.button name="afresh" value="true" { "Use another account" }
                }
            }
            p.muted { a href=(session::login_path(next)) { "Use a key instead" } }
        }
    };
    (status, failed, layout(title, None, None, body)).into_response()
}
