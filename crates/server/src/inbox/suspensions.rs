//! The page that suspends an agent or a person, and lists those who are suspended.

use askd_core::api::Code;
use askd_core::model::{Caller, Principal, Right, Role, StringEnum as _};
use askd_core::present;
use axum::extract::State;
use axum::response::{IntoResponse as _, Redirect};
use axum::routing::{get, post};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::layout::{Tab, avatar, layout, time};
use super::paging::Paging;
use super::{Page, Routes, text};
use crate::service::Service;
use crate::service::access::Operator;
use crate::web::{As, Form, Params, Reply, Shared};

const PATH: &str = "/suspended";
const PAGE_ROWS: usize = 100;

pub(super) fn routes() -> Routes {
    let set = |suspended| post(move |service, operator, form| change(service, operator, form, suspended));
    Routes::new().route(PATH, get(show)).route("/suspend", set(true)).route("/resume", set(false))
}

/// A link to the form with the name filled in. It is shown only if the caller may suspend a principal of that role.
pub(super) fn link(caller: &Caller, name: &str, role: Role, label: &str) -> Markup {
    html! {
        @if caller.may_suspend(role).is_ok() {
            a.suspend href={ (PATH) "?name=" (utf8_percent_encode(name, NON_ALPHANUMERIC)) } { (label) }
        }
    }
}

async fn show(State(service): Shared, As(session): As<Operator>, params: Params) -> Page {
    let name = params.get("name").unwrap_or_default().to_owned();
    page(&service, &session, &name, None, params).await
}

async fn change(
    State(service): Shared,
    As(session): As<Operator>,
    Form(form): Form,
    suspended: bool,
) -> Reply {
    let name = form.get("name").unwrap_or_default().trim();
    let problem = match service.set_suspended(&session, None, name, suspended).await {
        Ok(_) => return Ok(Redirect::to(PATH).into_response()),
        Err(problem) => problem,
    };
    let why = match problem.code {
        Code::NotFound => "Nobody here has that name. Check its spelling and its letter case.",
        Code::Forbidden if session.caller.only.is_some() => {
            "Your key reaches only some asks, so it cannot suspend anyone."
        }
        Code::Forbidden => "That is a person. Only an admin can suspend or resume a person.",
        Code::Conflict => "The root key cannot be suspended.",
        _ => return Err(problem.into()),
    };
    Ok((problem.code.status(), page(&service, &session, name, Some(why), Params::parse("")?).await?)
        .into_response())
}

async fn page(
    service: &Service,
    operator: &Operator,
    name: &str,
    reason: Option<&str>,
    params: Params,
) -> Page {
    let paging = Paging::read(format!("{PATH}?name="), &mut params.ignoring_others(&["cursor"])?)?;
    let found = service.list_suspended(operator, paging.cursor().unwrap_or(0), PAGE_ROWS).await?;
    let (caller, rows) = (&operator.caller, &found.items);
    let is_admin = caller.may(Right::Manage);
    let body = html! {
        div.page {
            header.page-head {
                h1 { "Suspend" }
                p.muted {
                    "A suspended agent's asks and grants end at once, and it cannot ask or run anything that needs askd."
                    @if is_admin { " A suspended person is signed out, and their grants, unused approvals and votes end." }
                    " Resuming brings none of those back."
                }
            }
            form.filters method="post" action="/suspend" {
                label.field {
                    span { @if is_admin { "Agent or person" } @else { "Agent" } }
                    input name="name" value=(name) placeholder="builder" required autocomplete="off" autocapitalize="off"
                        aria-invalid=[reason.map(|_| "true")];
                }
                button.button.danger { "Suspend" }
            }
            @if let Some(reason) = reason { p.notice.bad role="alert" { (reason) } }
            @if rows.is_empty() {
                div.empty { h2 { @if is_admin { "Nobody is suspended" } @else { "No agent is suspended" } } }
            } @else {
                div.table-wrap {
                    table.table {
                        thead { tr { th { "Name" } th { "Role" } th { "Suspended by" } th { "Since" } th { span.sr-only { "Resume" } } } }
                        tbody { @for suspension in rows { (line(suspension)) } }
                    }
                }
            }
            (paging.links(found.next))
        }
    };
    Ok(layout("Suspend", Some(caller), Some(Tab::Suspend), body))
}

fn line(Principal { name, role, suspension, .. }: &Principal) -> Markup {
    let Some((by, at)) = suspension else { return html! {} };
    html! {
        tr {
            td data-label="Name" { span.who { (avatar(name)) (text::line(name)) } }
            td data-label="Role" { (role.as_str()) }
            td data-label="Suspended by" { (text::line(by)) }
            td.nowrap data-label="Since" { (time(*at)) }
            td.actions {
                form method="post" action="/resume" {
                    input type="hidden" name="name" value=(name);
                    button.button.small aria-label={ "Resume " (present::visible(name)) } { "Resume" }
                }
            }
        }
    }
}
