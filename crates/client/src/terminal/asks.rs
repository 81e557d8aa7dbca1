//! `askd pending` and `askd show`.

use anyhow::{Result, ensure};
use askd_core::api::Ask;
use askd_core::model::{Filter, Order, Search, State, Term};
use uuid::Uuid;

use super::ask_view::{AskRow, AskView};
use super::ids::{self, IdArgument};
use super::layout::Stream;
use super::line::{Line, Style};
use super::viewer::{self, Viewer, Whose};
use super::{drawing, eprint_sentence, print, print_json_list, print_json_reply, table};
use crate::client::{ALL_PAGES, Client};

/// The most pages of one agent's asks that are read to prove that a short id has only ever meant one of them.
const MAX_PAGES_TO_CHECK: usize = 5;

pub async fn pending(client: &Client, filter: &Filter, whose: Whose, json: bool) -> Result<()> {
    let list = |mine| {
        client.search(&Search { mine, ..Search::default() }, filter, Some(State::Pending), Order::Oldest)
    };
    if json {
        return print_json_list(list(whose == Whose::Mine)).await;
    }
    let viewer = Viewer::new(client.me().send().await?, whose);
    let row = |ask| (viewer.sees_all || viewer.me.should_answer(&ask)).then(|| AskRow::new(&ask));
    let all = list(false).collect(ALL_PAGES, row).await?.items;
    let others = viewer::others(all.iter().filter(|row| row.is_none()).count());
    let asks: Vec<_> = all.into_iter().flatten().collect();
    match (asks.is_empty(), &others) {
        (true, None) => eprint_sentence(Style::Plain, "Nothing is pending."),
        (true, Some(_)) => eprint_sentence(Style::Plain, "Nothing is yours to answer."),
        (false, _) => print_pending(&asks)?,
    }
    if let Some(others) = others {
        eprint_sentence(Style::Faint, &others);
    }
    Ok(())
}

fn print_pending(asks: &[AskRow]) -> Result<()> {
    let with_progress = asks.iter().any(|ask| ask.progress.is_some());
    let rows = asks.iter().map(|ask| (ask.id, ask.cells(with_progress))).collect();
    let mut headings = vec!["ID", "AGENT", "LEFT", "APPROVALS", "ACTION", "SUMMARY"];
    headings.retain(|heading| with_progress || *heading != "APPROVALS");
    table::print(&headings, rows)
}

pub async fn show(client: &Client, id: &str, json: bool) -> Result<()> {
    let id = resolve(client, id).await?;
    if json {
        return print_json_reply(client.ask(id, 0)).await;
    }
    let ask = AskView::fetch(client, id).await?;
    let mut layout = drawing::whole(&ask, Stream::Stdout);
    if ask.state == State::Pending {
        // An agent's key may read its ask, but not these.
        let choices = client.grant_choices(id).send().await.map(|choices| choices.items);
        drawing::grant_choices(&mut layout, &choices.unwrap_or_default());
    }
    layout.gap();
    for line in
        [format!("id     {id}"), format!("digest {}", ask.shown_digest), format!("url    {}", ask.url)]
    {
        layout.line(Line::of(Style::Faint, &line));
    }
    print(&layout)
}

/// Finds a short id among the pending asks and the recent ones. An agent chooses its asks' ids, so without the recent
/// ones a new ask could take over the short id of one that was just cancelled.
pub(super) async fn resolve(client: &Client, id: &str) -> Result<Uuid> {
    let list = |state, order| client.asks(&Filter::default(), state, order);
    let lists = [(list(Some(State::Pending), Order::Oldest), ALL_PAGES), (list(None, Order::Newest), 1)];
    ids::resolve("pending or recent ask", id, &lists).await
}

/// Checks a short id against all of its agent's asks, before an approval that does not show `ask` first. The agent
/// could have cancelled the ask that the person read, pushed it out of the recent ones with a flood of others, and
/// given this ask the same short id.
pub(super) async fn check_short_id_is_unique(client: &Client, id: &str, ask: &Ask) -> Result<()> {
    let IdArgument::Suffix(digits) = IdArgument::parse(id)? else { return Ok(()) };
    let filter = Filter::default().and([Term::Agent(ask.requested_by.clone())]);
    let found = ids::list(&client.asks(&filter, None, Order::Oldest), MAX_PAGES_TO_CHECK).await?;
    ensure!(
        found.next_cursor.is_none(),
        "{} has made too many asks for a short id to be approved unseen; give the whole id or --digest, which \
         `askd show` prints",
        ask.requested_by
    );
    ids::only_match("ask", &digits, found.items).map(drop)
}
