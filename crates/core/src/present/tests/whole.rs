//! Tests that no argument is left out, whatever the view and whatever the size.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree as _;
use proptest::test_runner::TestRunner;

use super::*;

const KEYS: &[&str] = &[
    "command",
    "cmd",
    "argv",
    "cwd",
    "workdir",
    "file_path",
    "path",
    "old_string",
    "new_string",
    "old",
    "new",
    "edits",
    "patch",
    "content",
    "plan",
    "modes",
    "questions",
    "other",
];
/// Templates for values. Each `#` is replaced by a number that occurs nowhere else.
const VALUES: &[&str] = &[
    r#""v#""#,
    r#""v#\nv#\n""#,
    r#""@@ v#\n-v#\n+v#""#,
    "#",
    r#"["v#", "v#"]"#,
    r#"["v#", #]"#,
    r#"{"k#": {"k#": [#]}}"#,
    r#"[{"old_string": "v#", "new_string": "v#", "k#": #}]"#,
    r#"[{"old_string": "v#", "new_string": "v#"}, {"old_string": "v#"}]"#,
    r#"[{"header": "v#", "question": "v#", "options": [{"label": "v#", "description": "v#"}]}]"#,
    r#"[{"header": "v#", "question": "v#", "options": [{"label": "v#", "k#": #}]}]"#,
    r#"[{"header": "v#", "question": "v#", "allow_other": #}]"#,
];

#[test]
fn every_argument_is_shown_whichever_view_is_used() {
    let members =
        prop::collection::btree_map(prop::sample::select(KEYS), prop::sample::select(VALUES), 0..12);
    let kind = prop::sample::select(&[Kind::Approval, Kind::Plan, Kind::Question][..]);
    let asks = (kind, prop::sample::select(&["Bash", "Write", "Edit", "refund"][..]), members);
    let (mut runner, mut views) = (TestRunner::new(seeded()), HashSet::new());
    for _ in 0..5_000 {
        let (kind, name, members) = asks.new_tree(&mut runner).unwrap().current();
        let members: Vec<_> = members.iter().map(|(key, value)| format!(r#""{key}": {value}"#)).collect();
        let (mut text, mut marks) = (format!("{{{}}}", members.join(",")), Vec::new());
        while text.contains('#') {
            let mark = (7_000_000 + marks.len()).to_string();
            text = text.replacen('#', &mark, 1);
            marks.push(mark);
        }
        let arguments = json(&text);
        let Shown { view, fields, .. } = action(kind, name, &arguments);
        let model = format!("{view:?} {fields:?}");
        assert!(marks.iter().all(|mark| model.contains(mark)), "{text} became {model}");
        views.insert(format!("{:?}", std::mem::discriminant(&view)));
    }
    assert_eq!(views.len(), 5, "each view was tried");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn both_sides_can_be_read_back_from_a_diff(old in "[ab\n]{0,12}", new in "[ab\n]{0,12}") {
        let arguments = Json::object([("old_string", Json::string(&*old)), ("new_string", Json::string(&*new))]);
        let View::Edit { diffs, .. } = action(Kind::Approval, "Edit", &arguments).view else { panic!() };
        let side = |without| -> String {
            let lines = diffs[0].lines.iter().filter(|line| line.change != without);
            lines.flat_map(|line| [line.text, if line.no_newline { "" } else { "\n" }]).collect()
        };
        let sides = (side(Change::Added), side(Change::Removed));
        prop_assert!(sides == (old.clone() + "\n", new.clone() + "\n") || sides == (old, new));
    }
}

#[test]
fn megabytes_that_would_be_slow_to_match_are_still_shown_whole() {
    let lines = |step: usize| (0..300_000).map(|n| format!("{}\n", n * step % 99_991)).collect::<String>();
    let arguments =
        Json::object([("old_string", Json::string(lines(7))), ("new_string", Json::string(lines(11)))]);
    let View::Edit { diffs, .. } = action(Kind::Approval, "Edit", &arguments).view else { panic!() };
    assert_eq!(diffs[0].lines.iter().filter(|line| line.change != Change::Added).count(), 300_000);
}

#[test]
fn deep_nesting_does_not_multiply_the_size_of_pretty_json() {
    let text = format!("{}{}1{}", "[".repeat(200), "1,".repeat(10_000), "]".repeat(200));
    let written = pretty(&json(&text));
    assert!(written.len() < 2 * text.len());
    assert_eq!(json(&written), json(&text));
}

#[test]
fn text_and_its_tree_are_printed_and_measured_alike() {
    let source = r#"{"a":[],"b":[1.0,{"c":"x\ny\u202e"},{}],"d":null}"#;
    let (text, tree) = (source.parse::<crate::json::JsonText>().unwrap(), json(source));
    let expected = "{\n  \"a\": [],\n  \"b\": [\n    1.0,\n    {\n      \"c\": \"x\\ny\\u202e\"\n    },\n    {}\n  ],\n  \"d\": null\n}";
    assert_eq!([pretty(&text), pretty(&tree)], [expected; 2]);
    assert_eq!([compact(&text), compact(&tree)], [source; 2]);
    assert_eq!(
        [Size::of(&text), Size::of(&tree)],
        [Size { bytes: 13, lines: 6, blank_run: 1, hidden: 1 }; 2]
    );
}
