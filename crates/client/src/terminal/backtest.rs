//! `askd policy test`.

use anyhow::{Result, ensure};
use askd_core::api::{PolicyFinding, PolicyTestPage};
use askd_core::json::{self, Json, JsonText, Token};
use askd_core::model::{Filter, State, StringEnum as _};
use askd_core::policy::Definition;
use askd_core::policy::backtest::{Counts, Finding};
use askd_core::present;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::json_output::JsonOutput;
use super::layout::Layout;
use super::line::{Line, Style};
use super::{ask_view, now, print, quoted, warn_of_empty_groups};
use crate::client::{Call, Client, Error, MAX_PAGE_ITEMS};

/// The most examples that are shown of a finding that lets nothing through. The other findings are shown in full.
const MAX_EXAMPLES: usize = 20;

/// Prints the findings, and then fails if [`Finding::fails_test`] is true of any of them.
pub async fn run(client: &Client, draft: Definition, filter: &Filter, json: bool) -> Result<()> {
    let call = client.test_policy(&draft, filter);
    let failures = if json { print_as_json(call).await? } else { print_report(call).await? };
    ensure!(
        failures == 0,
        "the test failed: on {}, the draft overrules a person or has a rule that fails",
        present::count(failures, "ask")
    );
    Ok(())
}

/// Returns how many findings fail the test. The counts come after the findings, because they are known only then.
async fn print_as_json(call: Call<PolicyTestPage>) -> Result<usize> {
    #[derive(Deserialize)]
    struct Item {
        finding: Finding,
    }

    let (mut output, mut failures) = (JsonOutput::default(), 0);
    output.token(Token::Open('{')).token(Token::Key("items")).token(Token::Open('['));
    let print_item = |item: JsonText| {
        let Item { finding } = json::from_bytes(item.as_str().as_bytes()).map_err(Error::unexpected)?;
        failures += usize::from(finding.fails_test());
        output.value(&item)
    };
    let (counts, empty_groups) = read_pages(call, print_item).await?;
    output.token(Token::Close(']')).token(Token::Key("counts")).value(&JsonText::of(&counts)?)?;
    output.token(Token::Key("empty_groups")).value(&Json::strings(&empty_groups))?;
    output.token(Token::Close('}')).finish()?;
    warn_of_empty_groups(&empty_groups);
    Ok(failures)
}

/// Returns how many findings fail the test.
async fn print_report(call: Call<PolicyTestPage>) -> Result<usize> {
    let mut groups: Vec<_> = Finding::ALL.iter().map(|finding| (*finding, 0, Vec::new())).collect();
    let keep = |item: PolicyFinding| {
        for (_, count, lines) in groups.iter_mut().filter(|(finding, ..)| *finding == item.finding) {
            *count += 1;
            if item.finding.is_risk() || *count <= MAX_EXAMPLES {
                lines.extend(describe(&item));
            }
        }
        Ok(())
    };
    let (counts, empty_groups) = read_pages(call, keep).await?;
    let mut layout = summary(&counts);
    let failures =
        groups.iter().filter(|(finding, ..)| finding.fails_test()).map(|(_, count, _)| count).sum();
    for (finding, count, lines) in groups {
        if count == 0 && finding != Finding::AllowsDenied {
            continue;
        }
        let style = if finding.is_risk() && count > 0 { Style::Bad } else { Style::Strong };
        layout.gap().line(Line::of(style, &format!("{}: {count}", present::finding(finding))));
        for line in lines {
            layout.line(line);
        }
        if !finding.is_risk() && count > MAX_EXAMPLES {
            let more = format!("  and {} more, which --json lists", count - MAX_EXAMPLES);
            layout.line(Line::of(Style::Faint, &more));
        }
    }
    print(&layout)?;
    warn_of_empty_groups(&empty_groups);
    Ok(failures)
}

/// Gives each finding on every page to `keep`, as a [`PolicyFinding`] or as exact JSON. Returns the total counts, and
/// the groups that have no member.
async fn read_pages<T: DeserializeOwned>(
    call: Call<PolicyTestPage>,
    mut keep: impl FnMut(T) -> Result<()>,
) -> Result<(Counts, Vec<String>)> {
    #[derive(Deserialize)]
    struct TestPage<T> {
        counts: Counts,
        items: Vec<T>,
        next_cursor: Option<String>,
        #[serde(default)]
        empty_groups: Vec<String>,
    }

    let (call, mut total, mut cursor) = (call.read_as::<TestPage<T>>(), Counts::default(), None);
    loop {
        let page = call.page(cursor.as_deref(), MAX_PAGE_ITEMS).send().await?;
        total.add(&page.counts);
        page.items.into_iter().try_for_each(&mut keep)?;
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok((total, page.empty_groups));
        }
    }
}

fn summary(counts: &Counts) -> Layout {
    let ([totals, saving], erased) = (present::backtest_totals(counts), counts.erased);
    let mut layout = Layout::new();
    layout.line(Line::plain(&totals)).line(Line::of(Style::Strong, &saving));
    if erased > 0 {
        let note = format!(
            "{} could not be tested, because the arguments have been erased.",
            present::count(erased, "ask")
        );
        layout.line(Line::of(Style::Warning, &note));
    }
    layout
}

fn describe(PolicyFinding { ask, rule, error, .. }: &PolicyFinding) -> [Line; 2] {
    // A draft is tested on what the agent asked for, even if an edit of that was approved.
    let summary = ask_view::summary(ask.kind, &ask.action.name, &ask.action.arguments).clip(100);
    let name = Line::of(Style::Strong, &ask.action.name).clip(30);
    let first = Line::of(Style::Key, &format!("  {}", ask.id)).pad(2).then(name).pad(2).then(summary);
    let why = match error {
        Some(error) => error.clone(),
        None if ask.state == State::Pending => "The ask is still pending.".to_owned(),
        None => format!("The ask {}", present::ending_of_reply(ask, now())),
    };
    let rule = quoted(rule.as_deref().unwrap_or_default());
    [first, Line::of(Style::Faint, &format!("    Rule {rule}. {why}"))]
}
