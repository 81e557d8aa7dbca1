use std::io::{self, Read as _};

use super::*;
use crate::audit::export::write_line;

#[test]
fn an_untouched_export_is_intact_at_any_length() {
    for length in [0, 1, 8] {
        let export = Export::new("w", length);
        assert_eq!(export.fault(), None);
        assert_eq!(export.fault_against(export.as_of(length / 2)), None);
    }
}

#[test]
fn spacing_line_ends_and_a_byte_order_mark_do_not_matter() {
    let export = Export::new("w", 3);
    let pretty = |line: &String| format!("{:#}", serde_json::from_str::<Value>(line).unwrap());
    for text in [
        format!("\u{feff}\r\n{}", export.0.join("\r\n \t\r\n")),
        export.0.join("\r"),
        export.0.iter().map(pretty).collect::<Vec<_>>().join("\n"),
        export.text().replace("é", "\\u00e9").replace("\"n\":60", "\"n\" : 6.0e1"),
    ] {
        assert_eq!(check(text.as_bytes(), Expected::default()).unwrap().checkpoint.head.seq, 3, "{text}");
    }
}

#[test]
fn any_change_to_an_event_is_reported_at_its_seq() {
    for seq in [1, 4, 8] {
        let number = format!("\"seq\":{seq}");
        for (old, new) in [
            ("\"ops\"", "\"eve\""),
            ("\"n\":60", "\"n\":60.000000000000000001"),
            ("{", "{\"added\":null,"),
            ("{", "{\"actor\":\"eve\","),
            ("{", "{\"actor\":\"ops\","),
            ("\"n\":60", "\"n\":60,\"hash\":1"),
            ("\"digest\":null,", ""),
            ("sha256:", "sha256:00"),
            ("\"hash\"", "\"Hash\""),
            ("é", "\\ud800"),
            ("[{}]", "[{]"),
            (&number, "\"seq\":2"),
            (&number, "\"seq\":9223372036854775807"),
            (&number, "\"seq\":-1"),
        ] {
            let fault = tampered(|export| export.replace(seq, old, new)).fault();
            assert_eq!(fault, Some(Fault::Changed(seq as i64)), "{old} to {new}");
        }
    }
}

#[test]
fn an_event_that_is_changed_and_hashed_anew_shows_at_the_next_and_the_report_says_so() {
    let export = tampered(|export| {
        export.replace(4, "ops", "eve");
        export.rehash(4..=4);
    });
    let finding = check(export.text().as_bytes(), Expected::default()).unwrap_err();
    assert_eq!(finding.fault, Fault::Changed(5));
    assert!(finding.to_string().contains("or else seq 4 was"), "{finding}");
}

#[test]
fn a_forged_event_with_a_fitting_hash_is_reported_where_it_was_inserted() {
    let forged = tampered(|export| {
        export.replace(4, "ops", "eve");
        export.rehash(4..=4);
    });
    for place in [4, 5] {
        assert_eq!(
            tampered(|export| export.0.insert(place, forged.0[4].clone())).fault(),
            Some(Fault::Inserted(4))
        );
    }
}

#[test]
fn a_chain_that_was_hashed_anew_is_placed_between_the_checkpoints_around_the_change() {
    let honest = Export::new("w", 8);
    let mut forged = tampered(|export| {
        export.replace(5, "ops", "eve");
        export.rehash(5..=8);
    });
    assert_eq!(forged.fault(), Some(Fault::Rewritten(1, 8)));
    assert_eq!(forged.fault_against(honest.as_of(3)), Some(Fault::Rewritten(4, 8)));

    // With the signing key, the forger gets past all but a checkpoint that covers the change.
    forged.sign("w");
    assert_eq!(forged.fault_against(honest.as_of(4)), None);
    assert_eq!(forged.fault_against(honest.as_of(5)), Some(Fault::Rewritten(1, 5)));
    assert_eq!(forged.fault_against(honest.as_of(8)), Some(Fault::Rewritten(1, 8)));
}

#[test]
fn a_shorter_log_that_is_signed_anew_is_cut_off_against_an_earlier_checkpoint() {
    assert_eq!(Export::new("w", 5).fault_against(Export::new("w", 8).as_of(7)), Some(Fault::CutOff(6)));
}

#[test]
fn nothing_may_follow_the_checkpoints_last_event() {
    let longer = Export::new("w", 9);
    for extra in [&longer.0[9], &longer.0[0], "x"] {
        assert_eq!(tampered(|export| export.0.push(extra.into())).fault(), Some(Fault::Unsigned(9)));
    }
}

#[test]
fn a_line_with_no_end_is_not_read_past_the_limit() {
    let start = Export::new("w", 8).0[..3].join("\n") + "\n{\"actor\":\"";
    let endless = BufReader::new(start.as_bytes().chain(io::repeat(b'a')));
    let finding = check_export(endless, &keys(), Expected::default(), false).unwrap().unwrap_err();
    assert_eq!(finding.fault, Fault::Changed(3));
    assert!(finding.to_string().contains("line 4 is over the limit"), "{finding}");
}

#[test]
fn an_exported_line_keeps_its_value_and_has_no_control_character() {
    let (served, mut line) = ("{\r\n\t\"a\": \"\u{9b}2K \u{7f}\u{2028}\\n\"\n}", Vec::new());
    write_line(&mut line, served).unwrap();
    assert_eq!(line, b"{\"a\": \"\\u009b2K \\u007f\\u2028\\n\"}\n");
    assert_eq!(json::parse_bytes(&line, 8).unwrap(), json::parse(served, 8).unwrap());
}
