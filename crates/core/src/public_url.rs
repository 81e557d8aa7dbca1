//! The address at which people reach this askd. It comes from a setting and never from a request's `Host` header, which
//! the caller controls.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

use url::Url;

use crate::model::{AskId, Secret};

/// An origin, in the form that browsers send.
#[derive(Clone, Debug)]
pub struct PublicUrl(String);

impl PublicUrl {
    /// Returns `None` unless the text is an http or https origin and nothing more.
    pub fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let origin = url.origin().ascii_serialization();
        let is_plain = origin.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/.-_[]".contains(&byte));
        (is_plain && url.as_str().strip_suffix('/') == Some(&origin)).then_some(Self(origin))
    }

    /// The address at which a client on the same machine reaches a listener.
    pub fn of_listener(mut address: SocketAddr) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Self(format!("http://{address}"))
    }

    /// An ask's page in the inbox.
    pub fn ask(&self, id: AskId) -> String {
        format!("{self}/asks/{}", id.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_https(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// Builds an invitation's link. As in a sign-in link, the token is in the fragment.
    pub fn invitation(&self, token: &Secret) -> String {
        format!("{self}/login/invitation#{}", token.expose())
    }

    /// Builds a sign-in link. The token is in the fragment, which a browser never sends, so it appears in no proxy's
    /// log or `Referer`.
    pub fn login_link(&self, token: &Secret) -> String {
        format!("{self}/login/link#{}", token.expose())
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
