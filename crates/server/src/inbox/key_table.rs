//! A table of keys, for the Keys page and for a principal's page.

use askd_core::model::{Key, StringEnum as _, Timestamp};
use askd_core::present;
use maud::{Markup, html};

use super::layout::{principal_link, time};
use super::paging::Paging;
use super::text;
use crate::service::{Page, Session};

const COLUMNS: [&str; 7] = ["Name", "Key", "Role", "Only", "Made", "Last used", "State"];

pub(super) fn table(page: &Page<Key>, session: &Session, now: Timestamp, paging: &Paging) -> Markup {
    html! {
        div.table-wrap {
            table.table.keys {
                thead { tr { @for name in COLUMNS { th { (name) } } th { span.sr-only { "Revoke" } } } }
                tbody { @for key in &page.items { (line(key, session, now, paging)) } }
            }
        }
    }
}

fn line(key: &Key, session: &Session, now: Timestamp, paging: &Paging) -> Markup {
    let (holder, is_own) = (&key.holder, session.key.as_ref().is_some_and(|own| own.id == key.id));
    let name = present::visible(&holder.name);
    let effect =
        if is_own { "You signed in with it, and will be signed out." } else { "It stops working at once." };
    html! {
        tr.ended[!key.is_valid(now)] {
            td data-label="Name" { (principal_link(&holder.workspace_name, &holder.name, is_own)) }
            td data-label="Key" {
                @if let Some(label) = &key.label { div.free-text { (text::line(label)) } }
                @if let Some(prefix) = &key.prefix { code.muted { (prefix) "…" } }
                @else if holder.is_root { span.muted { "root key" } }
            }
            td data-label="Role" { div { (holder.role.as_str()) } (text::chips(&holder.groups)) }
            td data-label="Only" {
                @if let Some(only) = &holder.only { (text::binding(only)) } @else { span.muted { "none" } }
            }
            td data-label="Made" {
                (time(key.created_at))
                @if let Some(maker) = &key.created_by { div.free-text.muted { "by " (text::line(maker)) } }
            }
            td data-label="Last used" {
                @if let Some(at) = key.last_used_at { (time(at)) } @else { span.muted { "not yet" } }
            }
            td data-label="State" {
                @if key.revoked_at.is_some() { span.badge.bad { "revoked" } }
                @else if key.is_valid(now) && key.is_suspended { span.badge.bad { "suspended" } }
                @else if key.is_valid(now) && key.is_invitation { span.badge.info { "invited" } }
                @else if key.is_valid(now) { span.badge.ok { "active" } }
                @else { span.badge { "expired" } }
                @if let Some(at) = key.expires_at.filter(|_| key.revoked_at.is_none()) {
                    div.muted { @if key.is_valid(now) { "until " } (time(at)) }
                }
            }
            td.actions {
                @if key.is_valid(now) && !holder.is_root {
                    form method="post" action={ "/keys/" (key.id.0) "/revoke" }
                        data-confirm={ "Revoke this key of " (name) "? " (effect) } {
                        (paging.return_field())
                        button.button.danger.small aria-label={ "Revoke the key of " (name) } { "Revoke" }
                    }
                }
            }
        }
    }
}
