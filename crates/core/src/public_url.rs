//! Where people reach this askd. It is a setting, never a request's `Host`, which the caller chooses.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::OnceLock;

use url::Url;
use uuid::Uuid;

use crate::model::ask::AskId;
use crate::model::key::Secret;

/// Asks are written out in many places that know nothing else of the server, errors and stream frames among them.
static OF_THIS_PROCESS: OnceLock<PublicUrl> = OnceLock::new();

/// An origin, spelt as browsers send it.
#[derive(Clone, Debug)]
pub struct PublicUrl(String);

impl PublicUrl {
    /// `None` unless the text is an http or https origin and nothing more.
    pub fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let origin = url.origin().ascii_serialization();
        let is_plain = origin.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/.-_[]".contains(&byte));
        (is_plain && url.as_str().strip_suffix('/') == Some(&origin)).then_some(Self(origin))
    }

    /// How a client on this machine reaches a listener.
    pub fn of_listener(mut address: SocketAddr) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Self(format!("http://{address}"))
    }

    /// Makes it the address in every ask that this process shows.
    pub fn install(self) -> &'static Self {
        OF_THIS_PROCESS.get_or_init(|| self)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// The token is in the fragment, which a browser sends to no server, so no proxy's log or `Referer` has it.
    pub fn login_link(&self, token: &Secret) -> String {
        format!("{self}/login/link#{}", token.expose())
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An ask's page in the inbox. It is written straight into the response.
pub struct AskUrl {
    pub origin: &'static str,
    id: AskId,
}

impl AskUrl {
    pub fn of(id: AskId) -> Self {
        Self { origin: OF_THIS_PROCESS.get().map_or("", PublicUrl::as_str), id }
    }
}

impl fmt::Display for AskUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.origin)?;
        f.write_str("/asks/")?;
        f.write_str(self.id.0.hyphenated().encode_lower(&mut Uuid::encode_buffer()))
    }
}

impl serde::Serialize for AskUrl {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
