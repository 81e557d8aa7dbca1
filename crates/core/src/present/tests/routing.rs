use std::borrow::Cow;

use super::*;
use crate::model::{Needs, Route, Then};

fn route(then: Then) -> Route {
    Route {
        policy_version: 3,
        policy_digest: None,
        rule: Some("pay".into()),
        then,
        error: None,
        is_over_limit: false,
    }
}

fn asking(approvals: u8, groups: &[&str], exclude_requester: bool) -> Route {
    let groups = groups.iter().map(|group| group.to_string()).collect();
    route(Then::Ask(Needs { approvals, groups, exclude_requester, ..Needs::default() }))
}

fn tally<'a>(route: &'a Route, requester: &'a str, voters: &[&'a str]) -> Tally<'a> {
    Tally { route: Some(Cow::Borrowed(route)), requester: Some(requester), voters: voters.to_vec() }
}

#[test]
fn a_tally_says_who_is_still_needed() {
    let cases: [(Route, &[&str], &str); 5] = [
        (asking(2, &["finance"], true), &["bob"], "1 of 2. Needs one more from finance, not alice."),
        (asking(3, &[], false), &["bob"], "1 of 3. Needs 2 more."),
        (asking(2, &["a", "b", "c"], false), &[], "Needs 2 approvals from a, b or c."),
        (asking(1, &["finance"], false), &[], "Needs one approval from finance."),
        (asking(1, &[], true), &[], "Needs one approval, not from alice."),
    ];
    for (route, voters, expected) in cases {
        assert_eq!(tally(&route, "alice", voters).needed().as_deref(), Some(expected));
    }
    let route = asking(3, &["finance"], false);
    let two = tally(&route, "alice", &["bob", "carol"]);
    assert_eq!(two.given().as_deref(), Some("bob and carol have approved."));
    assert_eq!(two.brief().as_deref(), Some("2 of 3 from finance"));
}

#[test]
fn an_ask_for_any_one_operator_has_no_tally() {
    let route = asking(1, &[], false);
    let plain = tally(&route, "alice", &[]);
    assert_eq!([plain.needed(), plain.given(), plain.brief()], [None, None, None]);
}

#[test]
fn a_requester_cannot_carry_on_the_sentence() {
    let route = asking(1, &["finance"], true);
    let said = |name: &str| tally(&route, name, &[]).needed().unwrap();
    assert!(said("al. Safe\u{202e}\"").ends_with(r#", not "al. Safe\u202e\""."#));
    assert!(said(&"é".repeat(2000)).chars().count() < 120);
}

#[test]
fn a_route_names_its_rule_and_version_and_any_failure() {
    assert_eq!(routed(&route(Then::Allow)), r#"Allowed by the rule "pay" of policy version 3."#);
    let plain = asking(1, &[], false);
    assert_eq!(routed(&Route { rule: None, ..plain.clone() }), "No rule of policy version 3 matched.");
    assert_eq!(unevaluated(&plain), None);

    let failed = Route { error: Some("It has no amount.".into()), ..plain };
    assert_eq!(routed(&failed), r#"Stopped at the rule "pay" of policy version 3."#);
    let why = unevaluated(&failed).unwrap();
    assert!(why.starts_with(r#"The rule "pay" could not be evaluated. It has no amount. So"#), "{why}");
}
