//! Bounds on what a caller may send.

/// The limits that are settings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) body_bytes: usize,
    pub(crate) nesting: usize,
    pub(crate) title_chars: usize,
    pub(crate) binding_entries: usize,
    /// Of each key and of each value.
    pub(crate) binding_bytes: usize,
    pub(crate) ttl_seconds: u32,
    pub(crate) wait_seconds: u32,
}

/// The highest that the nesting setting goes. Parsing, writing and dropping JSON recurse this deep.
pub(crate) const NESTING_CEILING: usize = 256;
pub(crate) const ACTION_NAME_CHARS: usize = 1_000;
/// Of a reason or a note.
pub(crate) const NOTE_CHARS: usize = 10_000;
/// Of a principal's name or an `on_behalf_of`.
pub(crate) const NAME_CHARS: usize = 200;
/// Of an agent's unconsumed approvals from grants.
pub(crate) const MAX_GRANTED: i32 = 5_000;
/// Of the bulk changes under way in a workspace. Only a revoke by filter is refused for it.
pub(crate) const MAX_BULK: usize = 256;
/// Of the void votes that an ask keeps. One more drops the oldest.
pub(crate) const MAX_VOID_VOTES: usize = 32;
pub(crate) const DAY_SECONDS: u32 = 24 * 60 * 60;
