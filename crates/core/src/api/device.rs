//! The devices that get Web Push messages, as JSON.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::request_body::request_bodies;
use super::webhook::read_url;
use crate::model::fields::{Field, Read};
use crate::model::{Timestamp, key, subscription};

request_bodies! {
    limits;

    /// The `endpoint` and the `keys` of a browser's `PushSubscription`.
    pub struct NewDevice {
        /// Its host must have a public address, or one in `ASKD_WEBHOOK_ALLOW`.
        #[schema(value_type = String, pattern = "^[Hh][Tt][Tt][Pp][Ss]?://", max_length = 2000)]
        endpoint: Url = required(read_url),
        keys: DeviceKeys = required(|keys| DeviceKeys::read(keys, limits)),
        /// What people call the device, such as `Firefox on Android`.
        #[schema(min_length = 1, max_length = 200)]
        label: Option<String> = optional(key::read_visible),
    }

    pub struct DeviceKeys {
        /// The browser's P-256 public key, uncompressed, in base64url.
        #[schema(pattern = "^[A-Za-z0-9_-]{87}=?$")]
        p256dh: String = required(|key| read_base64(key, 65)),
        /// Its 16-byte secret, in base64url.
        #[schema(pattern = "^[A-Za-z0-9_-]{22}(==)?$")]
        auth: String = required(|secret| read_base64(secret, 16)),
    }
}

impl DeviceKeys {
    /// The public key and the secret.
    pub fn decode(&self) -> [Vec<u8>; 2] {
        [&self.p256dh, &self.auth].map(|text| decode(text))
    }
}

fn decode(text: &str) -> Vec<u8> {
    URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).unwrap_or_default()
}

fn read_base64(field: Field<'_>, bytes: usize) -> Read<String> {
    match field.as_str()? {
        text if decode(text).len() == bytes => Ok(text.to_owned()),
        _ => Err(field.invalid(format!("must be {bytes} bytes in base64url"))),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Device {
    pub id: Uuid,
    /// The person.
    #[schema(example = "ana")]
    pub name: String,
    #[schema(required, example = "Firefox on Android")]
    pub label: Option<String>,
    /// The host of its push service.
    #[schema(example = "updates.push.services.mozilla.com")]
    pub service: String,
    pub created_at: Timestamp,
    /// Why its messages are failing. Null if they are not.
    #[schema(required)]
    pub error: Option<String>,
}

impl From<subscription::Device> for Device {
    fn from(device: subscription::Device) -> Self {
        let subscription::Device { id, principal, label, service, created_at, error } = device;
        Self { id, name: principal, label, service, created_at, error }
    }
}
