//! The asks that are no longer pending, newest first.

use axum::extract::State;
use axum::routing::get;
use maud::{Markup, html};

use super::layout::{Tab, avatar, layout, time};
use super::listing::{Listing, PARAMS};
use super::{Page, Routes, row, text, timeline};
use crate::domain::ask::{Cause, FullAsk, State as AskState};
use crate::http::Shared;
use crate::http::auth::Overseer;
use crate::http::params::Params;
use crate::store::{AskQuery, Order, PAGE_BYTES};

const PAGE_ASKS: usize = 50;
const COLUMNS: [&str; 5] = ["Action", "Agent", "State", "Answered by", "Asked"];
const PAST: [AskState; 4] = [AskState::Approved, AskState::Consumed, AskState::Denied, AskState::Expired];

pub(super) fn routes() -> Routes {
    Routes::new().route("/history", get(show))
}

async fn show(State(app): Shared, Overseer(session): Overseer, params: Params) -> Page {
    let (caller, listing) = (&session.caller, Listing::read("/history", &mut params.only(&PARAMS)?, None)?);
    let query = AskQuery {
        filter: listing.filter(caller)?,
        states: listing.state.map_or_else(|| PAST.to_vec(), |state| vec![state]),
        order: Order::Newest,
        after: listing.cursor,
        limit: PAGE_ASKS,
        max_bytes: PAGE_BYTES,
    };
    let page = app.store.list_asks(caller.workspace, &query).await?;
    let bytes = page.items.iter().map(|full| full.text.size_bytes()).sum();
    let mut revokers = Vec::new();
    for full in &page.items {
        let is_revoked = full.ask.cause == Some(Cause::Revoked);
        let steps = if is_revoked { timeline::of(&app, caller, full).await? } else { Vec::new() };
        revokers.push(timeline::revoker(&full.ask, &steps).map(str::to_owned));
    }
    let lines = page.items.iter().zip(&revokers);
    let rows =
        app.bodies.parse(bytes, || html! { @for (full, by) in lines { (line(full, by.as_deref())) } }).await;

    let body = html! {
        div.page {
            header.page-head {
                h1 { "History" }
                p.muted { "Every ask that has been answered or has expired, newest first." }
            }
            (listing.form(&PAST))
            @if !page.items.is_empty() {
                div.table-wrap {
                    table.table.history {
                        thead { tr { @for name in COLUMNS { th { (name) } } } }
                        tbody { (rows) }
                    }
                }
            } @else if page.next.is_some() {
                div.empty { h2 { "Nothing so far" } p { "The search goes on with the next page." } }
            } @else if listing.has_terms() || listing.state.is_some() || listing.cursor.is_some() {
                div.empty { h2 { "No ask matches" } p { "A filter must match exactly, letter case included." } }
            } @else {
                div.empty { h2 { "No history yet" } p { "An ask comes here once it is answered or expires." } }
            }
            (listing.pager(page.next))
        }
    };
    Ok(layout("History", Some(caller), Some(Tab::History), body))
}

fn line(full: &FullAsk, revoker: Option<&str>) -> Markup {
    let ask = &full.ask;
    html! {
        tr {
            td data-label="Action" {
                a href={ "/asks/" (ask.id.0) } {
                    strong { (text::line(&ask.request.action_name)) } " " span { (row::summary(full)) }
                    @if let Some(edit) = ask.proposed() { span.muted { " (as edited by " (text::line(&edit.by)) ")" } }
                }
            }
            td data-label="Agent" { span.who { (avatar(&ask.request.agent)) (text::line(&ask.request.agent)) } }
            td data-label="State" { (row::state(ask)) }
            td data-label="Answered by" { (row::who(ask, revoker)) }
            td.nowrap data-label="Asked" { (time(ask.created_at)) }
        }
    }
}
