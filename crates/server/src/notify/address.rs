//! Decides which addresses a webhook or a push message may be sent to. This module does no I/O.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use anyhow::Context as _;
use ipnet::IpNet;

/// The ranges that are not the public internet, and what to call them. The first match counts.
const BLOCKED_RANGES: [(&str, &[&str]); 6] = [
    ("a loopback", &["127.0.0.0/8", "::1/128"]),
    ("an unspecified", &["0.0.0.0/8", "::/128"]),
    ("a private", &["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"]),
    ("a link-local", &["169.254.0.0/16", "fe80::/10"]),
    ("a multicast", &["224.0.0.0/4", "ff00::/8"]),
    (
        "a reserved",
        &[
            // This is the address of Azure's host services, which only its own machines reach.
            "168.63.129.16/32",
            "192.0.0.0/24",
            "192.0.2.0/24",
            "192.88.99.0/24",
            "198.18.0.0/15",
            "198.51.100.0/24",
            "203.0.113.0/24",
            "240.0.0.0/4",
            "2001::/23",
            "2001:db8::/32",
            "3fff::/20",
            // These three cover all of IPv6 outside 2000::/3.
            "::/3",
            "4000::/2",
            "8000::/1",
        ],
    ),
];

static RANGES: LazyLock<Vec<(IpNet, &str)>> = LazyLock::new(|| {
    let read = |range: &str| range.parse::<IpNet>().expect("the ranges above are well formed");
    BLOCKED_RANGES
        .iter()
        .flat_map(|(kind, ranges)| ranges.iter().map(move |range| (read(range), *kind)))
        .collect()
});

/// Allows public addresses, and the ranges that `ASKD_WEBHOOK_ALLOW` lists.
#[derive(Debug, Default)]
pub(crate) struct AddressRule {
    allowed: Vec<IpNet>,
}

impl AddressRule {
    /// Builds the rule from the entries of `ASKD_WEBHOOK_ALLOW`.
    pub(crate) fn allowing(entries: &[impl AsRef<str>]) -> anyhow::Result<Self> {
        let read = |entry: &str| {
            entry.parse::<IpNet>().ok().or_else(|| entry.parse::<IpAddr>().ok().map(IpNet::from)).with_context(|| {
                format!("ASKD_WEBHOOK_ALLOW has {entry:?}, which is not a range such as 10.1.0.0/16 or an address")
            })
        };
        let entries = entries.iter().map(|entry| entry.as_ref().trim()).filter(|entry| !entry.is_empty());
        Ok(Self { allowed: entries.map(read).collect::<Result<_, _>>()? })
    }

    /// Checks that the address is allowed. The error names the kind of address, such as "a loopback".
    pub(super) fn check(&self, address: IpAddr) -> Result<(), &'static str> {
        let address = address.to_canonical();
        if self.allowed.iter().any(|range| range.contains(&address)) {
            return Ok(());
        }
        let reached = behind_gateway(address).map_or(address, IpAddr::V4);
        RANGES.iter().find(|(range, _)| range.contains(&reached)).map_or(Ok(()), |(_, kind)| Err(*kind))
    }
}

/// The IPv4 address to which a NAT64 or 6to4 gateway would pass the connection.
fn behind_gateway(address: IpAddr) -> Option<Ipv4Addr> {
    let IpAddr::V6(address) = address else { return None };
    match address.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some((u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(allowed: &[&str], address: &str) -> Result<(), &'static str> {
        AddressRule::allowing(allowed).unwrap().check(address.parse().unwrap())
    }

    #[test]
    fn whatever_is_not_public_is_refused_and_named() {
        for (kind, addresses) in [
            ("a loopback", "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::"),
            ("an unspecified", "0.0.0.0 0.255.255.255 :: ::ffff:0.0.0.0"),
            ("a private", "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.1.1 fc00:: fdff::1"),
            ("a private", "100.64.0.0 100.127.255.255 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101::1"),
            ("a link-local", "169.254.0.0 169.254.255.255 fe80::1 febf::1 ::ffff:169.254.0.1"),
            ("a multicast", "224.0.0.1 239.255.255.255 ff02::1"),
            ("a reserved", "192.0.0.1 192.0.2.1 198.18.0.0 198.19.255.255 240.0.0.0 255.255.255.255"),
            (
                "a reserved",
                "::10.0.0.1 ::ffff:0:a00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 fec0::1 5f00::1",
            ),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(check(&[], address), Err(kind), "{address}");
            }
        }
    }

    #[test]
    fn the_public_neighbours_of_those_ranges_pass() {
        let addresses = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 \
            169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 198.20.0.0 \
            223.255.255.255 2001:200::1 2a00::1 ::ffff:11.0.0.1 64:ff9b::b00:1 2002:b00:1::1";
        for address in addresses.split(' ') {
            assert_eq!(check(&[], address), Ok(()), "{address}");
        }
    }

    #[test]
    fn the_setting_opens_its_ranges_and_no_more() {
        let allowed = ["10.1.0.0/16", " 127.0.0.1 ", "", "fd00::/64"];
        for address in ["10.1.255.255", "::ffff:10.1.0.1", "127.0.0.1", "fd00::7"] {
            assert_eq!(check(&allowed, address), Ok(()), "{address}");
        }
        // The last address embeds 127.0.0.1, but behind a gateway that is another machine.
        for address in ["10.2.0.0", "127.0.0.2", "::1", "fd00:0:0:1::", "64:ff9b::7f00:1"] {
            assert!(check(&allowed, address).is_err(), "{address}");
        }
    }

    #[test]
    fn an_entry_that_is_no_range_is_named() {
        for entry in ["localhost", "10.0.0.0/33", "10.0/8", "*", "10.0.0.1:80"] {
            assert!(AddressRule::allowing(&[entry]).unwrap_err().to_string().contains(entry));
        }
    }
}
