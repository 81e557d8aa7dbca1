//! The page that `askd login` sends a person to, for a token that signs their terminal in.

use askd_core::model::Refusal;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::get;
use maud::{Markup, html};

use super::layout::{layout, secret, time};
use super::{Page, Routes, cookie, session, text};
use crate::service::access::Person;
use crate::web::{As, Shared};

pub(super) fn routes() -> Routes {
    Routes::new().route("/terminal", get(show).post(issue))
}

fn page(person: &Person, content: Markup) -> Markup {
    let body = html! {
        section.solo {
            h1 { "Sign a terminal in" }
            p.notice.warn {
                "Paste the token only into an " code { "askd login" } " that you started yourself. Never give it to an "
                "agent, which could then approve its own asks as you."
            }
            (content)
        }
    };
    layout("Sign a terminal in", Some(&person.caller), None, body)
}

async fn show(As(person): As<Person>) -> Markup {
    let content = html! {
        p { "The token lets a terminal act as " strong { (text::line(&person.caller.name)) } ", with the rights that you have here." }
        form method="post" action="/terminal" { button.primary { "Show a token" } }
    };
    page(&person, content)
}

async fn issue(State(service): Shared, As(person): As<Person>, headers: HeaderMap) -> Page {
    let browser = cookie::read(&service, &headers, session::proof(&headers)).ok_or(Refusal::NoAccess)?;
    let (token, expires_at) = service.sign_in_terminal(&person, &browser).await?;
    let content = html! {
        p role="status" { "askd shows this token only once. It works until " (time(expires_at)) "." }
        p.muted { "Signing out of this browser does not end it, but " code { "askd logout" } " does." }
        (secret(token.expose(), "Done", "/"))
    };
    Ok(page(&person, content))
}
