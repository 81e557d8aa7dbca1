use proptest::prelude::*;

use super::*;

#[test]
fn hidden_and_direction_changing_characters_are_spelt_out() {
    let hidden = "\0\u{7}\u{8}\r\u{1b}\u{7f}\u{85}\u{9b}\u{a0}\u{ad}\u{34f}\u{61c}\u{115f}\u{180e}\u{2003}\u{200b}\
        \u{200c}\u{200d}\u{200e}\u{200f}\u{2028}\u{2029}\u{202a}\u{202e}\u{2060}\u{2066}\u{2069}\u{2800}\u{3000}\
        \u{3164}\u{e000}\u{fe00}\u{fe0f}\u{feff}\u{ffa0}\u{fff9}\u{ffff}\u{e0041}\u{e0100}";
    for character in hidden.chars() {
        let text = format!("a{character}b");
        assert_eq!(
            Vec::from_iter(spans(&text)),
            [Span::Plain("a"), Span::Hidden(character), Span::Plain("b")]
        );
    }
}

#[test]
fn ordinary_writing_and_emoji_are_left_alone() {
    for text in [
        "مَرْحَبًا بالعالم ١٢٣",
        "می\u{200c}خواهم کتاب\u{200c}ها",
        "שָׁלוֹם עוֹלָם",
        "क्\u{200d}ष क्\u{200c}ष नमस्ते",
        "ශ්\u{200d}රී ന്\u{200d} র\u{200d}্যা",
        "日本語\u{3000}中文、한국어 葛\u{e0100}",
        "สวัสดี Tiếng Việt e\u{301}",
        "👨\u{200d}👩\u{200d}👧 👩🏽\u{200d}💻 ❤\u{fe0f} 🏳\u{fe0f}\u{200d}🌈 1\u{fe0f}\u{20e3} 🇯🇵",
        "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    ] {
        assert_eq!(Vec::from_iter(line_spans(text)), [Span::Plain(text)]);
    }
}

#[test]
fn joiners_selectors_and_tags_cannot_ride_along_with_ordinary_text() {
    for (text, shown) in [
        ("❤\u{fe0f}\u{fe0f}", "❤\u{fe0f}<U+FE0F>"),
        ("😀\u{e0101}", "😀<U+E0101>"),
        ("1\u{fe0f}0", "1<U+FE0F>0"),
        ("🏴\u{e0072}\u{e006d}\u{e007f}", "🏴<U+E0072><U+E006D><U+E007F>"),
        ("😀\u{200d}a", "😀<U+200D>a"),
        ("ی\u{200c}\u{200c}خ", "ی<U+200C><U+200C>خ"),
        ("д\u{200d}а", "д<U+200D>а"),
        ("\u{338}=", "<U+0338>="),
    ] {
        assert_eq!(visible(text), shown);
    }
    assert!(visible(&format!("a{}", "\u{301}".repeat(50))).ends_with(&"<U+0301>".repeat(42)));
}

#[test]
fn newlines_and_tabs_are_plain_only_in_a_block() {
    assert_eq!(Vec::from_iter(spans("a\n\tb")), [Span::Plain("a\n\tb")]);
    assert_eq!(visible("a\n\tb"), "a<U+000A><U+0009>b");
}

#[test]
fn text_that_spells_an_escape_differs_from_the_escape() {
    assert_eq!(visible("\u{202e}"), "<U+202E>");
    assert_eq!(visible("<U+202E>"), "<U+003C>U+202E>");
    assert_eq!(pretty(&Json::string("\u{202e} \\u202e \u{e0041}")), r#""\u202e \\u202e \udb40\udc41""#);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn spans_lose_nothing_and_leave_no_control_plain(characters in prop::collection::vec(any::<char>(), 0..40)) {
        let text = String::from_iter(characters);
        let joined: String = line_spans(&text).map(|span| match span {
            Span::Plain(plain) => plain.to_owned(),
            Span::Hidden(character) => character.to_string(),
        }).collect();
        prop_assert_eq!(&joined, &text);
        let written = pretty(&Json::string(text.as_str()));
        prop_assert_eq!(json(&written), Json::string(text.as_str()));
        let misleads = |c: char| c.is_control() || ('\u{2028}'..='\u{202e}').contains(&c);
        prop_assert!(!visible(&text).contains(misleads) && !written.contains(misleads));
    }
}
