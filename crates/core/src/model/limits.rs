//! The limits on what a caller may send.

/// The limits that can be configured.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    pub nesting: usize,
    pub title_chars: usize,
    pub binding_entries: usize,
    /// The most bytes in each key and each value of a binding.
    pub binding_bytes: usize,
    pub ttl_seconds: u32,
    pub wait_seconds: u32,
}

pub const ACTION_NAME_CHARS: usize = 1_000;
/// The most characters in a reason or a note.
pub const NOTE_CHARS: usize = 10_000;
/// The most characters in a principal's name or an `on_behalf_of`.
pub const NAME_CHARS: usize = 200;
/// The most unconsumed approvals from grants that one agent can have.
pub const MAX_GRANTED: i32 = 5_000;
/// The most bulk changes in progress in one workspace. Only a revoke by filter is refused at this limit.
pub const MAX_BULK: usize = 256;
/// The most void votes that an ask keeps. Adding one more drops the oldest.
pub const MAX_VOID_VOTES: usize = 32;
pub const DAY_SECONDS: u32 = 24 * 60 * 60;
