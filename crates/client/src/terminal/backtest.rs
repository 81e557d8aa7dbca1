//! `askd policy test`.

use anyhow::{Context as _, Result, ensure};
use askd_core::json::{self, Json};
use askd_core::model::string_enum::StringEnum as _;
use askd_core::policy::Rules;
use askd_core::policy::backtest::{Counts, Finding};
use askd_core::present;

use super::line::{Line, Style};
use super::listing::{self, Filter};
use super::record::Record;
use super::{Sheet, print, print_json, quoted};
use crate::client::{self, Client, NOT_ASKD};

/// Of a finding that lets nothing through. All of the others are shown.
const MAX_EXAMPLES: usize = 20;

/// Prints the findings, and then fails if any of them is one that [`Finding::fails_test`].
pub async fn run(client: &Client, draft: &Rules, filter: &Filter, json: bool) -> Result<()> {
    let failures = if json {
        print_as_json(client, draft, filter).await?
    } else {
        print_report(client, draft, filter).await?
    };
    ensure!(
        failures == 0,
        "the test failed: on {}, the draft overrules a person or has a rule that fails",
        present::count(failures, "ask")
    );
    Ok(())
}

/// Returns how many findings fail the test.
async fn print_as_json(client: &Client, draft: &Rules, filter: &Filter) -> Result<usize> {
    let (mut items, mut failures) = (Vec::new(), 0);
    let keep = |item: Record<'_>| {
        failures += usize::from(item.word::<Finding>("finding")?.fails_test());
        items.push(item.0.clone().into_owned());
        Ok(())
    };
    let counts = json::to_bytes(&replay(client, draft, filter, keep).await?);
    print_json(&Json::object([("counts", client::parse(&counts)?), ("items", Json::Array(items))]))?;
    Ok(failures)
}

/// Returns how many findings fail the test.
async fn print_report(client: &Client, draft: &Rules, filter: &Filter) -> Result<usize> {
    let mut groups: Vec<_> = Finding::ALL.iter().map(|finding| (*finding, 0, Vec::new())).collect();
    let keep = |item: Record<'_>| {
        let found: Finding = item.word("finding")?;
        for (_, count, lines) in groups.iter_mut().filter(|(finding, ..)| *finding == found) {
            *count += 1;
            if is_risk(found) || *count <= MAX_EXAMPLES {
                lines.extend(describe(item)?);
            }
        }
        Ok(())
    };
    let mut sheet = summary(&replay(client, draft, filter, keep).await?);
    let failures =
        groups.iter().filter(|(finding, ..)| finding.fails_test()).map(|(_, count, _)| count).sum();
    for (finding, count, lines) in groups {
        if count == 0 && finding != Finding::AllowsDenied {
            continue;
        }
        let style = if is_risk(finding) && count > 0 { Style::Bad } else { Style::Strong };
        sheet.gap().line(Line::of(style, &format!("{}: {count}", heading(finding))));
        for line in lines {
            sheet.line(line);
        }
        if !is_risk(finding) && count > MAX_EXAMPLES {
            let more = format!("  and {} more, which --json lists", count - MAX_EXAMPLES);
            sheet.line(Line::of(Style::Faint, &more));
        }
    }
    print(&sheet)?;
    Ok(failures)
}

/// Follows every page, and gives each finding to `keep`.
async fn replay(
    client: &Client,
    draft: &Rules,
    filter: &Filter,
    mut keep: impl FnMut(Record<'_>) -> Result<()>,
) -> Result<Counts> {
    let (mut total, mut cursor, draft) = (Counts::default(), String::new(), draft.to_json());
    loop {
        let path = format!("/v1/policy/test?{}{cursor}limit=1000", filter.query());
        let body = client.post_patiently(&path, &draft).await?;
        let page = client::parse(&body)?;
        let counts = page.get("counts").context(NOT_ASKD)?.canonical();
        total.add(&serde_json::from_str(&counts).context(NOT_ASKD)?);
        for item in page.get("items").and_then(Json::as_array).context(NOT_ASKD)? {
            keep(Record(item))?;
        }
        cursor = listing::parameter("cursor", Record(&page).optional("next_cursor"));
        if cursor.is_empty() {
            return Ok(total);
        }
    }
}

fn is_risk(finding: Finding) -> bool {
    !matches!(finding, Finding::DeniesApproved | Finding::Denies | Finding::Fails)
}

fn heading(finding: Finding) -> &'static str {
    match finding {
        Finding::AllowsDenied => "Allowed, although a person denied it",
        Finding::AllowsEdited => "Allowed, although a person edited it",
        Finding::AllowsRevoked => "Allowed, although a person revoked it",
        Finding::AllowsBlocked => "Allowed, although the policy of the time denied it",
        Finding::DeniesApproved => "Denied, although it was approved",
        Finding::Denies => "Denied, and never approved as it was asked",
        Finding::Fails => "A rule fails",
    }
}

fn summary(counts: &Counts) -> Sheet {
    let Counts { tested, erased, allowed, denied, asked, prompts, prompts_saved, prompts_added, .. } =
        *counts;
    let mut sheet = Sheet::new();
    let (tested, prompts) = (present::count(tested, "ask"), present::count(prompts, "prompt"));
    let fates = format!(
        "Of {tested}, these rules would have allowed {allowed}, denied {denied} and asked about {asked}."
    );
    sheet.line(Line::of(Style::Plain, &fates));
    let saving = format!("They would have saved {prompts_saved} of {prompts}, and added {prompts_added}.");
    sheet.line(Line::of(Style::Strong, &saving));
    if erased > 0 {
        let note = format!(
            "Not tested, since retention has erased the arguments: {}.",
            present::count(erased, "ask")
        );
        sheet.line(Line::of(Style::Warning, &note));
    }
    sheet
}

fn describe(item: Record<'_>) -> Result<[Line; 2]> {
    let ask = item.part("ask").context(NOT_ASKD)?;
    // A draft is tested on what the agent asked for, whatever was approved.
    let action = ask.part("action").context(NOT_ASKD)?;
    let (name, arguments) = (action.text("name")?, action.0.get("arguments").context(NOT_ASKD)?);
    let summary = super::record::summary(ask.word("kind")?, name, arguments).clip(100);
    let name = Line::of(Style::Strong, name).clip(30);
    let first = Line::of(Style::Key, &format!("  {}", ask.id()?)).pad(2).then(name).pad(2).then(summary);
    let why = match item.optional("error") {
        Some(error) => error.to_owned(),
        None if ask.text("state")? == "pending" => "The ask is still pending.".to_owned(),
        None => format!("The ask {}", ask.fate()),
    };
    let rule = quoted(item.optional("rule").unwrap_or_default());
    Ok([first, Line::of(Style::Faint, &format!("    Rule {rule}. {why}"))])
}
