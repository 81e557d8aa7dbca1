//! An admin's page of the accounts of single sign-on: list, sign out and remove.

use askd_core::model::{Account, AccountId, Caller, StringEnum as _};
use askd_core::present;
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::{get, post};
use maud::{Markup, html};

use super::layout::{Tab, avatar, layout, time};
use super::paging::{self, Paging};
use super::{Page, Routes, text};
use crate::service::access::Admin;
use crate::service::{AccountChange, Service};
use crate::web::{As, Form, Id, Params, Reply, Shared};

const PAGE_ACCOUNTS: usize = 100;

pub(super) fn routes() -> Routes {
    let part = |how| {
        post(move |State(service): Shared, As(session): As<Admin>, Id(id): Id, Form(form): Form| async move {
            let account = service.change_account(&session, AccountId(id), how).await?;
            Reply::Ok(Redirect::to(paging::return_address(&form, &path(&account.holder.workspace_name))))
        })
    };
    Routes::new()
        .route("/accounts", get(show))
        .route("/accounts/{id}/sign-out", part(AccountChange::SignOut))
        .route("/accounts/{id}/remove", part(AccountChange::Remove))
}

fn path(workspace: &str) -> String {
    format!("/accounts?workspace={workspace}")
}

/// The link to this page, which is shown on the keys page of the workspace that has single sign-on.
pub(super) fn link(service: &Service, workspace: &str) -> Markup {
    html! {
        @if service.sign_on.as_ref().is_some_and(|sign_on| sign_on.workspace == workspace) {
            p { "People who use single sign-on need no key. " a href=(path(workspace)) { "See their accounts" } "." }
        }
    }
}

async fn show(State(service): Shared, As(session): As<Admin>, params: Params) -> Page {
    let mut query = params.ignoring_others(&["workspace", "cursor"])?;
    let workspace = session.caller.workspace_for(query.workspace()?)?;
    let paging = Paging::read(path(&workspace), &mut query)?;
    let page = service.list_accounts(&session, Some(workspace), paging.cursor(), PAGE_ACCOUNTS).await?;
    let body = html! {
        div.page {
            header.page-head {
                h1 { "Accounts" }
                p.muted { "Who has come in by single sign-on. The provider decides their roles and groups." }
            }
            @if page.items.is_empty() {
                div.empty { h2 { "No accounts here" } p { "An account is made by its first sign-in." } }
            } @else {
                div.table-wrap {
                    table.table.accounts {
                        thead {
                            tr {
                                th { "Name" } th { "Role" } th { "Groups" } th { "Last sign-in" } th { "Sessions" }
                                th { span.sr-only { "Sign out" } } th { span.sr-only { "Remove" } }
                            }
                        }
                        tbody { @for account in &page.items { (line(account, &session.caller, &paging)) } }
                    }
                }
            }
            (paging.links(page.next))
        }
    };
    Ok(layout("Accounts", Some(&session.caller), Some(Tab::Keys), body))
}

fn line(account: &Account, viewer: &Caller, paging: &Paging) -> Markup {
    let (holder, name) = (&account.holder, present::visible(&account.holder.name));
    let is_own = (holder.workspace, &holder.name) == (viewer.workspace, &viewer.name);
    html! {
        tr {
            td data-label="Name" {
                span.who { (avatar(&holder.name)) (text::line(&holder.name)) @if is_own { span.badge.info { "you" } } }
                @if account.is_suspended { span.badge.bad { "suspended" } }
            }
            td data-label="Role" { (holder.role.as_str()) }
            td data-label="Groups" {
                @if holder.groups.is_empty() { span.muted { "none" } } @else { (text::line(&holder.groups.join(", "))) }
            }
            td data-label="Last sign-in" { (time(account.signed_in_at)) }
            td data-label="Sessions" { (account.sessions) }
            td.actions {
                @if account.sessions > 0 {
                    form method="post" action={ "/accounts/" (account.id.0) "/sign-out" }
                        data-confirm={ "Sign " (name) " out everywhere? The provider decides whether they get back in." } {
                        (paging.return_field())
                        button.button.small aria-label={ "Sign out " (name) } { "Sign out" }
                    }
                }
            }
            td.actions {
                form method="post" action={ "/accounts/" (account.id.0) "/remove" }
                    data-confirm={ "Remove " (name) "? Its sessions end, and another account can then take the name." } {
                    (paging.return_field())
                    button.button.danger.small aria-label={ "Remove " (name) } { "Remove" }
                }
            }
        }
    }
}
