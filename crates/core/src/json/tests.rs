use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::{Json, JsonText, parse, parse_bytes, round_trip, to_string};

fn canonical(text: &str) -> String {
    parse(text, 64).unwrap().canonical()
}

fn any_document() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        any_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((any_text(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

fn any_text() -> impl Strategy<Value = String> {
    prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(8785), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_double_has_the_canonical_form_of_rfc_8785(bits: u64, small: i32, scale in -30..30) {
        for double in [f64::from_bits(bits), f64::from(small) * 10f64.powi(scale)] {
            if double.is_finite() {
                let expected = serde_json_canonicalizer::to_string(&double).unwrap();
                prop_assert_eq!(canonical(&serde_json::to_string(&double).unwrap()), expected);
            }
        }
    }

    #[test]
    fn a_document_of_doubles_has_the_canonical_form_of_rfc_8785(document in any_document()) {
        let expected = serde_json_canonicalizer::to_string(&document).unwrap();
        prop_assert_eq!(canonical(&serde_json::to_string_pretty(&document).unwrap()), expected);
    }

    #[test]
    fn spellings_of_one_number_agree_and_its_neighbour_differs(digits in 1..u128::MAX, exponent in -40..40) {
        let length = digits.to_string().len() as i32;
        let plain = canonical(&format!("{digits}e{exponent}"));
        prop_assert_eq!(&canonical(&format!("{digits}000.00E{:+}", exponent - 3)), &plain);
        prop_assert_eq!(&canonical(&format!("0.00{digits}e{}", exponent + length + 2)), &plain);
        prop_assert_ne!(&canonical(&format!("{}e{exponent}", digits + 1)), &plain);
    }

    #[test]
    fn a_damaged_document_is_refused_or_read_as_json(
        document in any_document(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..3),
    ) {
        let mut bytes = serde_json::to_vec(&document).unwrap();
        for (place, byte) in damage {
            let at = place.index(bytes.len());
            bytes[at] = byte;
        }
        round_trip::check(&bytes);
    }
}

#[test]
fn a_refusal_names_its_cause_and_place() {
    for (input, cause, pointer) in [
        (&br#"{"a":[{"q":1,"\u0071":2}]}"#[..], "duplicate key \"q\"", "/a/0/q"),
        (br#"{"a/b":"\ud800"}"#, "lone surrogate \\ud800", "/a~1b"),
        (br#"["\udc00\ud800"]"#, "lone surrogate \\udc00", "/0"),
        (br#"["\ud800\u0041"]"#, "lone surrogate \\ud800", "/0"),
        (b"[[[[[]]]]]", "limit of 4", "/0/0/0/0"),
        (b"[1e1234567890]", "9 digits", "/0"),
        (b"{\n \"a\": 01}", "leading zero at line 2", "/a"),
        (b"{\"a\":1,}", "a key in double quotes", ""),
        (b"\"caf\xe9\"", "not UTF-8", ""),
        (b"\xff\xfe{\0}\0", "UTF-16", ""),
        (b"{} {}", "the end of the document", ""),
    ] {
        let error = parse_bytes(input, 4).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(error.pointer, pointer, "{error}");
    }
}

#[test]
fn the_stored_form_keeps_order_and_spelling_and_escapes_line_separators() {
    let sent = "{ \"z\": 1.50E+3, \"$serde_json::private::RawValue\": \"\u{2028}\u{9b}é\", \"a\": -0 }";
    let stored = r#"{"z":1.50E+3,"$serde_json::private::RawValue":"\u2028\u009bé","a":-0}"#;
    assert_eq!(to_string(&parse(sent, 4).unwrap().to_text()), stored);
    let private = r#"{"$serde_json::private::RawValue":"1"}"#;
    assert_eq!(to_string(&[JsonText::new(private.into()).unwrap()]), format!("[{private}]"));
    assert_eq!(to_string(&"a\u{2029}\u{85}é"), r#""a\u2029\u0085é""#);
}

#[test]
fn exact_json_is_a_value_to_any_serde_json_writer_and_reads_back_unchanged() {
    let sent = r#"{"$serde_json::private::RawValue":"\u001f","z":[1.50E+3,1e999,9007199254740993]}"#;
    let text: super::JsonText = sent.parse().unwrap();
    let written = serde_json::to_string(&[&text]).unwrap();
    assert_eq!(super::parse(&written, 3).unwrap().to_text().as_str(), format!("[{sent}]"));
    assert_eq!(super::from_bytes::<[super::JsonText; 1]>(format!("[{sent}]").as_bytes()).unwrap(), [text]);
}

#[test]
fn a_parsed_tree_has_no_spare_capacity() {
    let text = format!(r#"[[1], {{"a": 1}}, [{}1], 1, 2]"#, "1,".repeat(100_000));
    let Ok(Json::Array(items)) = parse(&text, 8) else { panic!() };
    let capacities = items.iter().filter_map(|item| match item {
        Json::Array(items) => Some(items.capacity()),
        Json::Object(members) => Some(members.capacity()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(capacities), [1, 1, 100_001]);
}

#[test]
fn an_abridged_value_is_valid_wherever_it_is_cut_and_keeps_the_outermost_members() {
    for padding in 0..7 {
        let (padding, many) = ("0,".repeat(padding), r#"{"k":[1,2]},"#.repeat(30_000));
        let text: JsonText =
            format!(r#"{{"a":[{padding}{many}1],"b":{{"c":[1]}},"d":"e"}}"#).parse().unwrap();
        let abridged = text.abridged();
        assert!(abridged.parse().is_ok() && abridged.as_str().len() < 200_000);
        assert!(abridged.as_str().ends_with(r#"}],"b":{},"d":"e"}"#));
        assert_eq!(abridged.as_str()[..100_000], text.as_str()[..100_000]);
    }
}
