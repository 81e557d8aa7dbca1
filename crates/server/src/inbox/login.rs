//! Signing in, with a key or a one-time link, and signing out.

use askd_core::api::{Code, Problem};
use askd_core::model::{Login, Secret};
use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Redirect};
use axum::routing::{get, post};
use maud::{Markup, html};

use super::failed_sign_ins::FailedSignIn;
use super::layout::{NEEDS_SCRIPT, layout, loader};
use super::session::{self, destination, new_proof, start_session};
use super::{Routes, cookie, sign_on};
use crate::service::Service;
use crate::service::access::{Authorized as _, Person};
use crate::web::{Form, Params, Reply, Shared};

pub(super) fn routes() -> Routes {
    let link = async || {
        link_form("Sign in to askd", "This link works once. Use only your own.", "/login/link", "Sign in")
    };
    Routes::new()
        .route("/login", get(show_key_form).post(with_key))
        .route("/login/link", get(link).post(with_link))
        .route("/logout", post(sign_out))
}

async fn show_key_form(State(service): Shared, headers: HeaderMap, params: Params) -> Reply {
    if session::needs_loader(&service, &headers) {
        return Ok(loader().into_response());
    }
    let next = destination(params.get("next"));
    Ok(match session::of(&service, &headers).await? {
        Some(_) => Redirect::to(next).into_response(),
        None => key_form(&service, next, None).into_response(),
    })
}

async fn with_key(State(service): Shared, headers: HeaderMap, Form(form): Form) -> Reply {
    let refuse = |why| refuse(&service, &form, "key", why);
    let Some(proof) = new_proof(&form) else { return refuse(NEEDS_SCRIPT) };
    let key = Secret::new(form.get("key").unwrap_or_default().trim());
    match service.authenticate(&key).await.map(Person::check) {
        Ok(Ok(person)) => {
            let token = service.sign_in(&person, &proof).await?;
            start_session(&service, &headers, &form, (&token, Login::Session.seconds()), form.get("next"))
                .await
        }
        Ok(Err(_)) => refuse(
            "This is an agent's key, a portal's key or an end user's token. Sign in with an operator's, an auditor's or an admin's.",
        ),
        Err(Problem { code: Code::Unauthenticated | Code::Suspended, .. }) => {
            refuse("This key is unknown, expired or revoked.")
        }
        Err(problem) => Err(problem.into()),
    }
}

async fn with_link(State(service): Shared, headers: HeaderMap, Form(form): Form) -> Reply {
    let refuse = |why| refuse(&service, &form, "link", why);
    let Some(proof) = new_proof(&form) else { return refuse(NEEDS_SCRIPT) };
    let link = Secret::new(form.get("token").unwrap_or_default().trim());
    match service.sign_in_with_link(&link, &proof).await? {
        Some(token) => {
            start_session(&service, &headers, &form, (&token, Login::Session.seconds()), form.get("next"))
                .await
        }
        None => refuse("That link has been used or has expired. Get a new one, or sign in with a key."),
    }
}

async fn sign_out(State(service): Shared, headers: HeaderMap) -> Reply {
    if let Some(token) = cookie::read(&service, &headers, session::proof(&headers)) {
        service.sign_out(&token).await?;
    }
    Ok((cookie::write(&service, None), Redirect::to("/login")).into_response())
}

pub(super) fn refuse(service: &Service, form: &Params, via: &'static str, why: &str) -> Reply {
    let failed = Extension(FailedSignIn { via, why: why.to_owned(), subject: None });
    Ok((StatusCode::FORBIDDEN, failed, key_form(service, destination(form.get("next")), Some(why)))
        .into_response())
}

fn key_form(service: &Service, next: &str, refusal: Option<&str>) -> Markup {
    let has_sign_on = service.sign_on.is_some();
    let body = html! {
        section.solo {
            h1 { "Sign in to askd" }
            p.muted { "See what your agents want to do, and answer." }
            @if let Some(refusal) = refusal { p.notice.bad role="alert" { (refusal) } }
            @if has_sign_on { (sign_on::button(next)) }
            form #key-form method="post" action="/login" data-signs-in {
                input type="hidden" name="next" value=(next);
                label.field {
                    span { @if has_sign_on { "Or use a key" } @else { "Key" } }
                    input type="password" name="key" placeholder="askd_…" autocomplete="current-password" required
                        autofocus[!has_sign_on];
                }
                button.button.primary[!has_sign_on] { "Sign in" }
            }
            p.muted { "Or run " code { "askd login-link" } " to get a link." }
        }
    };
    layout("Sign in", None, None, body)
}

/// The form for a one-time link. The script moves the token from the address into the field, and adds the page that the
/// person was going to.
pub(super) fn link_form(title: &str, intro: &str, action: &str, button: &str) -> Markup {
    let body = html! {
        section.solo {
            h1 { (title) }
            p.muted { (intro) }
            form #link-form method="post" action=(action) data-signs-in {
                label.field #token-field {
                    span { "The part of the link after #" }
                    input #token type="password" name="token" autocomplete="off" required;
                }
                button.primary autofocus { (button) }
            }
            p.muted { a href="/login" { "Use a key instead" } }
        }
    };
    layout("Sign in", None, None, body)
}
