//! Checks that names cannot be confused, because people rely on a name to learn who asked and who approved.

use icu_properties::props::{BinaryProperty as _, DefaultIgnorableCodePoint};

use super::hidden;

/// The name in an end user's votes, answers and events. Their id is only in the ask's binding, where it can be erased.
pub const END_USER: &str = "end user";

/// Why a workspace cannot have a new name.
#[derive(Debug, PartialEq, Eq)]
pub enum NameError {
    /// Part of the name is invisible.
    Hidden,
    /// It could be mistaken for this existing name.
    LooksLike(String),
}

/// Whether two names differ only in letter case. A provider, an admin and an agent may each write one person's address
/// in a different case.
pub fn is_one_person(name: &str, other: &str) -> bool {
    name.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

/// Checks a name against the `known` names of a workspace. A name that is already known always passes.
pub fn check_new(name: &str, known: &[&str]) -> Result<(), NameError> {
    if known.contains(&name) {
        return Ok(());
    }
    if hidden::find(name).next().is_some() || name.contains("  ") {
        return Err(NameError::Hidden);
    }
    if is_one_person(name, END_USER) {
        return Err(NameError::LooksLike(END_USER.to_owned()));
    }
    // Unicode also counts `l` and `1`, or `rn` and `m`, as confusable. Between ASCII names those are real differences.
    let [upper, lower] = skeletons(name);
    let is_confusable = |other: &str| {
        let [other_upper, other_lower] = skeletons(other);
        !(name.is_ascii() && other.is_ascii()) && (upper == other_upper || lower == other_lower)
    };
    match known.iter().find(|other| !is_one_person(name, other) && is_confusable(other)) {
        Some(other) => Err(NameError::LooksLike((*other).to_owned())),
        None => Ok(()),
    }
}

/// Returns the name's skeletons (UTS 39) in upper and lower case, since a capital can be confusable where its small
/// letter is not.
fn skeletons(name: &str) -> [String; 2] {
    let drawn: String = name.chars().filter(|c| !DefaultIgnorableCodePoint::for_char(*c)).collect();
    [drawn.to_uppercase(), drawn.to_lowercase()].map(|text| unicode_security::skeleton(&text).collect())
}
