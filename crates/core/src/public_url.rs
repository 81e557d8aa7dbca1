//! The address at which people reach this askd. It comes from a setting and never from a request's `Host` header, which
//! the caller controls.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

use url::Url;

use crate::model::{AskId, Secret};

/// The first segments of askd's own routes. Under such a path, a request whose prefix a proxy has removed could not be
/// told from one that still has it.
const ROUTE_SEGMENTS: &str = ".well-known accounts asks assets devices erase grants healthz history inbox insights keys \
    login logout manifest.json me metrics openapi.yaml people policy principal readyz restore resume service-worker.js \
    suspend suspended terminal v1";

/// An origin in the form that browsers send, and the path under it, if there is one. It has no slash at the end.
#[derive(Clone, Debug)]
pub struct PublicUrl {
    text: String,
    origin_len: usize,
}

impl PublicUrl {
    /// Accepts only characters that need no escaping in HTML, a cookie or a shell. An error says what is wrong.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or("it must be an address such as https://askd.example.com or https://example.com/askd/")?;
        let (origin, path) = (url.origin().ascii_serialization(), url.path());
        let has_only = |text: &str, others: &[u8]| {
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
        };
        if !has_only(&origin, b":/.-_[]") || url.as_str() != format!("{origin}{path}") {
            return Err("it must have a plain host name, and no user, query or fragment");
        }
        if !has_only(path, b"/.-_~") || path.contains("//") {
            return Err("its path may have only letters, digits, single slashes and the characters . - _ ~");
        }
        if ROUTE_SEGMENTS.split(' ').any(|taken| path.split('/').nth(1) == Some(taken)) {
            return Err("its path begins like one of askd's own routes; choose another, such as /askd/");
        }
        Ok(Self { text: format!("{origin}{}", path.trim_end_matches('/')), origin_len: origin.len() })
    }

    /// The address at which a client on the same machine reaches a listener.
    pub fn of_listener(mut address: SocketAddr) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let text = format!("http://{address}");
        Self { origin_len: text.len(), text }
    }

    /// An ask's page in the inbox.
    pub fn ask(&self, id: AskId) -> String {
        format!("{self}/asks/{}", id.0)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn origin(&self) -> &str {
        &self.text[..self.origin_len]
    }

    /// The path under which askd is served, such as `/askd`. It is empty at the root of a host.
    pub fn prefix(&self) -> &str {
        &self.text[self.origin_len..]
    }

    pub fn is_https(&self) -> bool {
        self.text.starts_with("https:")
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
        f.write_str(&self.text)
    }
}
