//! The asks that are no longer pending, newest first.

use askd_core::api::Problem;
use askd_core::model::string_enum::string_enum;
use askd_core::model::{
    Ask, Cause, Decision, FullAsk, Order, OutcomeStatus, State as AskState, StringEnum as _,
};
use askd_core::present;
use axum::extract::State;
use axum::routing::get;
use maud::{Markup, html};

use super::layout::{Tab, avatar, layout, time};
use super::listing::{Listing, PARAMS};
use super::{Page, Routes, row, text, timeline};
use crate::service::access::Person;
use crate::service::{AskQuery, Page as Found, Service};
use crate::web::{As, Params, Shared};

const PAGE_ASKS: usize = 50;
/// A filter that no index serves reads this many asks at a time, up to `SCANS_PER_PAGE` times, and then offers a next
/// page.
const SCAN_ASKS: usize = 1_000;
const SCANS_PER_PAGE: usize = 10;
const COLUMNS: [&str; 5] = ["Action", "Agent", "State", "Answered by", "Asked"];
const PAST: [AskState; 4] = [AskState::Approved, AskState::Consumed, AskState::Denied, AskState::Expired];

string_enum! {
    /// The states that the history can be filtered by, named as on the badges. `approved` and `consumed` also select
    /// the asks that have gone further since.
    Status {
        Approved = "approved",
        Consumed = "consumed",
        Succeeded = "succeeded",
        Failed = "failed",
        Denied = "denied",
        Cancelled = "cancelled",
        Revoked = "revoked",
        Suspended = "suspended",
        Expired = "expired",
    }
}

impl Status {
    fn states(self) -> &'static [AskState] {
        match self {
            Self::Approved => &[AskState::Approved, AskState::Consumed, AskState::Expired],
            Self::Consumed | Self::Succeeded | Self::Failed => &[AskState::Consumed],
            Self::Denied => &[AskState::Denied],
            Self::Cancelled | Self::Revoked | Self::Suspended | Self::Expired => &[AskState::Expired],
        }
    }

    /// Whether this status selects an ask that is already known to be in one of [`Self::states`].
    fn selects(self, ask: &Ask) -> bool {
        let outcome = ask.outcome.as_ref().map(|outcome| outcome.status);
        match self {
            Self::Approved => ask.answer.as_ref().is_some_and(|answer| answer.decision == Decision::Approve),
            Self::Consumed | Self::Denied => true,
            Self::Succeeded => outcome == Some(OutcomeStatus::Succeeded),
            Self::Failed => outcome == Some(OutcomeStatus::Failed),
            Self::Cancelled | Self::Revoked | Self::Suspended | Self::Expired => ask
                .cause
                .is_some_and(|cause| present::expiry_label(cause).eq_ignore_ascii_case(self.as_str())),
        }
    }
}

pub(super) fn routes() -> Routes {
    Routes::new().route("/history", get(show))
}

fn size_bytes(asks: &[FullAsk]) -> usize {
    asks.iter().map(|full| full.text.size_bytes()).sum()
}

async fn find(
    service: &Service,
    person: &Person,
    listing: &Listing<Status>,
) -> Result<Found<FullAsk>, Problem> {
    let first_page =
        AskQuery::new(listing.filter()?, listing.state.map_or(&PAST[..], Status::states), PAGE_ASKS);
    let mut query = AskQuery { order: Order::Newest, after: listing.paging.cursor(), ..first_page };
    let mut items = Vec::new();
    for _ in 0..SCANS_PER_PAGE {
        let page = service.list_asks(person, query.clone()).await?;
        let is_selected = |full: &FullAsk| listing.state.is_none_or(|status| status.selects(&full.ask));
        items.extend(page.items.into_iter().filter(is_selected));
        (query.after, query.limit) = (page.next, SCAN_ASKS);
        if page.next.is_none() || items.len() >= PAGE_ASKS || size_bytes(&items) >= query.max_bytes / 2 {
            break;
        }
    }
    let next = if items.len() > PAGE_ASKS { Some(items[PAGE_ASKS - 1].ask.seq) } else { query.after };
    items.truncate(PAGE_ASKS);
    Ok(Found { items, next })
}

async fn show(State(service): Shared, As(session): As<Person>, params: Params) -> Page {
    let caller = &session.caller;
    let listing = Listing::read("/history", &mut params.ignoring_others(&PARAMS)?, None)?;
    let page = find(&service, &session, &listing).await?;
    let bytes = size_bytes(&page.items);
    let mut revokers = Vec::new();
    for full in &page.items {
        let is_revoked = matches!(full.ask.cause, Some(Cause::Revoked | Cause::Suspended));
        let steps = if is_revoked { timeline::of(&service, &session, full).await? } else { Vec::new() };
        revokers.push(timeline::revoker(&full.ask, &steps).map(str::to_owned));
    }
    let lines = page.items.iter().zip(&revokers);
    let rows =
        service.cpu.run(bytes, || html! { @for (full, by) in lines { (line(full, by.as_deref())) } }).await;

    let body = html! {
        div.page {
            header.page-head {
                h1 { "History" }
                p.muted { "Every ask that has been answered or has expired, newest first." }
            }
            (listing.form())
            @if !page.items.is_empty() {
                div.table-wrap {
                    table.table.history {
                        thead { tr { @for name in COLUMNS { th { (name) } } } }
                        tbody { (rows) }
                    }
                }
            } @else if page.next.is_some() {
                div.empty { h2 { "Nothing so far" } p { "The search goes on with the next page." } }
            } @else if listing.paging.cursor().is_some() {
                div.empty { h2 { "No more asks" } p { "The list ends with the previous page." } }
            } @else if listing.has_terms() || listing.state.is_some() {
                div.empty { h2 { "No ask matches" } p { "A filter must match exactly, letter case included." } }
            } @else {
                div.empty { h2 { "No history yet" } p { "An ask comes here once it is answered or expires." } }
            }
            (listing.paging.links(page.next))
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
                    @if let Some(title) = &full.text.title { " " q.muted { (text::line(&row::shortened(title))) } }
                }
            }
            td data-label="Agent" { span.who { (avatar(&ask.request.agent)) (text::line(&ask.request.agent)) } }
            td data-label="State" { (row::state(ask)) }
            td data-label="Answered by" { (row::who(ask, revoker)) }
            td.nowrap data-label="Asked" { (time(ask.created_at)) }
        }
    }
}
