//! A webhook: where a workspace's events are sent, and how far that has got.

use uuid::Uuid;

use super::time::Timestamp;

/// The name under which webhooks keep their cursors.
pub(crate) const SINK: &str = "webhook";
pub(crate) const MAX_PER_WORKSPACE: usize = 20;
/// How long after a rotation the secrets that it replaced still sign.
pub(crate) const OLD_SECRETS_SECONDS: u32 = 24 * 60 * 60;
/// Each adds a signature to every delivery.
pub(crate) const MAX_OLD_SECRETS: usize = 10;

/// What it takes to send. It has no `Debug`: the URL can be as secret as the key.
pub(crate) struct Endpoint {
    pub(crate) url: String,
    /// `None` for all.
    pub(crate) types: Option<Vec<String>>,
    pub(crate) secret: [u8; 32],
    /// Those that rotations have replaced, and that still sign.
    pub(crate) old_secrets: Vec<Vec<u8>>,
}

pub(crate) struct Webhook {
    pub(crate) id: Uuid,
    /// The `seq` of its `webhook.created` event.
    pub(crate) seq: i64,
    pub(crate) url: String,
    pub(crate) types: Option<Vec<String>>,
    pub(crate) created_by: String,
    pub(crate) created_at: Timestamp,
    /// Every event up to here has been delivered, or was not wanted.
    pub(crate) position: i64,
    pub(crate) backlog: i64,
    /// In a row.
    pub(crate) failures: u32,
    pub(crate) last_error: Option<String>,
    pub(crate) last_error_at: Option<Timestamp>,
    pub(crate) next_attempt_at: Option<Timestamp>,
    pub(crate) disabled_at: Option<Timestamp>,
    /// `None` unless some still sign.
    pub(crate) old_secrets_expire_at: Option<Timestamp>,
}
