//! The routes for one ask: its own page, and the fragments that the script fetches.

mod article;
mod bound;
mod controls;
mod edit;
mod grant;
mod review;
mod status;

use askd_core::api::{Code, NewAnswer, Problem};
use askd_core::json::Json;
use askd_core::model::{AskId, FullAsk, StringEnum};
use askd_core::present;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse as _;
use axum::routing::{get, post};
use maud::{Markup, html};

use super::layout::{close, layout};
use super::votes::{self, Eligibility};
use super::{Page, Routes, row, timeline};
use crate::service::access::{Operator, Person};
use crate::service::{Service, Session};
use crate::web::{As, Id, JsonBody, NoParams, Reply, Shared, ok};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/asks/{id}", get(own_page))
        .route("/inbox/asks/{id}", get(whole))
        .route("/inbox/asks/{id}/answer", post(answer))
        .route("/inbox/asks/{id}/revoke", post(revoke))
        .route("/inbox/asks/{id}/status", get(changing_parts))
        .route("/inbox/asks/{id}/row", get(list_row))
        .route("/inbox/asks/{id}/raw", get(raw))
        .route("/inbox/asks/{id}/edit", get(edit::editor).post(edit::preview))
        .route("/inbox/asks/{id}/grant", get(grant::terms))
        .route("/inbox/review", get(review::review))
}

async fn load(service: &Service, session: &Session, id: uuid::Uuid) -> Result<FullAsk, Problem> {
    service.ask(session, AskId(id)).await.map_err(|problem| match problem.code {
        Code::NotFound => Problem::new(
            Code::NotFound,
            "There is no such ask, or it is not yours to see. It may be in another workspace.",
        ),
        _ => problem,
    })
}

async fn render(service: &Service, person: &Person, full: &FullAsk) -> Page {
    let steps = timeline::of(service, person, full).await?;
    Ok(service.cpu.run(full.text.size_bytes(), || article::article(&person.caller, full, &steps)).await)
}

async fn answer(
    State(service): Shared,
    As(operator): As<Operator>,
    _: NoParams,
    Id(id): Id,
    JsonBody(answer): JsonBody<NewAnswer, -1>,
) -> Reply {
    ok(&service.answer(&(&operator).into(), AskId(id), answer).await?)
}

async fn revoke(State(service): Shared, As(operator): As<Operator>, Id(id): Id) -> Reply {
    ok(&service.revoke(&operator, AskId(id)).await?)
}

async fn own_page(State(service): Shared, As(session): As<Person>, Id(id): Id) -> Page {
    let full = load(&service, &session, id).await?;
    let title = format!("Ask from {}", full.ask.request.agent);
    let body = html! {
        h1.sr-only { (title) }
        div.pane.alone #pane { (render(&service, &session, &full).await?) }
        dialog.sheet #sheet aria-labelledby="sheet-title" {}
    };
    Ok(layout(&title, Some(&session.caller), None, body))
}

async fn whole(State(service): Shared, As(session): As<Person>, Id(id): Id) -> Page {
    render(&service, &session, &load(&service, &session, id).await?).await
}

/// The parts of an ask that can change. The script swaps these in, and leaves alone what the person is reading or
/// typing.
async fn changing_parts(State(service): Shared, As(session): As<Person>, Id(id): Id) -> Page {
    let full = load(&service, &session, id).await?;
    let steps = timeline::of(&service, &session, &full).await?;
    let render = || {
        let eligibility = Eligibility::of(&session.caller, &full.ask);
        html! {
            div data-digest=(full.ask.digest_to_approve()) data-stance=(eligibility.name())
                data-votes=(votes::fingerprint(&full.ask, &eligibility)) {
                (status::state(&full)) (status::route(&full))
                (status::history(&full, &steps)) (status::answer_status(&full, &steps))
            }
        }
    };
    Ok(service.cpu.run(full.text.size_bytes(), render).await)
}

async fn list_row(State(service): Shared, As(session): As<Person>, Id(id): Id) -> Page {
    let full = load(&service, &session, id).await?;
    Ok(service.cpu.run(full.text.size_bytes(), || row::pending(&full, &session.caller)).await)
}

/// Returns all that the agent sent, however large. It is served as text, because a browser's JSON viewer would round
/// long numbers.
async fn raw(State(service): Shared, As(session): As<Person>, Id(id): Id) -> Reply {
    let full = load(&service, &session, id).await?;
    let render = || {
        let (request, text) = (&full.ask.request, &full.text);
        let effect = request.effect.map(|effect| ("effect", Json::string(StringEnum::as_str(effect))));
        let action =
            [("name", Json::string(request.action_name.as_str())), ("arguments", text.arguments.to_json())];
        let sent = [
            ("action", Json::object(action.into_iter().chain(effect))),
            ("binding", request.binding.to_json()),
            ("digest", Json::string(request.digest.to_string())),
            ("title", Json::string_or_null(text.title.as_ref())),
            ("detail", Json::string_or_null(text.detail.as_ref())),
            ("metadata", text.metadata.to_json()),
        ];
        let edited = text.edited_arguments.as_ref().map(|edited| ("edited_arguments", edited.to_json()));
        present::pretty(&Json::object(sent.into_iter().chain(edited)))
    };
    let text = service.cpu.run(full.text.size_bytes(), render).await;
    Ok(([(header::CONTENT_TYPE, "text/plain; charset=utf-8")], text).into_response())
}

/// The content of a dialog.
fn dialog(title: &str, body: Markup, buttons: Markup) -> Markup {
    html! {
        form.sheet-form autocomplete="off" novalidate {
            header { h2 #sheet-title { (title) } (close()) }
            div.sheet-body tabindex="0" role="group" aria-labelledby="sheet-title" { (body) div.end {} }
            footer {
                p.notice.bad.fault role="alert" hidden {}
                div.buttons { (bound::more_below()) (buttons) (bound::sending()) }
            }
        }
    }
}
