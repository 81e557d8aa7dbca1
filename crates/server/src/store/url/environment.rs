//! sqlx takes some settings from the environment alone. This changes the environment for as long as sqlx reads it.

use std::ffi::{OsStr, OsString};

/// Puts the variables back when it is dropped.
pub(super) struct Override(Vec<(&'static str, Option<OsString>)>);

impl Override {
    /// Sets the variables, and unsets those whose value is `None`. Use it only at the start of a command: see [`set`].
    pub(super) fn new<'a>(changes: impl IntoIterator<Item = (&'static str, Option<&'a OsStr>)>) -> Self {
        Self(changes.into_iter().map(|(name, value)| (name, set(name, value))).collect())
    }
}

impl Drop for Override {
    fn drop(&mut self) {
        for (name, value) in self.0.iter().rev() {
            set(name, value.as_deref());
        }
    }
}

/// Sets or unsets a variable, and returns its previous value.
#[expect(unsafe_code, reason = "sqlx has no other way to be told which authorities not to trust")]
fn set(name: &str, value: Option<&OsStr>) -> Option<OsString> {
    let before = std::env::var_os(name);
    if before.as_deref() != value {
        // SAFETY: Rust's own reads of the environment take a lock, so the danger is C code on another thread, which in
        // askd is the name resolver. The URL is read before the first connection and before any background task.
        unsafe {
            match value {
                Some(value) => std::env::set_var(name, value),
                None => std::env::remove_var(name),
            }
        }
    }
    before
}
