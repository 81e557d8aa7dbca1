//! Exact JSON that is kept as text.

use std::sync::Arc;

use serde::Serialize;

use super::parse::walk;
use super::{Json, NESTING_CEILING, SyntaxError, Token, Walk, parse, write};

/// A tree of this many tokens takes a few megabytes.
const ABRIDGED_TOKENS: usize = 100_000;

/// Valid JSON on one line, with the key order and number spellings that were sent. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonText(pub(super) Arc<String>);

impl JsonText {
    /// Wraps text that [`Json::to_text`] produced earlier. Returns `None` if it is not valid JSON on one line.
    pub fn new(text: String) -> Option<Self> {
        let is_valid =
            walk(&text, MAX_NESTING, &mut |_| {}).is_ok() && !text.contains('\n') && !text.contains('\r');
        is_valid.then(|| Self(text.into()))
    }

    /// Serialises any value that `serde` can write.
    pub fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::to_string(value)?.parse().map_err(serde::ser::Error::custom)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn parse(&self) -> Result<Json<'_>, SyntaxError> {
        parse(self.as_str(), MAX_NESTING)
    }

    /// Parses the text for display to a person. Text that cannot be parsed is shown as a string, so nothing is hidden.
    pub fn to_json(&self) -> Json<'_> {
        self.parse().unwrap_or_else(|_| self.unreadable())
    }

    /// The start of the value, for a caller that shows only a little of it. After [`ABRIDGED_TOKENS`], only the outermost
    /// value's own entries are kept, and the arrays and objects among them are empty.
    pub fn abridged(&self) -> Self {
        if self.0.len() <= ABRIDGED_TOKENS {
            return self.clone();
        }
        let (mut out, mut kept, mut depth, mut kept_depth) = (String::new(), 0, 0_usize, 0);
        self.walk(&mut |token| {
            let is_kept = match token {
                Token::Close(_) => depth == kept_depth,
                _ => kept < ABRIDGED_TOKENS || depth <= 1 || out.ends_with(':'),
            };
            match token {
                Token::Open(_) => depth += 1,
                Token::Close(_) => depth = depth.saturating_sub(1),
                Token::Key(_) | Token::Scalar(_) => {}
            }
            if is_kept {
                write::token(&mut out, token);
                (kept, kept_depth) = (kept + 1, depth);
            }
        });
        Self(out.into())
    }

    fn unreadable(&self) -> Json<'_> {
        Json::object([("unreadable", Json::string(self.as_str()))])
    }
}

/// If the text cannot be parsed, all of it follows as a string, so nothing is hidden.
impl Walk for JsonText {
    fn walk(&self, visit: &mut impl FnMut(Token<'_>)) {
        if walk(self.as_str(), MAX_NESTING, visit).is_err() {
            self.unreadable().walk(visit);
        }
    }
}

/// The nesting limit for stored JSON. It is above the ceiling, because a reply nests an agent's arguments a few levels
/// deeper than its request did.
pub(super) const MAX_NESTING: usize = NESTING_CEILING + 4;

/// The default is the empty object, `{}`.
impl Default for JsonText {
    fn default() -> Self {
        Json::object([]).to_text()
    }
}

impl std::str::FromStr for JsonText {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let mut out = String::with_capacity(text.len());
        walk(text, MAX_NESTING, &mut |token| write::token(&mut out, token))?;
        Ok(Self(out.into()))
    }
}
