//! `askd pending` and `askd show`.

use anyhow::{Result, ensure};

use super::ids::{self, Typed};
use super::line::{Line, Style};
use super::listing::{self, ALL_PAGES, Filter};
use super::record::{Ask, Brief};
use super::{Sheet, drawing, print, print_json, remark, table};
use crate::client::Client;

/// Of one agent's asks, to show that a short id has only ever meant one of them.
const MAX_PAGES_TO_CHECK: usize = 5;

pub async fn pending(client: &Client, filter: &Filter, json: bool) -> Result<()> {
    let path = format!("/v1/asks?state=pending&{}", filter.query());
    if json {
        return listing::print_json(client, &path).await;
    }
    let asks = listing::collect(client, &path, ALL_PAGES, Brief::read).await?;
    if asks.is_empty() {
        remark(Sheet::new().line(Line::of(Style::Plain, "Nothing is pending.")));
        return Ok(());
    }
    let with_progress = asks.iter().any(|ask| ask.progress.is_some());
    let rows = asks.iter().map(|ask| (ask.id, ask.cells(with_progress))).collect();
    let mut headings = vec!["ID", "AGENT", "LEFT", "APPROVALS", "ACTION", "SUMMARY"];
    headings.retain(|heading| with_progress || *heading != "APPROVALS");
    table::print(&headings, rows)
}

pub async fn show(client: &Client, id: &str, json: bool) -> Result<()> {
    let ask = find(client, id).await?;
    if json {
        return print_json(&ask.json);
    }
    let (mut sheet, record) = (drawing::whole(&ask), ask.record());
    sheet.gap();
    let digest = Some(ask.digest.as_str());
    for (name, value) in [("id", record.optional("id")), ("digest", digest), ("url", record.optional("url"))]
    {
        let line = |value| Line::of(Style::Faint, &format!("{name:<6} {value}"));
        if let Some(line) = value.map(line) {
            sheet.line(line);
        }
    }
    print(&sheet)
}

/// An agent chooses its asks' ids. Recent ones count too, so that a new ask cannot quietly take over the
/// short id of one that was just cancelled.
pub(super) async fn find(client: &Client, typed: &str) -> Result<Ask> {
    let lists = [("/v1/asks?state=pending&", ALL_PAGES), ("/v1/asks?order=newest&", 1)];
    Ask::fetch(client, listing::resolve(client, "pending or recent ask", typed, &lists).await?).await
}

/// For an approval that does not show `ask` first. Its agent could have cancelled the ask that the person read, pushed
/// that out of the recent ones with others, and given this one the same ending.
pub(super) async fn check_unmistakable(client: &Client, typed: &str, ask: &Ask) -> Result<()> {
    let Typed::Ending(digits) = Typed::read(typed)? else { return Ok(()) };
    let path = format!("/v1/asks?{}", listing::parameter("agent", Some(&ask.brief.agent)));
    let (all, is_whole) = listing::collect_some(client, &path, MAX_PAGES_TO_CHECK, |item| item.id()).await?;
    ensure!(
        is_whole,
        "{} has made too many asks for a short id to be approved unseen; give the whole id or --digest, which \
         `askd show` prints",
        ask.brief.agent
    );
    ids::only_match("ask", &digits, all).map(drop)
}
