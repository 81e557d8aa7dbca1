//! An admin's page for one person or agent: changing and suspending it, and its keys, devices and sign-on account.

use askd_core::api::{PrincipalUpdate, PrincipalUpdated, RequestBody as _};
use askd_core::json::Json;
use askd_core::model::fields::Field;
use askd_core::model::key::{DEFAULT_WORKSPACE, ROOT_NAME};
use askd_core::model::{Account, AccountId, Principal, Role, StringEnum as _};
use askd_core::present;
use axum::extract::State;
use axum::response::{IntoResponse as _, Redirect};
use axum::routing::{get, post};
use maud::{Markup, html};

use super::form::{self, Fields, FormError, GROUPS_HINT, PEOPLE};
use super::layout::{Tab, layout, principal_path, time};
use super::paging::Paging;
use super::{Page, Routes, devices, key_table, text};
use crate::service::access::{Admin, Authorized as _, Operator, Person};
use crate::service::{AccountChange, Service};
use crate::web::{As, Form, Id, Params, Reply, Shared};

const PAGE_KEYS: usize = 100;
/// The form has room for 32 groups and 32 aliases of the greatest length, twice.
const FORM_BYTES: usize = 512 << 10;
const ALIASES_HINT: &str =
    "Their names elsewhere, such as a forge login or slack:U0123, with commas or lines between.";

pub(super) fn routes() -> Routes {
    let suspend = |suspended| {
        post(move |State(service): Shared, As(admin): As<Admin>, params: Params| async move {
            let (Principal { workspace_name, name, .. }, _) = load(&service, &admin, params).await?;
            let operator = Operator::check(admin.clone())?;
            service.set_suspended(&operator, Some(workspace_name.clone()), &name, suspended).await?;
            Reply::Ok(Redirect::to(&principal_path(&workspace_name, &name)))
        })
    };
    let change_account = |how| {
        post(move |State(service): Shared, As(admin): As<Admin>, Id(id): Id| async move {
            let Account { holder, .. } = service.change_account(&admin, AccountId(id), how).await?;
            Reply::Ok(Redirect::to(&principal_path(&holder.workspace_name, &holder.name)))
        })
    };
    Routes::new()
        .route("/principal", get(show).post(change))
        .route("/principal/suspend", suspend(true))
        .route("/principal/resume", suspend(false))
        .route("/accounts/{id}/sign-out", change_account(AccountChange::SignOut))
        .route("/accounts/{id}/remove", change_account(AccountChange::Remove))
}

/// Returns the principal that the query names, and the page of its keys that is wanted.
async fn load(service: &Service, admin: &Admin, params: Params) -> Reply<(Principal, Paging)> {
    let name = params.get("name").unwrap_or_default().to_owned();
    let mut query = params.ignoring_others(&["workspace", "cursor"])?;
    let principal = service.principal(admin, query.workspace()?, &name).await?;
    let paging = Paging::read(principal_path(&principal.workspace_name, &name), &mut query)?;
    Ok((principal, paging))
}

async fn show(State(service): Shared, As(admin): As<Admin>, params: Params) -> Page {
    let (principal, paging) = load(&service, &admin, params).await?;
    page(&service, &admin, &principal, &paging, html! {}, Fields::default()).await
}

async fn change(
    State(service): Shared,
    As(admin): As<Admin>,
    params: Params,
    Form(typed): Form<FORM_BYTES>,
) -> Reply {
    let (before, paging) = load(&service, &admin, params).await?;
    match update(&service, &admin, &before, &typed).await {
        Ok(PrincipalUpdated { revoked, grants_revoked, .. }) => {
            let after = service.principal(&admin, Some(before.workspace_name), &before.name).await?;
            let notice = html! {
                p.notice.ok role="status" {
                    "Saved."
                    @if revoked + grants_revoked > 0 {
                        " That ended " (present::count(revoked, "unused approval")) " and " (present::count(grants_revoked, "grant")) "."
                    }
                }
            };
            Ok(page(&service, &admin, &after, &paging, notice, Fields::default()).await?.into_response())
        }
        Err(error) => {
            let fields = Fields(Some((&typed, &error)));
            let page = page(&service, &admin, &before, &paging, fields.message(None), fields).await?;
            Ok((error.status, page).into_response())
        }
    }
}

/// Sends only the fields that were edited, so that an old page cannot undo another admin's change to the others.
async fn update(
    service: &Service,
    admin: &Admin,
    before: &Principal,
    typed: &Params,
) -> Result<PrincipalUpdated, FormError> {
    let edited =
        |name: &str| typed.get(name).filter(|text| Some(*text) != typed.get(&format!("shown_{name}")));
    let texts = ["role", "email"].map(|name| Some((name, Json::string(edited(name)?.trim()))));
    let lists = [("groups", &before.groups), ("aliases", &before.aliases)]
        .map(|(name, known)| Some((name, form::list(edited(name)?, known))));
    let body = Json::object(texts.into_iter().chain(lists).flatten());
    let update = PrincipalUpdate::read(Field::new(body, ""), &service.limits)?;
    Ok(service.update_principal(admin, Some(before.workspace_name.clone()), &before.name, update).await?)
}

async fn page(
    service: &Service,
    admin: &Admin,
    principal: &Principal,
    paging: &Paging,
    notice: Markup,
    fields: Fields<'_>,
) -> Page {
    let Principal { workspace_name: workspace, name, role, .. } = principal;
    let keys =
        service.list_keys(admin, Some(workspace.clone()), Some(name), paging.cursor(), PAGE_KEYS).await?;
    let now = service.now(admin).await?;
    let devices =
        service.list_devices(&Person::check((*admin).clone())?, Some(workspace.clone()), Some(name)).await?;
    let account = match principal.account {
        Some(id) => Some(service.account(admin, id).await?),
        None => None,
    };
    let body = html! {
        div.page {
            header.page-head {
                h1 { (text::line(name)) }
                p.muted { (if *role == Role::Portal { "A " } else { "An " }) (role.as_str()) " in " a href={ "/people?workspace=" (workspace) } { (workspace) } "." }
            }
            (notice)
            section.card { h2 { "Details" } (details(principal, fields)) }
            @if (workspace.as_str(), name.as_str()) != (DEFAULT_WORKSPACE, ROOT_NAME) { (suspension(principal)) }
            @if let Some(account) = &account { (sign_on(account)) }
            h2 { "Keys" }
            @if keys.items.is_empty() { p.muted { "There are none." } } @else { (key_table::table(&keys, admin, now, paging)) }
            (paging.links(keys.next))
            @if role.is_person() { h2 { "Devices" } (devices::table(&devices, &paging.return_field())) }
        }
    };
    Ok(layout(&present::visible(name), Some(&admin.caller), Some(Tab::People), body))
}

fn details(
    Principal { workspace_name, name, role, groups, email, aliases, .. }: &Principal,
    fields: Fields<'_>,
) -> Markup {
    let joined =
        |names: &[String]| names.join(if names.iter().any(|name| name.contains(',')) { "\n" } else { ", " });
    let (groups, aliases, email) = (joined(groups), joined(aliases), email.as_deref().unwrap_or_default());
    let shown = [
        ("shown_role", role.as_str()),
        ("shown_email", email),
        ("shown_groups", &groups),
        ("shown_aliases", &aliases),
    ];
    html! {
        form.form-fields method="post" action=(principal_path(workspace_name, name)) {
            @for (name, value) in shown { input type="hidden" name=(name) value=(fields.typed(name).unwrap_or(value)); }
            @if role.is_person() { (fields.role(*role, &PEOPLE)) (fields.input("email", "Email", email, "")) }
            (fields.lines("groups", "Groups", &groups, GROUPS_HINT))
            @if role.is_person() { (fields.lines("aliases", "Aliases", &aliases, ALIASES_HINT)) }
            div.buttons { button.button.primary { "Save" } }
        }
    }
}

fn suspension(Principal { workspace_name, name, role, suspension, .. }: &Principal) -> Markup {
    let action = |verb| principal_path(workspace_name, name).replacen('?', &format!("/{verb}?"), 1);
    let effect = match role {
        Role::Agent => "Suspending an agent ends its asks and grants, and it cannot ask until it is resumed.",
        Role::Portal => "Suspending a portal stops its keys and their tokens until it is resumed.",
        _ => "Suspending a person signs them out, and ends their grants, unused approvals and votes.",
    };
    html! {
        @if let Some((by, at)) = suspension {
            form.card.setting method="post" action=(action("resume")) {
                p { span.badge.bad { "suspended" } " by " (text::line(by)) ", " (time(*at)) "." }
                button.button { "Resume" }
            }
        } @else {
            form.card.setting method="post" action=(action("suspend"))
                data-confirm={ "Suspend " (present::visible(name)) "? " (effect) } {
                div { h2 { "Suspension" } p.muted { (effect) } }
                button.button.danger { "Suspend" }
            }
        }
    }
}

fn sign_on(account: &Account) -> Markup {
    let name = present::visible(&account.holder.name);
    html! {
        section.card.setting {
            div {
                h2 { "Single sign-on" }
                p.muted {
                    "The last sign-in was " (time(account.signed_in_at)) ". The account has "
                    (present::count(account.sessions as usize, "session")) "."
                }
            }
            div.buttons {
                @if account.sessions > 0 {
                    form method="post" action={ "/accounts/" (account.id.0) "/sign-out" }
                        data-confirm={ "Sign " (name) " out everywhere? The provider decides whether they get back in." } {
                        button.button aria-label={ "Sign out " (name) } { "Sign out" }
                    }
                }
                form method="post" action={ "/accounts/" (account.id.0) "/remove" }
                    data-confirm={ "Remove the account of " (name) "? Its sessions end, and another account can then take the name." } {
                    button.button.danger { "Remove the account" }
                }
            }
        }
    }
}
