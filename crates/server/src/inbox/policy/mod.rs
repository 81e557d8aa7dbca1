//! The policy page: the rules in force with their use, suggestions, and a draft.

mod draft;

use askd_core::api::{self, PolicySuggestions, Problem};
use askd_core::model::{Amount, StringEnum as _};
use askd_core::policy::{Charge, Definition, Rule, RuleAction};
use askd_core::present;
use axum::extract::State;
use axum::routing::{get, post};
use maud::{Markup, html};

use super::layout::{Tab, layout, time};
use super::{Page, Routes, text};
use crate::service::PolicyUsage;
use crate::service::access::{Admin, Auditor};
use crate::web::{As, Shared};

const PATH: &str = "/policy";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route(PATH, get(show))
        .route("/policy/test", post(draft::test))
        .route("/policy/apply", post(draft::apply))
}

async fn show(State(service): Shared, As(admin): As<Admin>, As(auditor): As<Auditor>) -> Page {
    let policy = service.policy(&auditor, None).await?;
    let usage = service.policy_usage(&admin, &policy.rules).await?;
    let empty_groups = service.empty_groups(&auditor, &definition(&policy)).await?;
    let suggestions = service.suggest_rules(&auditor).await;
    let body = html! {
        header.page-head {
            h1 { "Policy" }
            p.muted {
                @if let Some((by, at)) = policy.created_by.as_ref().zip(policy.created_at) {
                    "Version " (policy.version) ", applied by " (text::line(by)) ", " (time(at)) ". "
                }
                "The first rule that matches decides. If none does, any operator decides."
            }
        }
        (warn_of_empty(&empty_groups))
        (rules_in_force(&policy.rules, &usage))
        (suggested(suggestions))
        section { h2 { "Draft" } (draft::form(&file_of(&policy), policy.version)) }
    };
    Ok(page(&admin, body))
}

fn page(admin: &Admin, body: Markup) -> Markup {
    layout("Policy", Some(&admin.caller), Some(Tab::Policy), html! { div.page.policy { (body) } })
}

fn warn_of_empty(groups: &[String]) -> Markup {
    html! { @if let Some(warning) = present::empty_groups(groups) { p.notice.warn.empty-groups { (warning) } } }
}

fn definition(policy: &api::Policy) -> Definition {
    Definition { rules: policy.rules.clone(), programs: policy.programs.clone() }
}

fn file_of(policy: &api::Policy) -> String {
    let definition = definition(policy);
    if definition == Definition::default() {
        String::new()
    } else {
        present::policy_file(&definition).trim_start().to_owned()
    }
}

fn rules_in_force(rules: &[Rule], usage: &PolicyUsage) -> Markup {
    let hits = |name: Option<&String>| usage.hits.get(&name.cloned()).copied().unwrap_or(0);
    html! {
        @if rules.is_empty() {
            div.empty {
                h2 { "There are no rules" }
                p { "Every ask goes to a person. For coding agents, start from " code { "askd policy init coding" } "." }
            }
        } @else {
            section {
                div.table-wrap {
                    table.table {
                        thead { tr { th { "Rule" } th { "Then" } th { "Hits" } th { "Budget left" } } }
                        tbody {
                            @for rule in rules { (row(rule, hits(Some(&rule.name)), &usage.budgets)) }
                            tr {
                                td.muted { "No rule matched" }
                                td data-label="Then" { span.badge.warn { "ask" } }
                                td data-label="Hits" { (hits(None)) }
                                td {}
                            }
                        }
                    }
                }
                @if let Some(since) = usage.since { p.muted { "Hits count the asks that each rule decided since " (time(since)) "." } }
            }
        }
    }
}

fn row(rule: &Rule, hits: i64, budgets: &[(Charge, Amount)]) -> Markup {
    let is = |action| rule.then == action;
    let own: Vec<_> = budgets.iter().filter(|(charge, _)| charge.rule == rule.name).collect();
    html! {
        tr {
            td {
                details {
                    summary { (text::line(&rule.name)) }
                    pre { @for line in rule.when.trim_end().lines() { (present::visible(line)) "\n" } }
                }
            }
            td data-label="Then" {
                span.badge.ok[is(RuleAction::Allow)].warn[is(RuleAction::Ask)].bad[is(RuleAction::Deny)] { (rule.then.as_str()) }
                @if rule.user == Some(true) { " " span.badge { "end user" } }
                @if let Some(groups) = &rule.groups { " " (text::chips(groups)) }
                @if let Some(channel) = &rule.slack_channel { div.hint { "Posts in the Slack channel " (channel) "." } }
                @if let Some(after) = &rule.remind_after { div.hint { "Reminds after " (after) "." } }
                @if let Some(it) = &rule.escalate { div.hint { "Escalates to " (present::names(&it.groups)) " after " (it.after) "." } }
            }
            td data-label="Hits" { (hits) }
            td data-label=[rule.limit.as_ref().map(|_| "Budget left")] {
                @for (Charge { max, per, by, .. }, left) in &own {
                    div { strong { (left) } " of " (max) " per " (per) @if let Some(by) = by { " for " (text::line(&super::row::shortened(by))) } }
                }
                @if rule.limit.is_some() && own.is_empty() { span.muted { "Not used lately" } }
            }
        }
    }
}

fn suggested(suggestions: Result<PolicySuggestions, Problem>) -> Markup {
    html! {
        section {
            h2 { "Suggestions" }
            @match suggestions {
                Err(problem) => p.notice.warn { (problem.detail) },
                Ok(found) => {
                    p.muted {
                        @if found.items.is_empty() { "There are none yet. " }
                        "askd suggests a rule for what people approved at least three times, and never denied, edited or "
                        "revoked. It read the latest " (present::count(found.approvals_read, "approval")) "."
                    }
                    @for suggestion in &found.items {
                        @let rule = present::suggested_rule(suggestion);
                        form.card.suggestion method="post" action="/policy/test" {
                            strong { "This would have saved " (present::count(suggestion.prompts_saved, "prompt")) "." }
                            pre { (rule.trim()) }
                            input type="hidden" name="add" value=(rule);
                            button.button.small { "Add to a draft" }
                        }
                    }
                },
            }
        }
    }
}
