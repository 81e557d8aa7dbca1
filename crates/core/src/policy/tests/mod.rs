//! Tests of routing, and of the policy file.

mod parts;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::json::{Json, JsonText};
use crate::model::{Action, Kind, Needs, Request, Route, Then};

pub(super) fn request(binding: &[(&str, &str)]) -> Request {
    let action = Action { name: "shell".into(), arguments: Json::object([]), effect: None };
    Request::new(
        "bot",
        &action,
        binding.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(),
    )
}

fn arguments(text: &str) -> JsonText {
    JsonText::new(text.to_owned()).unwrap()
}

/// A Friday, at 23:30 UTC.
pub(super) fn now() -> Timestamp {
    time::macros::datetime!(2026-03-06 23:30 UTC).into()
}

fn route_of(policy: &Policy, request: &Request, given: &JsonText) -> Route {
    Route::clone(&policy.route(request, given, now()).route.unwrap())
}

fn policy(toml: &str) -> Policy {
    Policy::compile(3, &file::read(toml).unwrap()).unwrap()
}

#[test]
fn a_failure_needs_the_most_that_any_rule_needs() {
    let rules = r#"rules = [
        {name = "broken", when = "action.arguments.n > 1", then = "deny"},
        {name = "all", when = "true", then = "allow"},
        {name = "one", when = "false", then = "ask", groups = ["ops"], exclude_requester = true},
        {name = "two", when = "false", then = "ask", approvals = 2, groups = ["finance"]},
        {name = "three", when = "false", then = "ask", approvals = 3},
    ]"#;
    let route = route_of(&policy(rules), &request(&[]), &arguments("{}"));
    assert_eq!(
        route.then,
        Then::Ask(Needs {
            approvals: 3,
            groups: vec!["finance".into()],
            exclude_requester: true,
            ..Needs::default()
        })
    );
    assert_eq!((route.policy_version, route.rule.as_deref()), (3, Some("broken")));
    assert_eq!(route.denial(&request(&[]).binding), None);

    let excluding = policy(&rules.replace("approvals = 3", "approvals = 3, exclude_requester = true"));
    assert_eq!(route_of(&excluding, &request(&[]), &arguments("{}")).then, Then::Deny);
    assert!(matches!(
        route_of(&excluding, &request(&[("user", "ada")]), &arguments("{}")).then,
        Then::Ask(_)
    ));
}

#[test]
fn much_work_is_not_done_quickly_but_is_done() {
    let policy = policy("rules = [{name = 'r', when = 'action.arguments.a.all(i, i == 0)', then = 'allow'}]");
    let list = |count: usize| arguments(&format!(r#"{{"a":[{}0]}}"#, "0,".repeat(count)));
    assert_eq!(
        policy.route_quickly(&request(&[]), &list(10), now()).unwrap().route.unwrap().then,
        Then::Allow
    );
    assert!(policy.route_quickly(&request(&[]), &list(9000), now()).is_none());
    assert_eq!(route_of(&policy, &request(&[]), &list(9000)).then, Then::Allow);
}

#[test]
fn a_files_error_has_the_rule_the_line_and_the_column() {
    let first = "# é\n[[rules]]\nname = 'a'\nwhen = 'true'\nthen = 'ask'\n\n[[rules]]\nname = 'b'\n";
    // In each case, `^` marks where the error should be reported.
    for (rest, message) in [
        ("then = 'ask'\nwhen = 'agent == \"é\" && ^title'", "in rule \"b\": \"title\" is not known"),
        (
            "then = 'ask'\nwhen = \"agent == \\\"\\u00e9\\\" && ^title\"",
            "in rule \"b\": \"title\" is not known",
        ),
        ("then = 'ask'\nwhen = '''\n  true &&\n  ^title\n'''", "in rule \"b\": \"title\" is not known"),
        ("then = 'ask'\nwhen = \"\"\"true && \\\n   ^title\"\"\"", "in rule \"b\": \"title\" is not known"),
        ("when = 'true'\nthen = ^'permit'", "in rule \"b\": \"then\" must be one of"),
        ("when = 'true'\nthen = 'ask'\n^group = ['a']", "in rule \"b\": \"group\" is not known here"),
        ("when = 'true'\nthen = 'ask'\ngroups = ['a', ^1]", "in rule \"b\": \"groups/1\" must be a string"),
        ("when = 'true'\nthen = 'ask'\napprovals = ^1.5", "in rule \"b\": \"approvals\" must be a whole"),
        ("when = 'true'\nthen = 'deny'\napprovals = ^2", "in rule \"b\": \"approvals\" can only be given"),
        (
            "when = 'true'\nthen = 'allow'\nlimit = { max = ^0, per = '1h' }",
            "in rule \"b\": \"limit/max\" must be a number above",
        ),
        (
            "when = 'true'\nthen = 'allow'\nlimit = { max = 1, per = ^'24' }",
            "in rule \"b\": \"limit/per\" must be a length",
        ),
        (
            "when = 'true'\nthen = 'allow'\nlimit = { max = 1, per = '1h', by = 'binding.a + ^user' }",
            "in rule \"b\": \"user\" is not known",
        ),
        (
            "when = 'true'\nthen = 'ask'\nlimit = ^{ max = 1, per = '1h' }",
            "in rule \"b\": \"limit\" can only be given",
        ),
        (
            "when = 'true'\nthen = 'ask'\n[[programs]]\ncommands = ['a']\neffect = 'read'\nflags = ^'-x=file'",
            "\"flags\" has the unknown kind",
        ),
        ("when = 'true'\nthen = 'ask'\n[[^rule]]", "\"rule\" is not known here"),
        ("when = 'true'\nthen = ^ask", "this is not TOML"),
    ] {
        let marked = format!("{first}{rest}\n");
        let (line, column) = rule::line_and_column(marked.split('^').next().unwrap());
        let unix = marked.replace('^', "");
        for text in [format!("\u{feff}{}", unix.replace('\n', "\r\n")), unix] {
            let error = file::read(&text).unwrap_err().to_string();
            assert!(error.starts_with(&format!("{line}:{column}: {message}")), "{rest}\n{error}");
        }
    }
    assert!(
        file::read(first).unwrap_err().to_string().starts_with("7:1: in rule \"b\": \"when\" is required")
    );
    assert!(file::read("# nothing\n").unwrap_err().to_string().contains("rules = []"));
    assert!(file::read("[rules]\nname = 'a'").unwrap_err().to_string().contains("[[rules]]"));
}

/// Generates rules whose conditions are `true`, are `false`, or fail.
fn rules() -> impl Strategy<Value = Definition> {
    let when = prop::sample::select(vec!["true", "false", "false", "action.arguments.missing"]);
    let then = prop::sample::select(vec![RuleAction::Allow, RuleAction::Deny, RuleAction::Ask]);
    prop::collection::vec((when, then, 1..4u8, any::<bool>(), any::<bool>()), 0..6).prop_map(|drawn| {
        let mut rules = Vec::new();
        for (index, (when, then, approvals, has_group, excludes)) in drawn.into_iter().enumerate() {
            let asks = then == RuleAction::Ask;
            rules.push(Rule {
                name: format!("r{index}"),
                when: when.to_owned(),
                then,
                user: None,
                approvals: asks.then_some(approvals),
                groups: (asks && has_group).then(|| vec![format!("g{index}")]),
                exclude_requester: asks.then_some(excludes),
                limit: None,
                slack_channel: None,
                remind_after: None,
                escalate: None,
            });
        }
        Definition { rules, programs: Vec::new() }
    })
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_first_rule_that_is_not_false_decides_and_a_failure_is_never_lenient(
        rules in rules(),
        kind in prop::sample::select(vec![Kind::Approval, Kind::Question, Kind::Plan]),
    ) {
        let request = Request { kind, ..request(&[("user", "ada")]) };
        let route = route_of(&Policy::compile(1, &rules).unwrap(), &request, &arguments("{}"));
        let applies = |rule: &&Rule| rule.when != "false" && (kind == Kind::Approval || rule.then != RuleAction::Allow);
        let first = rules.rules.iter().find(applies);
        prop_assert_eq!(route.rule.as_ref(), first.map(|rule| &rule.name));
        prop_assert_eq!(route.error.is_some(), first.is_some_and(|rule| rule.when != "true"));
        if route.error.is_none() {
            prop_assert_eq!(route.then, match first.map(|rule| (rule.then, rule.needs())) {
                Some((RuleAction::Allow, _)) => Then::Allow,
                Some((RuleAction::Deny, _)) => Then::Deny,
                other => Then::Ask(other.map(|(_, needs)| needs).unwrap_or_default()),
            });
        } else {
            prop_assert!(!route.is_plain());
            let Then::Ask(needs) = route.then else { panic!("a failure decided: {route:?}") };
            for other in rules.rules.iter().map(Rule::needs) {
                prop_assert!(needs.approvals >= other.approvals && needs.exclude_requester >= other.exclude_requester);
                prop_assert!(other.groups.is_empty() || !needs.groups.is_empty());
            }
        }
    }

    #[test]
    fn what_is_written_reads_back_the_same(
        mut rules in rules(),
        comment in "['\"\\\\ \t\r\u{0}\u{1b}\u{202e}é#a]{0,12}",
        end in "\n{0,2}",
        is_plain: bool,
    ) {
        rules.rules.iter_mut().for_each(|rule| rule.when += &format!(" //{comment}{end}"));
        prop_assert_eq!(file::read(&file::write(&rules, |_| is_plain)).unwrap(), rules);
    }
}
