//! Web Push: a message that only the browser can decrypt (RFC 8291), from a sender that its push service can
//! recognise (RFC 8292).

use std::sync::Arc;
use std::time::Duration;

use askd_core::model::Channel;
use askd_core::present::Notification;
use askd_core::public_url::PublicUrl;
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{StatusCode, Url};
use serde_json::json;
use time::OffsetDateTime;
use web_push_native::p256::PublicKey;
use web_push_native::p256::ecdsa::signature::Signer as _;
use web_push_native::p256::ecdsa::{Signature, SigningKey};
use web_push_native::{Auth, WebPushBuilder};

use super::people::Transport;
use super::{Failure, Sender};
use crate::auth::random_bytes;
use crate::store::{Store, Subscription};

/// How long a push service keeps a message for a device that is offline, and how long askd's token lasts.
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
/// A push service need not take more than 4 kB, so a message describes only this many asks.
const MAX_LINES: usize = 2;

pub(crate) struct Push {
    store: Arc<Store>,
    sender: Arc<Sender>,
    key: SigningKey,
    public_url: PublicUrl,
}

pub(crate) fn is_public_key(bytes: &[u8]) -> bool {
    PublicKey::from_sec1_bytes(bytes).is_ok()
}

impl Push {
    /// Loads the installation's key, and makes it if there is none.
    pub(crate) async fn open(
        store: Arc<Store>,
        sender: Arc<Sender>,
        public_url: PublicUrl,
    ) -> anyhow::Result<Self> {
        let new = SigningKey::from_slice(&random_bytes())?;
        let key = SigningKey::from_slice(&store.push_key(&new.to_bytes()).await?)?;
        Ok(Self { store, sender, key, public_url })
    }

    /// The key with which browsers subscribe, in base64url.
    pub(crate) fn public_key(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.key.verifying_key().to_encoded_point(false))
    }

    fn authorization(&self, endpoint: &Url) -> String {
        let claims = json!({
            "aud": endpoint.origin().ascii_serialization(),
            "exp": (OffsetDateTime::now_utc() + LIFETIME).unix_timestamp(),
            // Push services want a `mailto:` or an `https:` address for the sender.
            "sub": self.public_url.as_str().replacen("http:", "https:", 1),
        });
        let signed = [json!({"typ": "JWT", "alg": "ES256"}), claims]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let signature: Signature = self.key.sign(signed.as_bytes());
        format!("vapid t={signed}.{}, k={}", URL_SAFE_NO_PAD.encode(signature.to_bytes()), self.public_key())
    }

    fn request(&self, to: &Subscription, payload: Vec<u8>) -> Option<axum::http::Request<Vec<u8>>> {
        let secret = Auth::from_exact_iter(to.secret.iter().copied())?;
        let builder =
            WebPushBuilder::new(Default::default(), PublicKey::from_sec1_bytes(&to.public_key).ok()?, secret);
        let mut request = builder.with_valid_duration(LIFETIME).build(payload).ok()?;
        let authorization = self.authorization(&Url::parse(&to.address).ok()?);
        request.headers_mut().insert(AUTHORIZATION, authorization.try_into().ok()?);
        request.headers_mut().insert("urgency", HeaderValue::from_static("high"));
        Some(request)
    }
}

/// The message as the inbox's service worker reads it.
fn payload(Notification { title, items, others, url }: &Notification) -> Vec<u8> {
    let body = match &items[..] {
        [only] if *others == 0 => only.title.clone().unwrap_or_default(),
        _ => Vec::from_iter(items.iter().take(MAX_LINES).map(|item| item.heading.as_str())).join("\n"),
    };
    json!({"title": title, "body": body, "url": url}).to_string().into_bytes()
}

impl Transport for Push {
    const CHANNEL: Channel = Channel::Push;

    async fn send(&self, to: &Subscription, notification: &Notification) -> Result<(), Failure> {
        let request = self
            .request(to, payload(notification))
            .ok_or_else(|| Failure::new("the device's keys are not valid"))?;
        let (parts, body) = request.into_parts();
        match self.sender.post(&to.address, parts.headers, body).await? {
            (status, _) if status.is_success() => Ok(()),
            (StatusCode::NOT_FOUND | StatusCode::GONE, _) => {
                Ok(self.store.remove_device(None, to.id).await?)
            }
            (status, retry_after) => Err(Failure::answered(status, retry_after)),
        }
    }
}
