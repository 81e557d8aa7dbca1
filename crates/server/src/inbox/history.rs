//! The history of asks, newest first: searching it, and exporting what a search finds.

use std::time::{Duration, Instant};

use askd_core::api::Problem;
use askd_core::model::fields::{Field, Read};
use askd_core::model::string_enum::string_enum;
use askd_core::model::{
    Ask, Cause, Decision, FullAsk, Order, OutcomeStatus, Right, Search, State as AskState, StringEnum as _,
};
use askd_core::present::{self, ExportFormat};
use axum::extract::State;
use axum::routing::get;
use maud::{Markup, html};

use super::form::given;
use super::layout::{Tab, avatar, tab_page, time};
use super::listing::{Listing, PARAMS, label};
use super::{Page, Routes, row, text, timeline};
use crate::service::access::Person;
use crate::service::{AskQuery, Page as Found, Service};
use crate::web::{self, As, Params, Reply, Shared};

const PAGE_ASKS: usize = 50;
/// A filter that no index serves reads this many asks at a time, up to `SCANS_PER_PAGE` times or for `PAGE_TIME`,
/// and then offers a next page.
const SCAN_ASKS: usize = 1_000;
const SCANS_PER_PAGE: usize = 10;
const PAGE_TIME: Duration = Duration::from_secs(5);
/// The fields of the form that [`web::Query::search`] reads.
const SEARCH: [&str; 5] = ["q", "answered_by", "decision", "since", "until"];
const COLUMNS: [&str; 5] = ["Action", "Agent", "State", "Answered by", "Asked"];
const PAST: [AskState; 4] = [AskState::Approved, AskState::Consumed, AskState::Denied, AskState::Expired];

string_enum! {
    /// The states that the history can be filtered by, named as on the badges. `approved` and `consumed` also select
    /// the asks that have gone further since. `unanswered` selects those that reached their deadline with no answer.
    Status {
        Pending = "pending",
        Approved = "approved",
        Consumed = "consumed",
        Succeeded = "succeeded",
        Failed = "failed",
        Denied = "denied",
        Cancelled = "cancelled",
        Revoked = "revoked",
        Suspended = "suspended",
        Expired = "expired",
        Unanswered = "unanswered",
    }
}

impl Status {
    fn states(self) -> &'static [AskState] {
        match self {
            Self::Pending => &[AskState::Pending],
            Self::Approved => &[AskState::Approved, AskState::Consumed, AskState::Expired],
            Self::Consumed | Self::Succeeded | Self::Failed => &[AskState::Consumed],
            Self::Denied => &[AskState::Denied],
            Self::Cancelled | Self::Revoked | Self::Suspended | Self::Expired | Self::Unanswered => {
                &[AskState::Expired]
            }
        }
    }

    /// Whether this status selects an ask that is already known to be in one of [`Self::states`].
    fn selects(self, ask: &Ask) -> bool {
        let outcome = ask.outcome.as_ref().map(|outcome| outcome.status);
        match self {
            Self::Approved => ask.answer.as_ref().is_some_and(|answer| answer.decision == Decision::Approve),
            Self::Pending | Self::Consumed | Self::Denied => true,
            Self::Unanswered => ask.cause == Some(Cause::Deadline) && ask.answer.is_none(),
            Self::Succeeded => outcome == Some(OutcomeStatus::Succeeded),
            Self::Failed => outcome == Some(OutcomeStatus::Failed),
            Self::Cancelled | Self::Revoked | Self::Suspended | Self::Expired => ask
                .cause
                .is_some_and(|cause| present::expiry_label(cause).eq_ignore_ascii_case(self.as_str())),
        }
    }
}

pub(super) fn routes() -> Routes {
    Routes::new().route("/history", get(show)).route("/inbox/export", get(export))
}

/// What the form selects. The page and its export both read it from the same query.
struct Selection {
    listing: Listing<Status>,
    /// The fields of [`SEARCH`] that are filled in.
    typed: Vec<(&'static str, String)>,
    /// The first page, before [`Status::selects`] is applied.
    query: AskQuery,
    format: Option<ExportFormat>,
}

impl Selection {
    fn read(params: Params) -> Read<Self> {
        let typed = Vec::from_iter(
            SEARCH.into_iter().filter_map(|name| Some((name, given(&params, name)?.to_owned()))),
        );
        let mut query = params.ignoring_others(&[&PARAMS[..], &SEARCH, &["format"]].concat())?;
        let (search, format) = (query.search()?, query.fields.optional("format", Field::variant)?);
        let listing = Listing::read("/history", &mut query, None, &typed)?;
        // Whoever searches for an ask may not know that it is still pending.
        let unstated = if search == Search::default() { &PAST[..] } else { &[] };
        let first_page =
            AskQuery::new(listing.filter()?, listing.state.map_or(unstated, Status::states), PAGE_ASKS);
        Ok(Self { listing, typed, format, query: AskQuery { order: Order::Newest, search, ..first_page } })
    }

    fn search_fields(&self) -> Markup {
        let typed =
            |wanted| self.typed.iter().find(|(name, _)| *name == wanted).map(|(_, text)| text.as_str());
        html! {
            label.field.wide {
                span { "Text" }
                input type="search" name="q" value=[typed("q")] placeholder="Words in the title or arguments, such as an order number";
            }
            label.field { span { "Answered by" } input name="answered_by" value=[typed("answered_by")]
                placeholder="ana, or policy:RULE" autocapitalize="off"; }
            label.field {
                span { "Decision" }
                select name="decision" {
                    option value="" { "Any" }
                    @for decision in Decision::ALL {
                        option value=(decision.as_str()) selected[self.query.search.decision == Some(*decision)] { (label(*decision)) }
                    }
                }
            }
            @for (name, title) in [("since", "From (UTC)"), ("until", "Through (UTC)")] {
                // A link can give a time as well, which a field for a date would drop.
                @let kind = if typed(name).is_some_and(|text| text.contains(':')) { "text" } else { "date" };
                label.field { span { (title) } input type=(kind) max=[(kind == "date").then_some("9999-12-31")] name=(name) value=[typed(name)]; }
            }
        }
    }
}

async fn export(State(service): Shared, As(person): As<Person>, params: Params) -> Reply {
    let Selection { listing: Listing { state, .. }, query, format, .. } = Selection::read(params)?;
    let keep = move |ask: &Ask| state.is_none_or(|status| status.selects(ask));
    web::export(service, person.clone(), query, keep, format.unwrap_or(ExportFormat::Csv)).await
}

fn size_bytes(asks: &[FullAsk]) -> usize {
    asks.iter().map(|full| full.text.size_bytes()).sum()
}

async fn find(
    service: &Service,
    person: &Person,
    Selection { listing, query, .. }: &Selection,
) -> Result<Found<FullAsk>, Problem> {
    let mut query = AskQuery { after: listing.paging.cursor(), ..query.clone() };
    let (mut items, began) = (Vec::new(), Instant::now());
    for _ in 0..SCANS_PER_PAGE {
        let page = service.list_asks(person, query.clone()).await?;
        let is_selected = |full: &FullAsk| listing.state.is_none_or(|status| status.selects(&full.ask));
        items.extend(page.items.into_iter().filter(is_selected));
        (query.after, query.limit) = (page.next, SCAN_ASKS);
        let is_full = items.len() >= PAGE_ASKS || size_bytes(&items) >= query.max_bytes / 2;
        if page.next.is_none() || is_full || began.elapsed() > PAGE_TIME {
            break;
        }
    }
    let next = if items.len() > PAGE_ASKS { Some(items[PAGE_ASKS - 1].ask.seq) } else { query.after };
    items.truncate(PAGE_ASKS);
    Ok(Found { items, next })
}

async fn show(State(service): Shared, As(session): As<Person>, params: Params) -> Page {
    let caller = &session.caller;
    let selection = Selection::read(params)?;
    let (listing, page) = (&selection.listing, find(&service, &session, &selection).await?);
    let export = listing.paging.first.replacen("/history", "/inbox/export", 1);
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

    let summary =
        "Every ask that has been answered or has expired, newest first. A search finds pending asks too.";
    let content = html! {
        (listing.form(selection.search_fields()))
        div.buttons {
            @if !page.items.is_empty() || page.next.is_some() {
                @for (format, name) in [(ExportFormat::Csv, "CSV"), (ExportFormat::JsonLines, "JSON lines")] {
                    button.button.small type="button" data-do="export" data-file={ "asks." (format.as_str()) }
                        data-url={ (export) "&format=" (format.as_str()) } { "Export as " (name) }
                }
            }
            @if caller.may(Right::Manage) { a.button.quiet.small href="/erase" { "Erase a user's content…" } }
        }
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
            div.empty { h2 { "No ask matches" } p { "Text must match whole words. An agent, action or binding must match exactly, letter case included." } }
        } @else {
            div.empty { h2 { "No history yet" } p { "An ask comes here once it is answered or expires." } }
        }
        (listing.paging.links(page.next))
    };
    Ok(tab_page("History", summary, caller, Tab::History, content))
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
