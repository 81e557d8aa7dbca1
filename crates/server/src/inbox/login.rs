//! Signing in, with a key or a one-time link, and signing out.

use askd_core::model::key::{Login, Secret};
use askd_core::model::principal::Right;
use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Redirect};
use axum::routing::{get, post};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::failed_sign_ins::FailedSignIn;
use super::layout::{NEEDS_SCRIPT, layout, loader};
use super::{Routes, cookie, guard, sign_on};
use crate::auth::Proof;
use crate::http::auth::key_of;
use crate::http::params::Params;
use crate::http::{App, Reply, Shared};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/login", get(show_key_form).post(with_key))
        .route("/login/link", get(async || link_form()).post(with_link))
        .route("/logout", post(sign_out))
}

/// The sign-in page that leads on to `next`.
pub(super) fn path(next: &str) -> String {
    match next {
        "/" => "/login".to_owned(),
        _ => format!("/login?next={}", utf8_percent_encode(next, NON_ALPHANUMERIC)),
    }
}

/// A path on this site. Browsers read `//host` as another site, `\` as `/`, and drop tabs and line ends.
pub(super) fn destination(next: Option<&str>) -> &str {
    let is_plain = |next: &str| next.bytes().all(|byte| byte.is_ascii_graphic() && !b"\\#".contains(&byte));
    next.filter(|next| next.starts_with('/') && !next.contains("//") && is_plain(next)).unwrap_or("/")
}

async fn show_key_form(State(app): Shared, headers: HeaderMap, params: Params) -> Reply {
    if guard::needs_loader(&app, &headers) {
        return Ok(loader().into_response());
    }
    let next = destination(params.get("next"));
    Ok(match guard::session_of(&app, &headers).await? {
        Some(_) => Redirect::to(next).into_response(),
        None => key_form(&app, next, None).into_response(),
    })
}

async fn with_key(State(app): Shared, headers: HeaderMap, body: Body) -> Reply {
    let form = app.read_form(body).await?;
    let refuse = |why| refuse(&app, &form, "key", why);
    let Some(proof) = proof(&form) else { return refuse(NEEDS_SCRIPT) };
    match app.callers.by_secret(&Secret::new(form.get("key").unwrap_or_default().trim())).await? {
        None => refuse("This key is unknown, expired or revoked."),
        Some(session) if !session.caller.may(Right::ReadGrants) => {
            refuse("This is an agent's key. Sign in with an operator's, an auditor's or an admin's.")
        }
        Some(session) => {
            let token = app.logins.begin(key_of(&session)?, &proof).await?;
            admit(&app, &headers, &form, (&token, Login::Session.seconds()), form.get("next")).await
        }
    }
}

async fn with_link(State(app): Shared, headers: HeaderMap, body: Body) -> Reply {
    let form = app.read_form(body).await?;
    let refuse = |why| refuse(&app, &form, "link", why);
    let Some(proof) = proof(&form) else { return refuse(NEEDS_SCRIPT) };
    let link = Secret::new(form.get("token").unwrap_or_default().trim());
    match app.logins.redeem(&app.callers, &link, &proof).await? {
        Some(token) => {
            admit(&app, &headers, &form, (&token, Login::Session.seconds()), form.get("next")).await
        }
        None => refuse("That link has been used or has expired. Get a new one, or sign in with a key."),
    }
}

/// The proof for the new session, which the script adds to the form.
pub(super) fn proof(form: &Params) -> Option<Proof> {
    Proof::parse(form.get("proof")?)
}

/// Gives the browser its new session for so many seconds, and ends the one that it had.
pub(super) async fn admit(
    app: &App,
    headers: &HeaderMap,
    form: &Params,
    token: (&Secret, u32),
    next: Option<&str>,
) -> Reply {
    if let Some(previous) = cookie::read(app, headers, form.get("previous_proof")) {
        app.logins.end(&app.callers, &previous).await?;
    }
    Ok((cookie::write(app, Some(token)), Redirect::to(destination(next))).into_response())
}

async fn sign_out(State(app): Shared, headers: HeaderMap) -> Reply {
    if let Some(token) = cookie::read(&app, &headers, guard::proof(&headers)) {
        app.logins.end(&app.callers, &token).await?;
    }
    Ok((cookie::write(&app, None), Redirect::to("/login")).into_response())
}

fn refuse(app: &App, form: &Params, via: &'static str, why: &str) -> Reply {
    let failed = Extension(FailedSignIn { via, why: why.to_owned(), subject: None });
    Ok((StatusCode::FORBIDDEN, failed, key_form(app, destination(form.get("next")), Some(why)))
        .into_response())
}

fn key_form(app: &App, next: &str, refusal: Option<&str>) -> Markup {
    let has_sign_on = app.sign_on.is_some();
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

/// The script moves the token from the address into the field, and adds the page that the person was going to.
fn link_form() -> Markup {
    let body = html! {
        section.solo {
            h1 { "Sign in to askd" }
            p.muted { "This link works once. Use only your own." }
            form #link-form method="post" action="/login/link" data-signs-in {
                label.field #token-field {
                    span { "The part of the link after #" }
                    input #token type="password" name="token" autocomplete="off" required;
                }
                button.primary autofocus { "Sign in" }
            }
            p.muted { a href="/login" { "Use a key instead" } }
        }
    };
    layout("Sign in", None, None, body)
}
