//! The cookie that holds a session's token.

use askd_core::model::Secret;
use axum::http::{HeaderMap, HeaderName, header};

use crate::auth::Proof;
use crate::service::Service;

/// The cookie's name. With the `__Host-` prefix, a browser lets no sibling domain and no plain-HTTP response set it.
/// That prefix needs `Path=/`, so a cookie for a path has `__Secure-`, which keeps out only plain HTTP.
fn name(service: &Service) -> String {
    let prefix = match (service.public_url.is_https(), service.public_url.prefix()) {
        (false, _) => "",
        (true, "") => "__Host-",
        (true, _) => "__Secure-",
    };
    format!("{prefix}askd-{}", hex::encode(&service.installation().as_bytes()[..4]))
}

/// Returns the tokens of all cookies with askd's name. There can be several, since another server on this host can
/// plant one under another path.
pub(super) fn tokens<'a>(
    service: &Service,
    headers: &'a HeaderMap,
) -> impl Iterator<Item = Secret> + use<'a> {
    let start = format!("{}=", name(service));
    // Parse the header as bytes, since another program on this host may have set a cookie that is not ASCII.
    let cookies =
        headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|b| *b == b';'));
    cookies
        .filter_map(move |cookie| cookie.trim_ascii().strip_prefix(start.as_bytes()))
        .filter_map(|token| str::from_utf8(token).ok().map(Secret::new))
}

/// The token of the session that began with this proof. Browsers put the cookie with the shortest path last.
pub(super) fn read(service: &Service, headers: &HeaderMap, proof: Option<&str>) -> Option<Secret> {
    let proof = Proof::parse(proof?)?;
    tokens(service, headers).filter(|token| proof.matches(token)).last()
}

/// Builds the header that sets the cookie for the given number of seconds, or removes it if there is no token. The
/// cookie is `SameSite=Lax`, so that a link in a chat opens its ask.
pub(super) fn write(service: &Service, token: Option<(&Secret, u32)>) -> [(HeaderName, String); 1] {
    let (value, seconds) = token.map_or(("", 0), |(token, seconds)| (token.expose(), seconds));
    let secure = if service.public_url.is_https() { "; Secure" } else { "" };
    let (name, prefix) = (name(service), service.public_url.prefix());
    let cookie = format!("{name}={value}; Path={prefix}/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    [(header::SET_COOKIE, cookie)]
}
