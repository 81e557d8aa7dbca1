//! A webhook: where a workspace's events are sent, and how far that has got.

use uuid::Uuid;

use super::time::Timestamp;

/// The name under which webhooks keep their cursors.
pub const SINK: &str = "webhook";
pub const MAX_PER_WORKSPACE: usize = 20;
/// How long after a rotation the secrets that it replaced still sign.
pub const OLD_SECRETS_SECONDS: u32 = 24 * 60 * 60;
/// Each adds a signature to every delivery.
pub const MAX_OLD_SECRETS: usize = 10;

/// What it takes to send. It has no `Debug`: the URL can be as secret as the key.
pub struct Endpoint {
    pub url: String,
    /// `None` for all.
    pub types: Option<Vec<String>>,
    pub secret: [u8; 32],
    /// Those that rotations have replaced, and that still sign.
    pub old_secrets: Vec<Vec<u8>>,
}

pub struct Webhook {
    pub id: Uuid,
    /// The `seq` of its `webhook.created` event.
    pub seq: i64,
    pub url: String,
    pub types: Option<Vec<String>>,
    pub created_by: String,
    pub created_at: Timestamp,
    /// Every event up to here has been delivered, or was not wanted.
    pub position: i64,
    pub backlog: i64,
    /// In a row.
    pub failures: u32,
    pub last_error: Option<String>,
    pub last_error_at: Option<Timestamp>,
    pub next_attempt_at: Option<Timestamp>,
    pub disabled_at: Option<Timestamp>,
    /// `None` unless some still sign.
    pub old_secrets_expire_at: Option<Timestamp>,
}

#[derive(Debug)]
pub enum WebhookRefusal {
    NotFound,
    TooMany,
    TooManyOldSecrets,
    /// The log ends at this `seq`, before the place that was named.
    LogEnds(i64),
}
