//! Checks on URLs that the client and the server both need.

use std::net::IpAddr;

use url::Url;

/// Whether a request to `url` stays on this machine, so that it needs neither a proxy nor TLS.
pub fn is_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// Whether nobody on the network can read or change a request to `url`: it is HTTPS, or HTTP to this machine.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_this_machine(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machines_addresses_go_past_a_proxy() {
        for host in
            ["localhost", "a.localhost", "127.0.0.1", "127.9.9.9", "[::1]", "0.0.0.0", "[::ffff:7f00:1]"]
        {
            assert!(is_this_machine(&Url::parse(&format!("http://{host}:1")).unwrap()), "{host}");
        }
        for host in ["localhost.example", "127.0.0.1.example", "192.0.2.1"] {
            assert!(!is_this_machine(&Url::parse(&format!("http://{host}:1")).unwrap()), "{host}");
        }
    }
}
