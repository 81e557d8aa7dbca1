//! One ask: on a page of its own, and in parts for the script.

mod article;
mod controls;
mod edit;
mod grant;
mod review;
mod status;

use askd_core::json::Json;
use askd_core::model::ask::{AskId, FullAsk};
use askd_core::model::principal::Caller;
use askd_core::model::word::Word;
use askd_core::present;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse as _;
use axum::routing::get;
use maud::{Markup, html};

use super::layout::{close, layout};
use super::shown::parsed;
use super::votes::{self, Stance};
use super::{Page, Routes, row, timeline};
use crate::http::auth::Overseer;
use crate::http::params::Id;
use crate::http::problem::{Code, Problem};
use crate::http::{App, Reply, Shared};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/asks/{id}", get(own_page))
        .route("/inbox/asks/{id}", get(whole))
        .route("/inbox/asks/{id}/status", get(changing_parts))
        .route("/inbox/asks/{id}/row", get(list_row))
        .route("/inbox/asks/{id}/raw", get(raw))
        .route("/inbox/asks/{id}/edit", get(edit::editor).post(edit::preview))
        .route("/inbox/asks/{id}/grant", get(grant::terms))
        .route("/inbox/review", get(review::review))
}

async fn load(app: &App, caller: &Caller, id: uuid::Uuid) -> Result<FullAsk, Problem> {
    let detail = "There is no such ask, or it is not yours to see. It may be in another workspace.";
    app.store.ask(caller, AskId(id)).await?.ok_or_else(|| Problem::new(Code::NotFound, detail))
}

async fn render(app: &App, caller: &Caller, full: &FullAsk) -> Page {
    let steps = timeline::of(app, caller, full).await?;
    Ok(app.bodies.parse(full.text.size_bytes(), || article::article(caller, full, &steps)).await)
}

async fn own_page(State(app): Shared, Overseer(session): Overseer, Id(id): Id) -> Page {
    let full = load(&app, &session.caller, id).await?;
    let title = format!("Ask from {}", full.ask.request.agent);
    let body = html! {
        h1.sr-only { (title) }
        div.pane.alone #pane { (render(&app, &session.caller, &full).await?) }
        dialog.sheet #sheet aria-labelledby="sheet-title" {}
    };
    Ok(layout(&title, Some(&session.caller), None, body))
}

async fn whole(State(app): Shared, Overseer(session): Overseer, Id(id): Id) -> Page {
    render(&app, &session.caller, &load(&app, &session.caller, id).await?).await
}

/// The script swaps these in, and leaves alone what the person is reading or typing.
async fn changing_parts(State(app): Shared, Overseer(session): Overseer, Id(id): Id) -> Page {
    let full = load(&app, &session.caller, id).await?;
    let steps = timeline::of(&app, &session.caller, &full).await?;
    let render = || {
        let stance = Stance::of(&session.caller, &full.ask).name();
        html! {
            div data-digest=(full.ask.digest_to_approve()) data-stance=(stance) data-votes=(votes::mark(&full.ask)) {
                (status::state(&full)) (status::route(&full))
                (status::history(&full, &steps)) (status::verdict(&full, &steps))
            }
        }
    };
    Ok(app.bodies.parse(full.text.size_bytes(), render).await)
}

async fn list_row(State(app): Shared, Overseer(session): Overseer, Id(id): Id) -> Page {
    let full = load(&app, &session.caller, id).await?;
    Ok(app.bodies.parse(full.text.size_bytes(), || row::pending(&full, &session.caller)).await)
}

/// All that the agent sent, however large. As text, since a browser's JSON viewer would round long numbers.
async fn raw(State(app): Shared, Overseer(session): Overseer, Id(id): Id) -> Reply {
    let full = load(&app, &session.caller, id).await?;
    let render = || {
        let (request, text) = (&full.ask.request, &full.text);
        let effect = request.effect.map(|effect| ("effect", Json::string(Word::as_str(effect))));
        let action =
            [("name", Json::string(request.action_name.as_str())), ("arguments", parsed(&text.arguments))];
        let sent = [
            ("action", Json::object(action.into_iter().chain(effect))),
            ("binding", request.binding.to_json()),
            ("digest", Json::string(request.digest.to_string())),
            ("title", Json::shown(text.title.as_ref())),
            ("detail", Json::shown(text.detail.as_ref())),
            ("metadata", parsed(&text.metadata)),
        ];
        let edited = text.edited_arguments.as_ref().map(|edited| ("edited_arguments", parsed(edited)));
        present::pretty(&Json::object(sent.into_iter().chain(edited)))
    };
    let text = app.bodies.parse(full.text.size_bytes(), render).await;
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], text).into_response())
}

/// The content of a dialog.
fn sheet(title: &str, body: Markup, buttons: Markup) -> Markup {
    html! {
        form.sheet-form autocomplete="off" novalidate {
            header { h2 #sheet-title { (title) } (close()) }
            div.sheet-body tabindex="0" role="group" aria-labelledby="sheet-title" { (body) div.end {} }
            footer {
                p.notice.bad.fault role="alert" hidden {}
                div.buttons { (article::more_below()) (buttons) (article::sending()) }
            }
        }
    }
}
