//! Finds the characters that a reader would miss or be misled by. Joiners and variation selectors are judged by their
//! neighbours, since Persian, Indic scripts and emoji cannot be written without them.

use icu_properties::props::{
    BinaryProperty as _, CanonicalCombiningClass, DefaultIgnorableCodePoint, EastAsianWidth, Emoji,
    EmojiModifier, EnumeratedProperty as _, ExtendedPictographic, GeneralCategory, Ideographic, JoiningType,
    Script,
};

/// The most combining marks allowed on one letter. No script needs this many, and a taller stack is drawn over the
/// lines around it.
const MAX_MARKS: usize = 8;
const BLACK_FLAG: char = '\u{1f3f4}';
/// The tag sequences of the flags of England, Scotland and Wales. Any other tags after a black flag are invisible.
const FLAG_TAGS: [&str; 3] = [
    "\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Returns the hidden characters of `text` and their offsets. Every control character counts, including newlines and
/// tabs.
pub fn find(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut before = Before::default();
    let mut flag_end = 0;
    text.char_indices().filter(move |&(at, character)| {
        if character.is_ascii() {
            let is_control = character.is_ascii_control();
            let last = (!is_control).then_some(character);
            before = Before { last, base: last, marks: 0 };
            return is_control;
        }
        if at < flag_end {
            return false;
        }
        let after = &text[at + character.len_utf8()..];
        if character == BLACK_FLAG
            && let Some(tags) = FLAG_TAGS.iter().find(|tags| after.starts_with(**tags))
        {
            flag_end = at + character.len_utf8() + tags.len();
        }
        before.hides(character, after.chars().next())
    })
}

/// The visible characters since the last hidden one, as far as they affect the next character.
#[derive(Default)]
struct Before {
    last: Option<char>,
    /// The last character that is not a mark or a joiner.
    base: Option<char>,
    marks: usize,
}

impl Before {
    fn hides(&mut self, character: char, next: Option<char>) -> bool {
        use GeneralCategory as Category;
        let category = Category::for_char(character);
        let is_mark = matches!(category, Category::NonspacingMark | Category::EnclosingMark);
        let is_ordinary = match character {
            '\u{200c}' => self.joins_letters(next),
            '\u{200d}' => self.joins_letters(next) || self.joins_emoji(next),
            '\u{fe0e}' | '\u{fe0f}' => self
                .last
                .is_some_and(|last| Emoji::for_char(last) && (!last.is_ascii() || next == Some('\u{20e3}'))),
            '\u{fe00}'..='\u{fe02}' | '\u{e0100}'..='\u{e011f}' => {
                self.last.is_some_and(Ideographic::for_char)
            }
            '\u{180b}'..='\u{180f}' => self
                .last
                .is_some_and(|last| last.is_alphabetic() && Script::for_char(last) == Script::Mongolian),
            '\u{3000}' => self.last.is_some_and(is_wide) || next.is_some_and(is_wide),
            // These format characters are visible, such as the Arabic number sign.
            '\u{600}'..='\u{605}' | '\u{6dd}' | '\u{70f}' | '\u{8e2}' => true,
            // These symbols are drawn as a blank.
            '\u{2800}' | '\u{fffc}' | '\u{1d159}' => false,
            _ if DefaultIgnorableCodePoint::for_char(character) => false,
            _ if is_mark => self.base.is_some() && self.marks < MAX_MARKS,
            _ => !matches!(
                category,
                Category::Control
                    | Category::Format
                    | Category::SpaceSeparator
                    | Category::LineSeparator
                    | Category::ParagraphSeparator
                    | Category::PrivateUse
                    | Category::Unassigned
            ),
        };
        *self = if !is_ordinary {
            Self::default()
        } else if is_mark || category == Category::Format {
            Self { last: Some(character), base: self.base, marks: self.marks + 1 }
        } else {
            Self { last: Some(character), base: Some(character), marks: 0 }
        };
        !is_ordinary
    }

    fn joins_letters(&self, next: Option<char>) -> bool {
        let is_virama = |c| CanonicalCombiningClass::for_char(c) == CanonicalCombiningClass::Virama;
        let is_cursive = |c| {
            let kind = JoiningType::for_char(c);
            kind == JoiningType::DualJoining || kind == JoiningType::RightJoining
        };
        let (Some(base), Some(last)) = (self.base, self.last) else { return false };
        !base.is_ascii()
            && !matches!(last, '\u{200c}' | '\u{200d}')
            && (is_virama(last)
                || next.is_some_and(|next| is_virama(next) || is_cursive(base) && is_cursive(next)))
    }

    fn joins_emoji(&self, next: Option<char>) -> bool {
        self.last != Some('\u{200d}')
            && self
                .base
                .is_some_and(|base| ExtendedPictographic::for_char(base) || EmojiModifier::for_char(base))
            && next.is_some_and(ExtendedPictographic::for_char)
    }
}

fn is_wide(character: char) -> bool {
    let width = EastAsianWidth::for_char(character);
    character != '\u{3000}' && (width == EastAsianWidth::Wide || width == EastAsianWidth::Fullwidth)
}
