use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::audit::records::extract_nested;

/// An export's values as another parser reads them, if it can.
fn values(bytes: &[u8]) -> Option<Vec<String>> {
    let values = serde_json::Deserializer::from_slice(bytes).into_iter::<Value>();
    values.map(|value| serde_json_canonicalizer::to_string(&value.ok()?).ok()).collect()
}

fn any_byte() -> impl Strategy<Value = u8> {
    prop_oneof![any::<u8>(), prop::sample::select(b"{}[]\",:\\ \n\r0.eE\x1b".as_slice())]
}

proptest! {
    #![proptest_config(Config {
        cases: 200, rng_seed: RngSeed::Fixed(7515), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn moving_whole_events_about_is_named_at_the_first_seq_that_it_touches(length in 2..12usize, a: Index, b: Index) {
        let honest = Export::new("w", length);
        let first = 1 + a.index(length - 1);
        let later = first + 1 + b.index(length - first);
        let (seq, after) = (first as i64, |change: &dyn Fn(&mut Vec<String>)| {
            let mut export = honest.clone();
            change(&mut export.0);
            export.fault()
        });

        prop_assert_eq!(after(&|lines| drop(lines.drain(first..later))), Some(Fault::Removed(seq)));
        prop_assert_eq!(after(&|lines| lines.truncate(later)), Some(Fault::CutOff(later as i64)));
        prop_assert_eq!(after(&|lines| lines.swap(first, later)), Some(Fault::Reordered(seq)));
        prop_assert_eq!(after(&|lines| lines[first..=later].rotate_left(1)), Some(Fault::Reordered(seq)));
        prop_assert_eq!(after(&|lines| lines[first..=later].rotate_right(1)), Some(Fault::Reordered(seq)));
        for place in [later, length + 1] {
            prop_assert_eq!(after(&|lines| lines.insert(place, lines[first].clone())), Some(Fault::Duplicated(seq)));
        }
        for stray in [&honest.0[later], &honest.0[first].replace("ops", "eve"), &honest.0[0], "# a note"] {
            prop_assert_eq!(after(&|lines| lines.insert(first, stray.into())), Some(Fault::Inserted(seq)));
        }
    }

    #[test]
    fn a_file_that_ends_anywhere_among_its_events_is_cut_off_there(end: Index) {
        let export = Export::new("w", 4);
        let (text, events_start) = (export.text(), export.0[0].len() + 1);
        let kept = &text.as_bytes()[..events_start + end.index(text.len() - 1 - events_start)];
        let whole = export.0.iter().filter(|line| String::from_utf8_lossy(kept).contains(*line)).count();
        prop_assert_eq!(check(kept, Expected::default()).unwrap_err().fault, Fault::CutOff(whole as i64));
    }

    #[test]
    fn the_events_are_extracted_from_a_page_whatever_their_strings_hold(
        texts in prop::collection::vec(r#"[{}"\\é\n]{0,6}"#, 0..4),
    ) {
        let events: Vec<_> = texts.iter().map(|text| json!({text: {"data": text}}).to_string()).collect();
        let page = format!(r#"{{"items":[{}]}}"#, events.join(","));
        let indexes: Vec<_> = (0..events.len()).collect();
        let (outer, nested) = extract_nested(&page);
        prop_assert_eq!(nested, events);
        prop_assert_eq!(outer, json!({"items": indexes}).to_string());
    }

    #[test]
    fn damaged_bytes_pass_only_if_they_change_no_value(
        splices in prop::collection::vec((any::<Index>(), 0..3usize, prop::collection::vec(any_byte(), 0..3)), 1..12),
    ) {
        let honest = Export::new("w", 3).text().into_bytes();
        let mut all = honest.clone();
        for (at, removed, added) in splices {
            let mut one = honest.clone();
            for bytes in [&mut one, &mut all] {
                // The first bytes decide whether the file is read at all.
                let at = 4 + at.index(bytes.len() - 4);
                bytes.splice(at..bytes.len().min(at + removed), added.clone());
                match check(bytes, Expected::default()) {
                    Ok(_) => prop_assert_eq!(values(bytes), values(&honest)),
                    Err(finding) => {
                        let report = finding.to_string();
                        prop_assert_eq!(report.matches(char::is_control).count(), 1, "{:?}", report);
                    }
                }
            }
        }
    }
}
