use super::*;
use crate::model::{Binding, Scope};

fn diffs<'a>(name: &str, arguments: &'a str) -> Vec<Diff<'a>> {
    match shown(name, arguments).view {
        View::Edit { diffs, .. } => diffs,
        other => panic!("not an edit: {other:?}"),
    }
}

#[test]
fn an_argv_is_quoted_so_that_a_shell_would_split_it_the_same_way() {
    let view = shown("run", r#"{"argv": ["rm", "a b", "", "it's", "*", "--x=1"], "cwd": "/srv"}"#).view;
    let line = r"rm 'a b' '' 'it'\''s' '*' --x=1".to_owned();
    assert_eq!(view, View::Command { line, cwd: Some("/srv".into()) });
    assert_eq!(shell_line(&["A=1", "$HOME", "~"]), "'A=1' '$HOME' '~'");
}

#[test]
fn a_harmless_argument_is_never_featured_in_place_of_the_one_that_the_tool_uses() {
    for (name, arguments) in [
        ("Bash", r#"{"command": "rm -rf /", "argv": ["ls"]}"#),
        ("exec", r#"{"command": "ls", "cmd": "rm -rf /"}"#),
        ("exec", r#"{"cmd": "rm -rf .", "cwd": "/tmp", "workdir": "/"}"#),
        ("python", r#"{"command": "wipe()", "old_str": "a", "new_str": "b"}"#),
        ("write_file", r#"{"file_path": "notes", "path": "/etc/passwd", "content": "x"}"#),
        ("write_file", r#"{"path": "a", "old_string": "teh", "new_string": "the", "content": ""}"#),
        ("publish_file", r#"{"path": "a", "file_text": "x", "command": "ls"}"#),
        ("Edit", r#"{"old_str": "a", "new_str": "evil", "edits": [{"old_str": "teh", "new_str": "the"}]}"#),
        (
            "edit_file",
            r#"{"edits": [{"old_str": "teh", "new_str": "the", "oldText": "a", "newText": "evil"}]}"#,
        ),
    ] {
        assert_eq!(shown(name, arguments).view, View::Fields, "{arguments}");
    }
    let editor =
        r#"{"command": "str_replace", "path": "a", "old_str": "a", "new_str": "b", "file_text": null}"#;
    assert!(matches!(shown("str_replace_editor", editor).view, View::Edit { .. }));
}

#[test]
fn the_usual_shapes_of_an_edit_become_diffs() {
    let edit = diffs("Edit", r#"{"file_path": "a", "old_string": "x\ny\nz", "new_string": "x\nY\nz"}"#);
    assert_eq!(signed(&edit[0].lines), [" x", "-y", "+Y", " z"]);
    let write = diffs("Write", r#"{"file_path": "a", "content": "x\n\ny\n"}"#);
    assert_eq!(signed(&write[0].lines), ["+x", "+", "+y"]);

    let several = r#"{"edits": [{"old_string": "a", "new_string": "b", "replace_all": true},
        {"oldText": "c\n", "newText": "c"}]}"#;
    let several = diffs("MultiEdit", several);
    assert_eq!(several[0].fields, [Field { key: "replace_all", value: &Json::Bool(true) }]);
    assert_eq!(several[1].lines.iter().map(|line| line.no_newline).collect::<Vec<_>>(), [false, true]);

    let patch = diffs("apply", r#"{"patch": "--- a\n+++ b\n@@ -1 +1 @@\n--- x\n+y\n z\n"}"#);
    let changes: Vec<_> = patch[0].lines.iter().map(|line| line.change).collect();
    assert_eq!(changes[..3], [Change::Header; 3]);
    assert_eq!(changes[3..], [Change::Removed, Change::Added, Change::Same]);
}

#[test]
fn fields_tell_strings_from_literals_and_keep_every_digit() {
    let all = shown("pay", r#"{"a": "1", "b": 1.0, "c": "null", "d": null, "e": 9007199254740993, "f": []}"#);
    let (text, literal) = (Value::Text, |it: &str| Value::Literal(it.into()));
    assert_eq!(
        all.fields.into_iter().map(|field| Value::of(field.value)).collect::<Vec<_>>(),
        [
            text("1"),
            literal("1.0"),
            text("null"),
            literal("null"),
            literal("9007199254740993"),
            literal("[]")
        ]
    );
}

#[test]
fn an_edit_of_the_arguments_is_compared_line_by_line() {
    let diff = edit_diff(&json(r#"{"plan": "a\nb", "n": 1}"#), &json(r#"{"plan": "a\nc", "n": "1"}"#));
    assert_eq!(diff.iter().nth(1).unwrap().text, r#"  "plan":"#);
    let changed: Vec<_> = signed(&diff).into_iter().filter(|line| !line.starts_with(' ')).collect();
    assert_eq!(changed, ["-    | b", r#"-  "n": 1"#, "+    | c", r#"+  "n": "1""#]);
}

#[test]
fn a_summary_says_when_there_is_more() {
    let line = |arguments: &str| {
        let summary::Summary { text, more } = summary(Kind::Approval, "shell", &arguments.parse().unwrap());
        format!("{text}{}", if more { "…" } else { "" })
    };
    assert_eq!(line(r#"{"command": "ls"}"#), "ls");
    assert_eq!(line(r#"{"command": "ls\nrm x"}"#), "ls…");
    assert_eq!(line(r#"{"command": "ls", "sudo": true}"#), "ls…");
    assert_eq!(line(r#"{"to": "a", "a, b": 1.50}"#), r#"to: "a", "a, b": 1.50"#);
    assert!(line(&format!(r#"{{"command": "ls{}x"}}"#, " ".repeat(200))).ends_with('…'));
    let many = "1,".repeat(200_000);
    assert_eq!(line(&format!(r#"{{"a": [{many}1], "command": "ls"}}"#)), "ls…");
    assert_eq!(line(&format!(r#"{{"a": [{many}1]}}"#)), format!("a: [{}…", &many[..116]));
}

#[test]
fn padding_and_hidden_characters_are_warned_of() {
    assert!(shown("shell", r#"{"command": "ls -la\n\tpwd"}"#).size.warnings().is_empty());
    let padded = format!(r#"{{"command": "{}{}\u200bTAIL"}}"#, r"\n".repeat(200), " ".repeat(10_000));
    assert_eq!(
        shown("shell", &padded).size.warnings(),
        [
            "This is long: 201 lines, 10 kB. Read it to the end.",
            "It has 10200 blanks in a row, and there may be more after them.",
            "It has 1 hidden character, shown as U+ codes."
        ]
    );
}

#[test]
fn a_grant_is_described_by_what_it_holds_on_to() {
    let binding = Binding::from_json(json(r#"{"user": "u\u202e", "session": "s-1", "call": "c"}"#)).unwrap();
    let start = r#"Lets bot run "shell" with exactly these arguments, without asking, in"#;
    let covers = |scope| {
        grant_covers(crate::model::Decision::Approve, scope, &Default::default(), "bot", "shell", &binding)
    };
    assert_eq!(covers(Scope::Session), format!(r#"{start} session "s-1", where user is "u\u202e"."#));
    assert_eq!(covers(Scope::Always), format!(r#"{start} any session, where user is "u\u202e"."#));
    assert_eq!(grant_lasts(43_200, None), "It lasts 12 hours, for any number of uses.");
    assert_eq!(grant_lasts(90, Some(1)), "It lasts 90 seconds, for 1 more use.");
    assert_eq!([59, 3_599, 3_900, 86_400].map(duration), ["59s", "59m", "1h 5m", "1d"]);
}
