//! Applying the address rule to a URL's host. The HTTP client dials only what this gives it, so a name that changes
//! its address after a check gains nothing.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs as _};
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::address::AddressRule;

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(4);
/// The most DNS look-ups at once. A look-up cannot be cancelled, and takes a thread from the pool that also resolves
/// the database's host.
const MAX_LOOKUPS: usize = 256;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refused {
    #[error("the host has {0} address, which the server's ASKD_WEBHOOK_ALLOW does not list")]
    Blocked(&'static str),
    #[error("the host's name was not found")]
    Unknown,
    #[error("looking up the host's name took too long")]
    Slow,
}

#[derive(Clone)]
pub(super) struct Resolver {
    rule: Arc<AddressRule>,
    lookups: Arc<Semaphore>,
}

impl Resolver {
    pub(super) fn new(rule: AddressRule) -> Self {
        Self { rule: Arc::new(rule), lookups: Arc::new(Semaphore::new(MAX_LOOKUPS)) }
    }

    pub(super) async fn check(&self, url: &Url) -> Result<(), Refused> {
        match url.domain() {
            Some(name) => self.look_up(name.to_owned()).await.map(drop),
            None => self.check_literal(url),
        }
    }

    /// Checks a host that is a literal IP address, for which the HTTP client never calls the resolver. [`Url`] has
    /// already normalised every way of writing one.
    pub(super) fn check_literal(&self, url: &Url) -> Result<(), Refused> {
        match url.host_str().unwrap_or_default().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => self.rule.check(address).map_err(Refused::Blocked),
            Err(_) => Ok(()),
        }
    }

    /// Resolves a name, and returns the addresses that the rule allows. Fails if there are none.
    async fn look_up(&self, name: String) -> Result<Vec<SocketAddr>, Refused> {
        let found = async {
            let permit = self.lookups.clone().acquire_owned().await;
            let blocking = move || {
                let _permit = permit;
                (name.as_str(), 0).to_socket_addrs().ok()
            };
            spawn_blocking(blocking).await.ok().flatten()
        };
        let (mut allowed, mut refused) = (Vec::new(), Refused::Unknown);
        for address in timeout(LOOKUP_TIMEOUT, found).await.map_err(|_| Refused::Slow)?.into_iter().flatten()
        {
            match self.rule.check(address.ip()) {
                Ok(()) => allowed.push(address),
                Err(kind) => refused = Refused::Blocked(kind),
            }
        }
        if allowed.is_empty() { Err(refused) } else { Ok(allowed) }
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move {
            let allowed = resolver.look_up(name.as_str().to_owned()).await?;
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}
