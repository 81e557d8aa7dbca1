//! Moving through a list page by page, and coming back to the same page after a change.

use askd_core::model::fields::Read;
use axum::response::Redirect;
use maud::{Markup, html};
use uuid::Uuid;

use super::session;
use crate::web::{Params, Query};

/// The most cursors that an address holds, which bounds its length. Going back further than this leads to the first
/// page.
const KEPT_CURSORS: usize = 100;

/// A page of a list. The store's cursors only lead onwards, so the address also holds those of the earlier pages.
pub(super) struct Paging {
    /// The address of the first page, which always has a query string.
    pub(super) first: String,
    /// The cursors of the pages visited so far. The last one is this page's.
    cursors: Vec<i64>,
}

impl Paging {
    pub(super) fn read(first: String, query: &mut Query) -> Read<Self> {
        let cursors = query.fields.optional("cursor", |field| {
            let parse = |text: &str| text.parse().ok().filter(|cursor: &i64| *cursor >= 0);
            let cursors: Option<_> = field.as_str()?.split('.').map(parse).collect();
            cursors.ok_or_else(|| field.invalid("must come from the link to a next or previous page"))
        })?;
        Ok(Self { first, cursors: cursors.unwrap_or_default() })
    }

    pub(super) fn cursor(&self) -> Option<i64> {
        self.cursors.last().copied()
    }

    fn address(&self, cursors: &[i64]) -> String {
        let kept = &cursors[cursors.len().saturating_sub(KEPT_CURSORS)..];
        match Vec::from_iter(kept.iter().map(i64::to_string)).join(".") {
            trail if trail.is_empty() => self.first.clone(),
            trail => format!("{}&cursor={trail}", self.first),
        }
    }

    pub(super) fn links(&self, next: Option<i64>) -> Markup {
        let next = next.map(|next| [&self.cursors[..], &[next]].concat());
        html! {
            @if self.cursor().is_some() || next.is_some() {
                nav.pager aria-label="More results" {
                    @if let Some((_, earlier)) = self.cursors.split_last() {
                        @if !earlier.is_empty() { a.button href=(self.first) { "First page" } }
                        a.button href=(self.address(earlier)) rel="prev" { "Previous page" }
                    }
                    @if let Some(next) = next { a.button href=(self.address(&next)) rel="next" { "Next page" } }
                }
            }
        }
    }

    /// A hidden field with this page's address, for a form that changes one of its items.
    pub(super) fn return_field(&self) -> Markup {
        html! { input type="hidden" name="return" value=(self.address(&self.cursors)); }
    }
}

/// Returns the address of the page that a form came from, or else `default`.
pub(super) fn return_address<'a>(form: &'a Params, default: &'a str) -> &'a str {
    Some(session::destination(form.get("return"))).filter(|address| address.contains('?')).unwrap_or(default)
}

/// Redirects to the page that the form came from, which then says what was revoked.
pub(super) fn after_revoking(form: &Params, default: &str, id: Uuid) -> Redirect {
    Redirect::to(&format!("{}&revoked={id}", return_address(form, default)))
}
