//! An admin's page of keys: list, make and revoke.

use askd_core::json::Json;
use askd_core::model::fields::Field;
use askd_core::model::key;
use askd_core::model::{Key, KeyId, Secret, StringEnum as _};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Redirect};
use axum::routing::{get, post};
use maud::{Markup, html};

use super::form::Fields;
use super::layout::{self, Tab, tab_page, time};
use super::paging::{self, Paging};
use super::{Page, Routes, key_form, key_table, text};
use crate::service::access::Admin;
use crate::service::{Service, Session};
use crate::web::{As, Form, Id, Params, Reply, Shared};

const PAGE_KEYS: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new().route("/keys", get(show).post(create)).route("/keys/{id}/revoke", post(revoke))
}

async fn show(State(service): Shared, As(session): As<Admin>, params: Params) -> Page {
    let mut query = params.ignoring_others(&["workspace", "cursor", "revoked"])?;
    let named = query.fields.optional("workspace", |name| {
        key::read_workspace_name(Field::new(Json::string(name.as_str()?.trim()), "/workspace"))
    })?;
    let workspace = session.caller.workspace_for(named)?;
    // Look the key up, so that a crafted link cannot claim that it has been revoked.
    let revoked = match query.fields.optional("revoked", Field::uuid)? {
        Some(id) => service.key(&session, KeyId(id)).await?,
        None => None,
    };
    let revoked = revoked.filter(|key| key.revoked_at.is_some() && key.holder.workspace_name == workspace);
    let list = list(&service, &session, &workspace, &Paging::read(path(&workspace), &mut query)?).await?;
    let content = html! {
        @if let Some(Key { holder, created_at, .. }) = &revoked {
            div.notice.ok role="status" {
                "The key of the " (holder.role.as_str()) " " (text::line(&holder.name)) ", made "
                (time(*created_at)) ", is revoked."
            }
        }
        (key_form::form(&session, &workspace, Fields::default()))
        (list)
    };
    Ok(page(&session, content))
}

async fn create(State(service): Shared, As(session): As<Admin>, Form(typed): Form) -> Reply {
    // Neither page reads the database, so once a key is created nothing can fail before its secret is shown.
    let (status, content) = match key_form::make(&service, &session, &typed).await {
        Ok((key, secret)) => (StatusCode::CREATED, secret_once(&key, &secret)),
        Err(error) => {
            let workspace = typed.get("workspace").unwrap_or(&session.caller.workspace_name);
            (error.status, key_form::form(&session, workspace, Fields(Some((&typed, &error)))))
        }
    };
    Ok((status, page(&session, content)).into_response())
}

async fn revoke(
    State(service): Shared,
    As(session): As<Admin>,
    Id(id): Id,
    Form(form): Form,
) -> Reply<Redirect> {
    let (key, _) = service.revoke_key(&session, KeyId(id)).await?;
    Ok(paging::after_revoking(&form, &path(&key.holder.workspace_name), id))
}

fn path(workspace: &str) -> String {
    format!("/keys?workspace={workspace}")
}

fn page(session: &Session, content: Markup) -> Markup {
    let summary = "An agent asks, an operator answers, an auditor reads, and an admin also manages keys.";
    tab_page("Keys", summary, &session.caller, Tab::Keys, content)
}

fn secret_once(key: &Key, secret: &Secret) -> Markup {
    html! {
        section.card.new-key {
            h2 { "The key of the " (key.holder.role.as_str()) " " (text::line(&key.holder.name)) }
            p.muted { "It is for the workspace " (key.holder.workspace_name) "." }
            div.notice.warn role="status" { "Copy it now. askd keeps only its hash, and cannot show it again." }
            (layout::secret(secret.expose(), "Done", &path(&key.holder.workspace_name)))
        }
    }
}

async fn list(service: &Service, session: &Admin, workspace: &str, paging: &Paging) -> Page {
    let page =
        service.list_keys(session, Some(workspace.to_owned()), None, paging.cursor(), PAGE_KEYS).await?;
    let now = service.now(session).await?;
    Ok(html! {
        @if session.caller.is_root {
            form.filters.workspace method="get" action="/keys" {
                label.field {
                    span { "Keys of the workspace" }
                    input name="workspace" value=(workspace) required pattern=r" *[A-Za-z0-9._\-]{1,64} *"
                        title="Letters, digits, dots, underscores and hyphens" autocapitalize="off";
                }
                button.button { "Show" }
            }
        }
        @if page.items.is_empty() {
            div.empty { h2 { "No keys here" } p { "A workspace is made by its first key." } }
        } @else {
            (key_table::table(&page, session, now, paging))
        }
        (paging.links(page.next))
    })
}
