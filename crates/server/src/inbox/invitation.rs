//! Accepting an invitation, which gives a person their key and signs them in.

use askd_core::model::{Login, Secret, StringEnum as _};
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::IntoResponse as _;
use axum::routing::get;
use maud::html;

use super::layout::{NEEDS_SCRIPT, layout, secret};
use super::{Routes, login, session, text};
use crate::auth::Proof;
use crate::service::Service;
use crate::service::access::{Authorized as _, Person};
use crate::web::{Form, Params, Reply, Shared};

const PATH: &str = "/login/invitation";

pub(super) fn routes() -> Routes {
    let intro = "Accept to get your key and sign in. The invitation works once.";
    let form = move || async move {
        login::link_form("You are invited to askd", intro, PATH, "Accept the invitation")
    };
    Routes::new().route(PATH, get(form).post(accept))
}

async fn accept(State(service): Shared, headers: HeaderMap, Form(form): Form) -> Reply {
    let refuse = |why| login::refuse(&service, &form, "invitation", why);
    let Some(proof) = session::new_proof(&form) else { return refuse(NEEDS_SCRIPT) };
    let token = Secret::new(form.get("token").unwrap_or_default().trim());
    let Some((key, key_secret)) = service.accept_invitation(&token).await? else {
        return refuse(
            "That invitation has been used, was withdrawn or has expired. Ask an admin for a new one.",
        );
    };
    // The invitation is used up, so the key is shown even if signing in fails. The person can then sign in with it.
    let cookie = sign_in(&service, &headers, &form, &key_secret, &proof).await.ok();
    let body = html! {
        section.solo {
            h1 { "Welcome, " (text::line(&key.holder.name)) }
            p { "You are an " (key.holder.role.as_str()) " in " (key.holder.workspace_name) ". This key signs you in from now on." }
            p.notice.warn role="status" {
                "Save it in your password manager now, because askd cannot show it again. Never give it to an agent."
            }
            (secret(key_secret.expose(), "Go to the inbox", session::destination(form.get("next"))))
        }
    };
    let status = if cookie.is_some() { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, cookie, layout("Welcome", None, None, body)).into_response())
}

/// Returns the header that sets the new session's cookie.
async fn sign_in(
    service: &Service,
    headers: &HeaderMap,
    form: &Params,
    key: &Secret,
    proof: &Proof,
) -> Reply<[(HeaderName, String); 1]> {
    let token = service.sign_in(&Person::check(service.authenticate(key).await?)?, proof).await?;
    session::replace_session(service, headers, form, (&token, Login::Session.seconds())).await
}
