//! Finds out whether this user, and so their coding agent, can get the server's root key.

use std::net::{IpAddr, UdpSocket};

use askd_core::model::Secret;
use askd_core::net::is_this_machine;
use nix::unistd::geteuid;
use reqwest::Url;

use crate::client::Client;

const WAY_OUT: &str = "so a coding agent could get its root key and approve its own calls. Run the server as another \
    user with the systemd unit in docs/guides/deployment.md, and the coding agent as a user other than root";

pub struct Server {
    pub url: String,
    /// The root key in this user's data folder, if there is one.
    pub root_key: Option<Secret>,
}

impl Server {
    /// The saved key is sent only to this machine.
    pub(super) fn saved_root_key(&self) -> Option<Secret> {
        let url = Url::parse(self.url.trim()).ok()?;
        self.root_key
            .clone()
            .filter(|_| is_this_machine(&url) && !url.host_str().is_some_and(|it| it.ends_with(".localhost")))
    }

    /// Says how the root key is exposed and what to do about it, if it is.
    pub(super) async fn exposure(&self) -> Option<String> {
        let is_root_key =
            async |key| Client::new(&self.url, Some(key)).ok()?.me().send().await.ok().map(|me| me.root);
        if let Some(key) = self.saved_root_key()
            && is_root_key(key).await == Some(true)
        {
            return Some(format!("the server's data folder can be read by this user, {WAY_OUT}"));
        }
        let addresses = Url::parse(self.url.trim()).ok()?.socket_addrs(|| None).ok()?;
        let port = addresses.iter().find(|address| is_local(address.ip()))?.port();
        if geteuid().is_root() {
            return Some(format!("the server is on this machine and this user is root, {WAY_OUT}"));
        }
        // Only Linux has these tables.
        let tables =
            ["/proc/net/tcp", "/proc/net/tcp6"].map(|file| std::fs::read_to_string(file).unwrap_or_default());
        let is_own = tables.iter().any(|table| listeners(table, port).any(|user| user == geteuid().as_raw()));
        is_own.then(|| format!("the server runs as this user, {WAY_OUT}"))
    }
}

/// A socket can be bound only to an address of this machine.
fn is_local(address: IpAddr) -> bool {
    UdpSocket::bind((address, 0)).is_ok()
}

/// The users who listen on a port, from the text of `/proc/net/tcp`.
fn listeners(table: &str, port: u16) -> impl Iterator<Item = u32> {
    table.lines().filter_map(move |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, "0A", _, _, _, user, ..] if local.ends_with(&format!(":{port:04X}")) => {
            user.parse().ok()
        }
        _ => None,
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_listening_socket_is_found_with_its_user() {
        let socket = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
        assert_eq!(
            Vec::from_iter(listeners(&table, socket.local_addr().unwrap().port())),
            [geteuid().as_raw()]
        );
    }
}
