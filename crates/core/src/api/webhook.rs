//! Webhooks as JSON.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::request_body::request_bodies;
use crate::model::fields::{Field, Invalid, Read};
use crate::model::{EventType, Timestamp, webhook};

const URL_CHARS: usize = 2_000;
const MAX_TYPES: usize = 64;
const MAX_SEQ: i64 = (1 << 53) - 1;

request_bodies! {
    _limits;

    pub struct NewWebhook {
        /// With no user, password or fragment. Its host must have a public address, or one in `ASKD_WEBHOOK_ALLOW`.
        #[schema(value_type = String, pattern = "^[Hh][Tt][Tt][Pp][Ss]?://", max_length = 2000)]
        url: Url = required(read_url),
        /// All by default, those of later versions too.
        #[schema(min_items = 1, max_items = 64)]
        types: Option<Vec<EventType>> = optional(|types| types.list(1..=MAX_TYPES, Field::variant)),
        /// An id of your own. Repeating the request with it adds no second webhook.
        id: Option<Uuid> = optional(Field::uuid),
    }

    pub struct WebhookReplay {
        /// The last `seq` not to send. 0 is the whole log, and the webhook's `position` only ends its backoff.
        #[schema(minimum = 0, maximum = 9007199254740991_i64)]
        after: i64 = required(read_seq),
    }
}

/// No error here repeats the text, which may hold a token.
pub(super) fn read_url(field: Field<'_>) -> Read<Url> {
    let pointer = field.pointer.clone();
    let text = field.text(1..=URL_CHARS)?;
    let invalid = |reason: &str| Invalid::at(&pointer, reason);
    if !text
        .split_once("://")
        .is_some_and(|(scheme, _)| matches!(&*scheme.to_ascii_lowercase(), "http" | "https"))
    {
        return Err(invalid("must begin with https:// or http://"));
    }
    let url = Url::parse(&text).map_err(|error| invalid(&format!("is not a URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
        return Err(invalid("must have no user, password or fragment; a token can go in its path or query"));
    }
    Ok(url)
}

fn read_seq(field: Field<'_>) -> Read<i64> {
    let seq = field.value.as_integer().filter(|seq| (0..=MAX_SEQ).contains(seq));
    seq.ok_or_else(|| field.invalid("must be an event's `seq`, or 0"))
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub id: Uuid,
    pub url: String,
    /// Null for all.
    #[schema(required, value_type = Option<Vec<EventType>>)]
    pub types: Option<Vec<String>>,
    pub created_by: String,
    pub created_at: Timestamp,
    /// A `seq`. Every event up to it has been delivered, or was not wanted. It can be a second behind.
    pub position: i64,
    /// The events after `position`, of any type.
    pub backlog: i64,
    /// Failed attempts in a row. 0 while deliveries work.
    pub failures: u32,
    /// It stays after deliveries work again.
    #[schema(required)]
    pub last_error: Option<String>,
    #[schema(required)]
    pub last_error_at: Option<Timestamp>,
    /// Null unless it is failing and will be tried again.
    #[schema(required)]
    pub next_attempt_at: Option<Timestamp>,
    /// When its endpoint answered 410. Nothing is sent until a replay. Null unless it is disabled.
    #[schema(required)]
    pub disabled_at: Option<Timestamp>,
    /// Until when the secrets that a rotation replaced also sign. Null if none does.
    #[schema(required)]
    pub old_secrets_expire_at: Option<Timestamp>,
}

impl From<webhook::Webhook> for Webhook {
    fn from(webhook: webhook::Webhook) -> Self {
        Self {
            id: webhook.id,
            url: webhook.url,
            types: webhook.types,
            created_by: webhook.created_by,
            created_at: webhook.created_at,
            position: webhook.position,
            backlog: webhook.backlog,
            failures: webhook.failures,
            last_error: webhook.last_error,
            last_error_at: webhook.last_error_at,
            next_attempt_at: webhook.next_attempt_at,
            disabled_at: webhook.disabled_at,
            old_secrets_expire_at: webhook.old_secrets_expire_at,
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WebhookCreated {
    #[serde(flatten)]
    pub webhook: Webhook,
    /// `whsec_` and the signing key in base64. Shown only when it is made, and left out of the reply to a repeated
    /// request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub secret: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WebhookChanged {
    pub webhook: Webhook,
}
