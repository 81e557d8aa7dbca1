//! A webhook: where a workspace's events are sent, and how far delivery has got.

use uuid::Uuid;

use super::time::Timestamp;

/// The name under which webhooks keep their cursors.
pub const SINK: &str = "webhook";
pub const MAX_PER_WORKSPACE: usize = 20;
/// How long the old secrets keep signing after a rotation.
pub const OLD_SECRETS_SECONDS: u32 = 24 * 60 * 60;
/// The most old secrets that a webhook keeps. Each adds a signature to every delivery.
pub const MAX_OLD_SECRETS: usize = 10;

/// What is needed to send to a webhook. It has no `Debug`, because the URL can be as sensitive as the secret.
pub struct Endpoint {
    pub url: String,
    /// The event types to send, or `None` for all of them.
    pub types: Option<Vec<String>>,
    pub secret: [u8; 32],
    /// The secrets that rotations have replaced, and that still sign.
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
    /// Every event up to this `seq` has been delivered, or was not wanted.
    pub position: i64,
    pub backlog: i64,
    /// The number of consecutive failed deliveries.
    pub failures: u32,
    pub last_error: Option<String>,
    pub last_error_at: Option<Timestamp>,
    pub next_attempt_at: Option<Timestamp>,
    pub disabled_at: Option<Timestamp>,
    /// When the old secrets stop signing, or `None` if there are none.
    pub old_secrets_expire_at: Option<Timestamp>,
}

#[derive(Debug)]
pub enum WebhookRefusal {
    NotFound,
    TooMany,
    IdConflict,
    TooManyOldSecrets,
    /// The requested position is past the end of the log, which is at this `seq`.
    LogEnds(i64),
}
