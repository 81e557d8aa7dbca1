//! `askd search`.

use anyhow::Result;
use askd_core::api::{Ask, Page};
use askd_core::json::{JsonText, Token};
use askd_core::model::StringEnum as _;
use askd_core::present::{self, ExportFormat};
use serde::de::DeserializeOwned;

use super::ask_view::summary;
use super::json_output::JsonOutput;
use super::layout::Layout;
use super::line::{Line, Style};
use super::{eprint_sentence, print, table, write_stdout};
use crate::client::{Call, MAX_PAGE_ITEMS};

const NOTHING_FOUND: &str = "No ask matches. A search finds whole words, in the title and the arguments.";

/// Prints the first `limit` asks that the search finds.
pub async fn list(search: Call<Page<Ask>>, limit: usize, json: bool) -> Result<()> {
    let has_more = if json {
        let mut output = JsonOutput::default();
        output.token(Token::Open('['));
        let has_more = first(&search.read_as::<Page<JsonText>>(), limit, |ask| output.value(&ask)).await?;
        output.token(Token::Close(']')).finish()?;
        has_more
    } else {
        let mut rows = Vec::new();
        let add_row = |ask| {
            rows.push((cells(&ask), action(&ask)));
            Ok(())
        };
        let has_more = first(&search, limit, add_row).await?;
        print_table(rows)?;
        has_more
    };
    if has_more {
        eprint_sentence(
            Style::Warning,
            "More asks match. Raise --limit, or export all of them with --format.",
        );
    }
    Ok(())
}

/// Prints every ask that the search finds. Only one page is in memory at a time.
pub async fn export(search: Call<Page<Ask>>, format: ExportFormat) -> Result<()> {
    // A search that is refused prints nothing, so the header waits for the first page.
    let (mut header, mut cursor) = (format.header(), None);
    loop {
        let page = search.page(cursor.as_deref(), MAX_PAGE_ITEMS);
        let (lines, next) = match format {
            ExportFormat::Csv => lines(page, |ask| format.line(ask)).await?,
            // These lines keep the fields that this client does not know, and escape hidden characters.
            ExportFormat::JsonLines => {
                lines(page.read_as(), |ask: &JsonText| (present::compact(ask) + "\n").into()).await?
            }
        };
        write_stdout(&String::from_utf8([std::mem::take(&mut header), lines].concat())?)?;
        cursor = next;
        if cursor.is_none() {
            return Ok(());
        }
    }
}

/// The lines of one page, and the cursor of the next.
async fn lines<T: DeserializeOwned>(
    page: Call<Page<T>>,
    line: impl Fn(&T) -> Vec<u8>,
) -> Result<(Vec<u8>, Option<String>)> {
    let page = page.send().await?;
    Ok((page.items.iter().flat_map(line).collect(), page.next_cursor))
}

/// Gives the first `limit` items to `visit`, and returns whether there are more. A page can be empty and have a cursor.
async fn first<T: DeserializeOwned>(
    list: &Call<Page<T>>,
    mut limit: usize,
    mut visit: impl FnMut(T) -> Result<()>,
) -> Result<bool> {
    let mut cursor = None;
    loop {
        let wanted = limit.saturating_add(1).min(MAX_PAGE_ITEMS as usize);
        let page = list.page(cursor.as_deref(), wanted as u32).send().await?;
        let found = page.items.len();
        page.items.into_iter().take(limit).try_for_each(&mut visit)?;
        cursor = page.next_cursor;
        if found > limit || cursor.is_none() {
            return Ok(found > limit);
        }
        limit -= found;
    }
}

/// Each ask takes two lines. Its id is whole, because a short id finds only a recent ask.
fn print_table(rows: Vec<(Vec<Line>, Line)>) -> Result<()> {
    if rows.is_empty() {
        eprint_sentence(Style::Plain, NOTHING_FOUND);
        return Ok(());
    }
    let (cells, actions): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let mut layout = Layout::new();
    let cells = table::with_headings(&["ID", "MADE (UTC)", "STATE", "ANSWERED BY"], cells);
    let mut rows = table::align(cells, layout.width()).into_iter();
    layout.rows.extend(rows.next());
    for (row, action) in rows.zip(actions) {
        layout.rows.push(row);
        layout.section("", [action.clip(layout.section_width())]);
    }
    print(&layout)
}

fn cells(ask: &Ask) -> Vec<Line> {
    let made = ask.created_at.to_string()[.."2026-03-01T09:30".len()].replace('T', " ");
    let mut people = ask.voters();
    if let Some(answer) = ask.answer.as_ref().filter(|answer| people.last() != Some(&answer.by.as_str())) {
        // The answer is a denial, a rule's or a grant's, so no earlier vote decided the ask.
        people = vec![&answer.by];
    }
    let others = [&made, ask.state.as_str(), &people.join(", ")].map(Line::plain);
    [Line::of(Style::Key, &ask.id.to_string())].into_iter().chain(others).collect()
}

fn action(ask: &Ask) -> Line {
    let arguments = match ask.erased_at {
        Some(_) => Line::of(Style::Faint, "(erased)"),
        None => summary(ask.kind, &ask.action.name, ask.current().0),
    };
    let name = Line::of(Style::Strong, &ask.action.name).clip(20);
    Line::plain(&ask.requested_by).clip(16).pad(2).then(name).pad(2).then(arguments)
}
