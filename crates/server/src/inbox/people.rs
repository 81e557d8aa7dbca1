//! An admin's page of people and agents: the list, and inviting someone.

use askd_core::api::{Invitation, NewInvitation, RequestBody as _};
use askd_core::json::Json;
use askd_core::model::fields::Field;
use askd_core::model::{Caller, Principal, Role, StringEnum as _};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse as _;
use axum::routing::get;
use maud::{Markup, html};

use super::form::{self, Fields, FormError, GROUPS_HINT, PEOPLE, given};
use super::layout::{Tab, principal_link, secret, tab_page, time};
use super::paging::Paging;
use super::{Page, Routes, text};
use crate::service::access::Admin;
use crate::service::{PrincipalQuery, Service};
use crate::web::{As, Form, Params, Reply, Shared};

const PAGE_ROWS: usize = 100;
const MAX_WORKSPACES: usize = 1_000;
const COLUMNS: [&str; 6] = ["Name", "Role", "Groups", "Email", "Aliases", "Status"];

pub(super) fn routes() -> Routes {
    Routes::new().route("/people", get(show).post(invite))
}

fn path(workspace: &str) -> String {
    format!("/people?workspace={workspace}")
}

fn page(caller: &Caller, content: Markup) -> Markup {
    let summary = "The people and agents of this workspace. Choose a name to change it, or to see its keys and devices.";
    tab_page("People", summary, caller, Tab::People, content)
}

async fn show(State(service): Shared, As(admin): As<Admin>, params: Params) -> Page {
    let (caller, mut query) = (&admin.caller, params.ignoring_others(&["workspace", "cursor"])?);
    let workspace = caller.workspace_for(query.workspace()?)?;
    let paging = Paging::read(path(&workspace), &mut query)?;
    let query = PrincipalQuery { after: paging.cursor().unwrap_or(0), ..PrincipalQuery::all(PAGE_ROWS) };
    let found = service.list_principals(&admin, Some(workspace.clone()), &query).await?;
    let content = html! {
        @if caller.is_root { (workspace_switch(&service, &admin, &workspace).await?) }
        @if found.items.is_empty() {
            div.empty { h2 { "Nobody is here" } p { "A workspace is made by its first key." } }
        } @else {
            (invitation_form(&workspace, Fields::default()))
            div.table-wrap {
                table.table.people {
                    thead { tr { @for name in COLUMNS { th { (name) } } } }
                    tbody { @for principal in &found.items { (line(principal, caller)) } }
                }
            }
        }
        (paging.links(found.next))
    };
    Ok(page(caller, content))
}

async fn workspace_switch(service: &Service, root: &Admin, current: &str) -> Page {
    let workspaces = service.list_workspaces(root, None, MAX_WORKSPACES).await?.items;
    Ok(html! {
        form.filters.workspace method="get" action="/people" {
            label.field {
                span { "Workspace" }
                // A list of suggestions would hide the other names until the field is emptied.
                select name="workspace" {
                    option { (current) }
                    @for other in workspaces.iter().filter(|other| other.name != current) { option { (other.name) } }
                }
            }
            button.button { "Show" }
        }
    })
}

fn line(principal: &Principal, viewer: &Caller) -> Markup {
    let Principal { workspace_name, name, role, groups, email, aliases, .. } = principal;
    let is_own = (workspace_name, name) == (&viewer.workspace_name, &viewer.name);
    html! {
        tr {
            td data-label="Name" { (principal_link(workspace_name, name, is_own)) }
            td data-label="Role" { (role.as_str()) }
            td data-label="Groups" { (text::chips(groups)) }
            td data-label="Email" { @if let Some(email) = email { (email) } }
            td data-label="Aliases" { (text::chips(aliases)) }
            td data-label="Status" {
                @if principal.suspension.is_some() { span.badge.bad { "suspended" } }
                @else if principal.keys > 0 || principal.account.is_some() { span.badge.ok { "active" } }
                @else if principal.is_invited { span.badge.info { "invited" } }
                @else { span.badge { "no access" } }
            }
        }
    }
}

fn invitation_form(workspace: &str, fields: Fields<'_>) -> Markup {
    html! {
        details.card open[fields.0.is_some()] {
            summary { "Invite a person" }
            (fields.message(None)) (fields.message(Some("workspace")))
            form.form-fields method="post" action="/people" {
                input type="hidden" name="workspace" value=(workspace);
                (fields.input("name", "Name", "", "ana"))
                (fields.role(Role::Operator, &PEOPLE))
                (fields.input("email", "Email (optional)", "", "ana@example.com"))
                (fields.lines("groups", "Groups (optional)", "", GROUPS_HINT))
                div.buttons { button.button.primary { "Make the link" } }
            }
        }
    }
}

async fn make_invitation(service: &Service, admin: &Admin, typed: &Params) -> Result<Invitation, FormError> {
    let texts =
        ["name", "role", "email", "workspace"].map(|name| (name, Json::string_or_null(given(typed, name))));
    let groups = given(typed, "groups").map(|groups| ("groups", form::list(groups, &[])));
    let new =
        NewInvitation::read(Field::new(Json::object(texts.into_iter().chain(groups)), ""), &service.limits)?;
    let name = new.name.clone();
    service.invite(admin, new).await?.map_err(|refusal| FormError::of_key(refusal, &name))
}

async fn invite(State(service): Shared, As(admin): As<Admin>, Form(typed): Form) -> Reply {
    let workspace = given(&typed, "workspace").unwrap_or(&admin.caller.workspace_name);
    // Neither page reads the database, so once the link is made nothing can fail before it is shown.
    let (status, content) = match make_invitation(&service, &admin, &typed).await {
        Ok(Invitation { url, expires_at, .. }) => {
            let content = html! {
                section.card {
                    h2 { "The invitation for " (text::line(given(&typed, "name").unwrap_or_default())) }
                    p { "Send them this link yourself. It works once, until " (time(expires_at)) "." }
                    div.notice.warn role="status" {
                        "Copy it now. askd cannot show it again. Whoever accepts it first becomes this person."
                    }
                    (secret(&url, "Done", &path(workspace)))
                }
            };
            (StatusCode::CREATED, content)
        }
        Err(error) => (error.status, invitation_form(workspace, Fields(Some((&typed, &error))))),
    };
    Ok((status, page(&admin.caller, content)).into_response())
}
