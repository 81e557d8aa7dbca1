//! An admin's pages that erase the content of one ask, or of all the asks of one user.

use askd_core::api::{AllErased, EraseAll, RequestBody as _};
use askd_core::json::Json;
use askd_core::model::binding::USER;
use askd_core::model::fields::{Field, Read};
use askd_core::model::{AskId, Caller, Filter};
use askd_core::present;
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::get;
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::form::given;
use super::layout::{Tab, layout};
use super::{Page, Routes, row, text};
use crate::service::access::Admin;
use crate::service::{AskQuery, Service};
use crate::web::{As, Form, Id, Params, Reply, Shared};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/asks/{id}/erase", get(confirm_one).post(erase_one))
        .route("/erase", get(confirm_all).post(erase_all))
}

fn page(caller: &Caller, title: &str, content: Markup) -> Markup {
    layout(title, Some(caller), Some(Tab::History), html! { section.solo { h1 { (title) } (content) } })
}

fn consequences() -> Markup {
    html! {
        p {
            strong { "What goes: " } "the arguments, title, detail and metadata, and people's reasons, answers and edits. "
            "A grant that was made from an ask loses its arguments too. Whatever is still live is revoked first."
        }
        p { strong { "What stays: " } "the action's name, the binding, who answered and when, and the log. Erasing a user takes their id out of the binding." }
        p.notice.warn { "This cannot be undone. It does not reach backups, exports or messages that were sent." }
    }
}

async fn confirm_one(State(service): Shared, As(admin): As<Admin>, Id(id): Id) -> Page {
    let full = service.ask(&admin, AskId(id)).await?;
    let content = html! {
        p { strong { (text::line(&row::shortened(&full.ask.request.action_name))) } " " (row::summary(&full)) }
        (consequences())
        form method="post" action={ "/asks/" (id) "/erase" } {
            button.button.danger { "Erase" }
            a.button href={ "/asks/" (id) } { "Cancel" }
        }
    };
    Ok(page(&admin.caller, "Erase this ask's content", content))
}

async fn erase_one(State(service): Shared, As(admin): As<Admin>, Id(id): Id) -> Reply<Redirect> {
    service.erase(&admin, AskId(id)).await?;
    Ok(Redirect::to(&format!("/asks/{id}")))
}

fn of_user(service: &Service, user: Option<&str>) -> Read<EraseAll> {
    let binding = Json::object([(USER, Json::string_or_null(user))]);
    EraseAll::read(Field::new(Json::object([("binding", binding)]), ""), &service.limits)
}

async fn confirm_all(State(service): Shared, As(admin): As<Admin>, params: Params) -> Page {
    // An agent can put spaces in a binding, so the value as it was typed comes before the trimmed one.
    let (mut user, mut has_asks) = (None, false);
    for spelling in
        [params.get(USER).filter(|typed| !typed.is_empty()), given(&params, USER)].into_iter().flatten()
    {
        if !has_asks {
            let filter = Filter::default().and_binding(&of_user(&service, Some(spelling))?.binding);
            user = Some(spelling);
            has_asks = !service.list_asks(&admin, AskQuery::new(filter, &[], 1)).await?.items.is_empty();
        }
    }
    let content = html! {
        @if let Some(user) = user.filter(|_| has_asks) {
            p {
                "This erases "
                // With a date, the history lists the pending asks too.
                a href={ "/history?since=1970-01-01&binding=user%3D" (utf8_percent_encode(user, NON_ALPHANUMERIC)) } {
                    "every ask of " strong { (text::line(user)) }
                } ", pending ones included."
            }
            (consequences())
            form method="post" action="/erase" {
                input type="hidden" name=(USER) value=(user);
                button.button.danger { "Erase" }
                a.button href="/history" { "Cancel" }
            }
        } @else {
            form method="get" action="/erase" {
                label.field {
                    span { "User" }
                    input name=(USER) value=[user] placeholder="u-7" required autocomplete="off" autocapitalize="off"
                        aria-invalid=[user.map(|_| "true")];
                    small.hint { "The value of " code { "user" } " in the asks' binding." }
                }
                @if user.is_some() { p.notice.bad role="alert" { "No ask has this user. Check its spelling and its letter case." } }
                button.button { "Continue" }
            }
        }
    };
    Ok(page(&admin.caller, "Erase a user's content", content))
}

async fn erase_all(State(service): Shared, As(admin): As<Admin>, Form(form): Form) -> Page {
    let matching = of_user(&service, form.get(USER).filter(|user| !user.trim().is_empty()))?;
    let AllErased { erased, revoked, grants_revoked } = service.erase_all(&admin, matching).await?;
    let content = html! {
        p.notice.ok role="status" {
            "askd erased " (present::count(erased, "ask")) ", and revoked " (present::count(revoked, "live ask")) " and "
            (present::count(grants_revoked, "grant")) "."
        }
        p { a href="/history" { "Go to the history" } }
    };
    Ok(page(&admin.caller, "Erased", content))
}
