//! Bounds on what a caller may send.

/// The limits that are settings.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    pub nesting: usize,
    pub title_chars: usize,
    pub binding_entries: usize,
    /// Of each key and of each value.
    pub binding_bytes: usize,
    pub ttl_seconds: u32,
    pub wait_seconds: u32,
}

pub const ACTION_NAME_CHARS: usize = 1_000;
/// Of a reason or a note.
pub const NOTE_CHARS: usize = 10_000;
/// Of a principal's name or an `on_behalf_of`.
pub const NAME_CHARS: usize = 200;
/// Of an agent's unconsumed approvals from grants.
pub const MAX_GRANTED: i32 = 5_000;
/// Of the bulk changes under way in a workspace. Only a revoke by filter is refused for it.
pub const MAX_BULK: usize = 256;
/// Of the void votes that an ask keeps. One more drops the oldest.
pub const MAX_VOID_VOTES: usize = 32;
pub const DAY_SECONDS: u32 = 24 * 60 * 60;
