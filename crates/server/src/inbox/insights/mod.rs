//! The Insights page: how many asks there were, who decided them, how fast, and where they came from.

mod charts;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askd_core::model::fields::Invalid;
use askd_core::present;
use axum::extract::State;
use axum::routing::get;
use charts::{Column, bars, number};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::layout::{Tab, layout};
use super::{Page, Routes, row, text};
use crate::service::access::Auditor;
use crate::service::{AskCounts, Insights};
use crate::web::{As, Params, Shared};

type Count = fn(&AskCounts) -> i64;

const PERIODS: [usize; 3] = [7, 30, 90];
const RANKED_NAMES: usize = 8;
/// Each decider's class in the stylesheet, its label and its count.
const DECIDERS: [(&str, &str, Count); 4] = [
    ("by-person", "A person", |it| it.by_person),
    ("by-grant", "A grant", |it| it.by_grant),
    ("by-rule", "A rule", |it| it.by_rule),
    ("by-nobody", "Nobody", |it| it.asks - it.by_person - it.by_grant - it.by_rule),
];
const WAITS: [(&str, std::ops::Range<i32>); 7] = [
    ("Under 10s", i32::MIN..10),
    ("10s to 1m", 10..60),
    ("1m to 5m", 60..300),
    ("5m to 15m", 300..900),
    ("15m to 1h", 900..3600),
    ("1h to 4h", 3600..14_400),
    ("4h or more", 14_400..i32::MAX),
];

pub(super) fn routes() -> Routes {
    Routes::new().route("/insights", get(show))
}

async fn show(State(service): Shared, As(auditor): As<Auditor>, params: Params) -> Page {
    let wanted = params.get("days").unwrap_or("30").trim();
    let days = PERIODS.into_iter().find(|days| days.to_string() == wanted);
    let days = days.ok_or_else(|| Invalid::at("/days", "must be 7, 30 or 90"))?;
    let insights = service.insights(&auditor, days).await?;
    let since = insights.days.keys().next().map(ToString::to_string).unwrap_or_default();
    let body = html! {
        div.page.insights {
            header.page-head {
                h1 { "Insights" }
                p.muted { "The asks that were made since " (since) ". Days are in UTC." }
            }
            nav.choices aria-label="Period" {
                @for period in PERIODS {
                    a href={ "/insights?days=" (period) } aria-current=[(period == days).then_some("true")] { (period) " days" }
                }
            }
            @if insights.is_partial {
                p.notice.warn role="status" {
                    "There are too many asks to count them all. These figures cover only the newest "
                    (number(insights.total.asks)) ", so the earliest days are incomplete or empty."
                }
            }
            @if insights.total.asks == 0 {
                div.empty { h2 { "No asks in this period" } }
            } @else {
                (figures(&insights, &format!("/history?since={since}")))
            }
        }
    };
    Ok(layout("Insights", Some(&auditor.caller), Some(Tab::Insights), body))
}

/// `history` is the address of the search for the period's asks.
fn figures(insights: &Insights, history: &str) -> Markup {
    let Insights { total, agents, actions, .. } = insights;
    let unanswered = format!("{history}&state=unanswered");
    let wait = |percent| match insights.wait_percentile(percent) {
        Some(seconds) => present::duration(seconds.max(0) as u64),
        None => "None".to_owned(),
    };
    let waits =
        WAITS.map(|(label, range)| (html! { (label) }, insights.waits.range(range).map(|it| it.1).sum()));
    html! {
        dl.totals {
            div.card { dt { "Asks" } dd { a href=(history) { (number(total.asks)) } } }
            div.card { dt { "Prompts" } dd { (number(total.prompts)) } }
            div.card { dt { "Median time to answer" } dd { (wait(50)) } }
            div.card { dt { "90th percentile" } dd { (wait(90)) } }
            div.card { dt { "Expired unanswered" } dd { a href=(unanswered) { (number(total.unanswered)) } } }
        }
        (by_day(insights))
        div.pairs {
            section.card {
                h2 { "Time to answer" }
                p.muted { "From the request to the answer that decided it, for the asks that people decided." }
                (bars("Answers", "by-person", &waits))
            }
            section.card {
                h2 { "Expired with no answer" }
                p.muted { "These asks reached their deadline before anyone decided them." }
                (bars("By action", "by-nobody", &ranking(actions, |it| it.unanswered, &unanswered, "action")))
            }
            @for (title, names, filter) in [("Noisiest agents", agents, "agent"), ("Noisiest actions", actions, "action")] {
                section.card {
                    h2 { (title) }
                    (bars("By prompts", "by-person", &ranking(names, |it| it.prompts, history, filter)))
                    (bars("By asks", "by-anyone", &ranking(names, |it| it.asks, history, filter)))
                }
            }
        }
        p.muted { "A prompt is an ask that was put to people, because no rule or grant decided it at once." }
    }
}

fn by_day(Insights { days, total, .. }: &Insights) -> Markup {
    let columns = Vec::from_iter(days.iter().map(|(day, counts)| Column {
        label: day.to_string(),
        href: format!("/history?since={day}&until={day}"),
        parts: DECIDERS.iter().map(|(class, _, count)| (*class, count(counts))).collect(),
    }));
    html! {
        section.card {
            h2 { "Asks by day, and who decided them" }
            ul.legend {
                @for (class, label, count) in DECIDERS {
                    li class=(class) { (label) " " strong { (number(count(total))) } }
                }
            }
            (charts::columns(&columns))
            p.hint { "“Nobody” counts the asks that are pending, or that ended with no answer." }
            details {
                summary { "Show as a table" }
                table.days {
                    thead { tr { th { "Day" } @for (_, label, _) in DECIDERS { th { (label) } } } }
                    tbody {
                        @for Column { label, href, parts } in columns.iter().rev() {
                            tr { th scope="row" { a href=(href) { (label) } } @for (_, count) in parts { td { (number(*count)) } } }
                        }
                    }
                }
            }
        }
    }
}

/// The names with the highest counts. Each links to the search `history`, narrowed to that name by `filter`.
fn ranking(
    names: &BTreeMap<String, AskCounts>,
    count: Count,
    history: &str,
    filter: &str,
) -> Vec<(Markup, i64)> {
    let mut ranked =
        Vec::from_iter(names.iter().map(|(name, counts)| (name, count(counts))).filter(|it| it.1 > 0));
    ranked.sort_by_key(|(_, count)| Reverse(*count));
    let link = |name: &str| {
        html! {
            a href={ (history) "&" (filter) "=" (utf8_percent_encode(name, NON_ALPHANUMERIC)) } {
                (text::line(&row::shortened(name)))
            }
        }
    };
    ranked.into_iter().take(RANKED_NAMES).map(|(name, count)| (link(name), count)).collect()
}
