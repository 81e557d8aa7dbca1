//! Checking a draft policy, testing it against past asks, and only then applying it.

use std::time::{Duration, Instant};

use askd_core::api::{Code, PolicyFinding, Problem};
use askd_core::model::{Filter, Order, StringEnum as _};
use askd_core::policy::backtest::{Counts, Finding};
use askd_core::policy::{Definition, file};
use askd_core::present;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Redirect};
use maud::{Markup, html};

use super::{PATH, file_of, page, warn_of_empty};
use crate::inbox::text;
use crate::service::access::{Admin, Auditor};
use crate::service::{AskQuery, Service};
use crate::web::{As, Form, Reply, Shared};

const DRAFT_BYTES: usize = 1 << 20;
const PAGE_ASKS: usize = 500;
/// The test reads the newest asks first, and stops after this long.
const TEST_TIME: Duration = Duration::from_secs(5);
const MAX_EXAMPLES: usize = 10;
const CHANGED: &str = "Someone has applied another version since this draft was begun, so it was not applied. Open the \
    Policy page in another tab, and make your change there.";

/// The form for a draft that was begun from the policy's `version`.
pub(super) fn form(draft: &str, version: i64) -> Markup {
    html! {
        form.stack method="post" action="/policy/test" {
            textarea name="draft" rows="18" dir="ltr" spellcheck="false" autocapitalize="off" aria-label="The draft, as TOML" { (draft) }
            input type="hidden" name="version" value=(version);
            button.button { "Check and test" }
        }
    }
}

struct Backtest {
    counts: Counts,
    /// For each kind of finding, how many there were, and the first few.
    findings: Vec<(Finding, usize, Vec<Markup>)>,
    is_whole: bool,
}

async fn backtest(service: &Service, auditor: &Auditor, draft: &Definition) -> Result<Backtest, Problem> {
    let findings = Finding::ALL.iter().map(|finding| (*finding, 0, Vec::new())).collect();
    let (mut test, began) =
        (Backtest { counts: Counts::default(), findings, is_whole: false }, Instant::now());
    let mut query = AskQuery { order: Order::Newest, ..AskQuery::new(Filter::default(), &[], PAGE_ASKS) };
    while !test.is_whole && began.elapsed() < TEST_TIME {
        let page = service.test_policy(auditor, draft, query.clone()).await?;
        test.counts.add(&page.counts);
        for (finding, count, examples) in &mut test.findings {
            let found = || page.items.iter().filter(|item| item.finding == *finding);
            *count += found().count();
            examples.extend(found().take(MAX_EXAMPLES - examples.len()).map(example));
        }
        query.after = page.next_cursor.and_then(|cursor| cursor.parse().ok());
        test.is_whole = query.after.is_none();
    }
    Ok(test)
}

fn example(PolicyFinding { ask, rule, error, .. }: &PolicyFinding) -> Markup {
    let summary = present::summary(ask.kind, &ask.action.name, &ask.action.arguments);
    html! {
        a href={ "/asks/" (ask.id) } target="_blank" { (text::line(&ask.action.name)) " " code { (text::line(&summary.text)) } }
        span.muted { " by the rule " (text::line(rule.as_deref().unwrap_or_default())) ". " (text::line(error.as_deref().unwrap_or_default())) }
    }
}

/// Takes a whole `draft`, or a rule to `add` to the policy in force.
pub(super) async fn test(
    State(service): Shared,
    As(admin): As<Admin>,
    As(auditor): As<Auditor>,
    Form(form): Form<DRAFT_BYTES>,
) -> Reply {
    let (text, version) = match form.get("add") {
        Some(rule) => {
            service.policy(&auditor, None).await.map(|current| (file_of(&current) + rule, current.version))?
        }
        None => (form.get("draft").unwrap_or_default().to_owned(), read_version(form.get("version"))?),
    };
    let text = text.trim_start_matches('\n');
    let draft = match service.cpu.run_large(|| file::read(text)).await {
        Ok(draft) => draft,
        Err(error) => {
            return Ok(refused(&admin, StatusCode::BAD_REQUEST, &format!("Line {error}"), text, version));
        }
    };
    let Backtest { counts, findings, is_whole } = backtest(&service, &auditor, &draft).await?;
    let empty_groups = service.empty_groups(&auditor, &draft).await?;
    let [totals, saving] = present::backtest_totals(&counts);
    let fails = findings.iter().any(|(finding, count, _)| finding.fails_test() && *count > 0);
    let warning = "This draft overrules a person, or has a rule that fails. Apply it anyway?";
    let body = html! {
        header.page-head { h1 { "The draft is valid" } p.muted { "Nothing has been applied yet." } }
        (warn_of_empty(&empty_groups))
        section {
            p.notice.ok[!fails].warn[fails] role="status" {
                (totals) " " strong { (saving) } @if !is_whole { " Older asks were not tested. " code { "askd policy test" } " tests them all." }
            }
            @for (finding, count, examples) in findings.iter().filter(|(_, count, _)| *count > 0) {
                h2 { (present::finding(*finding)) ": " (count) }
                ul { @for example in examples { li { (example) } } }
            }
            form method="post" action="/policy/apply" data-confirm=[fails.then_some(warning)] {
                input type="hidden" name="draft" value=(text);
                input type="hidden" name="version" value=(version);
                button.button.primary[!fails].danger[fails] { "Apply the tested draft" }
            }
        }
        section { h2 { "Change it further" } (self::form(text, version)) }
    };
    Ok(page(&admin, body).into_response())
}

pub(super) async fn apply(
    State(service): Shared,
    As(admin): As<Admin>,
    As(auditor): As<Auditor>,
    Form(form): Form<DRAFT_BYTES>,
) -> Reply {
    let (text, version) = (form.get("draft").unwrap_or_default(), read_version(form.get("version"))?);
    match service.cpu.run_large(|| file::read(text)).await {
        Err(error) => Ok(refused(&admin, StatusCode::BAD_REQUEST, &format!("Line {error}"), text, version)),
        Ok(_) if service.policy(&auditor, None).await?.version != version => {
            Ok(refused(&admin, StatusCode::CONFLICT, CHANGED, text, version))
        }
        Ok(draft) => {
            service.apply_policy(&admin, draft).await?;
            Ok(Redirect::to(PATH).into_response())
        }
    }
}

fn read_version(given: Option<&str>) -> Result<i64, Problem> {
    given
        .and_then(|it| it.parse().ok())
        .ok_or_else(|| Problem::new(Code::InvalidField, "The form has no version. Reload the page."))
}

fn refused(
    admin: &Admin,
    status: StatusCode,
    why: &str,
    text: &str,
    version: i64,
) -> axum::response::Response {
    let body = html! {
        header.page-head { h1 { "Draft" } }
        section { p.notice.bad role="alert" { (text::line(why)) } (form(text, version)) }
    };
    (status, page(admin, body)).into_response()
}
