//! The properties that the parser and the writers must have on any input. The property tests and the fuzzer both check
//! them.

use super::{JsonText, from_bytes, parse, parse_bytes, to_string};

/// Panics if `input` reveals a bug in the parser or a writer.
pub fn check(input: &[u8]) {
    const NESTING: usize = 64;
    let unmarked = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
    let json = match parse_bytes(input, NESTING) {
        Ok(json) => json,
        Err(error) => {
            let is_too_deep = error.to_string().contains("nesting");
            assert!(
                is_too_deep || from_bytes::<JsonText>(input).is_err(),
                "read what does not parse: {error}"
            );
            let stricter =
                ["duplicate key", "nesting", "exponent"].iter().any(|c| error.to_string().contains(c));
            let valid = serde_json::from_slice::<serde_json::Value>(unmarked).is_ok();
            assert!(stricter || !valid, "refused valid JSON: {error}");
            return;
        }
    };
    let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(unmarked).is_ok();
    assert!(is_json || json.canonical().contains("$serde_json::private"), "accepted invalid JSON");
    assert_eq!(json.to_text().parse().expect("the stored form parses"), json);
    let text = json.to_text();
    assert_eq!([to_string(&text), to_string(&json)], [text.as_str(); 2]);
    assert_eq!(from_bytes::<JsonText>(input).expect("what parses can be read"), text);

    let canonical = json.canonical();
    match parse(&canonical, NESTING) {
        Ok(again) => assert_eq!(again.canonical(), canonical),
        // Moving the decimal point can push an exponent over its limit.
        Err(error) => assert!(error.to_string().contains("exponent"), "{error}"),
    }
}
