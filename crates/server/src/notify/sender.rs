//! One attempt at a delivery, over HTTP.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, StatusCode, Url};

use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::Failure;
use super::address::AddressRule;
use super::resolver::Resolver;
use crate::outbound;

/// The time limit from looking up the name until the response's status arrives.
const SEND_TIMEOUT: Duration = Duration::from_secs(15);
/// How long an idle connection is kept. It is under the five seconds after which many servers close one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// The most that is read of a response's body. It is read only so that its connection can be used again.
const BODY_BYTES: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_millis(250);

/// Sends deliveries. It builds each HTTP client on first use, because the one for TLS loads the system's certificates,
/// which may be missing.
pub(crate) struct Sender {
    resolver: Resolver,
    plain: OnceCell<Client>,
    tls: OnceCell<Client>,
}

impl Sender {
    pub(crate) fn new(rule: AddressRule) -> Self {
        Self { resolver: Resolver::new(rule), plain: OnceCell::new(), tls: OnceCell::new() }
    }

    /// Checks that `url` currently resolves to an allowed address, and otherwise says why not. It makes no connection.
    pub(crate) async fn check(&self, url: &Url) -> Result<(), String> {
        self.resolver.check(url).await.map_err(|refused| refused.to_string())
    }

    /// Posts a message, and returns the response's status and its `Retry-After`.
    pub(super) async fn post(
        &self,
        url: &str,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> Result<(StatusCode, Option<Duration>), Failure> {
        let url = Url::parse(url).map_err(|_| Failure::new("the stored URL is not valid"))?;
        self.resolver.check_literal(&url).map_err(|refused| Failure::new(refused.to_string()))?;
        let client = self.client(&url).await?;
        let request = client.post(url).headers(headers).body(body);
        let timed_out = |_| Failure::new(format!("no response within {} s", SEND_TIMEOUT.as_secs()));
        let response = timeout(SEND_TIMEOUT, request.send()).await.map_err(timed_out)?.map_err(explain)?;
        let result = (response.status(), outbound::retry_after(&response));
        let _ = timeout(BODY_TIMEOUT, outbound::read_body(response, BODY_BYTES)).await;
        Ok(result)
    }

    async fn client(&self, url: &Url) -> Result<&Client, Failure> {
        let build = || async {
            let builder = outbound::builder(url)
                // A proxy would take the request to an address that the rule has not checked.
                .no_proxy()
                .dns_resolver(self.resolver.clone())
                // This time is divided among a name's addresses, so that one dead address does not use all of it.
                .connect_timeout(SEND_TIMEOUT * 2 / 3)
                .pool_idle_timeout(IDLE_TIMEOUT);
            let built = spawn_blocking(|| builder.build()).await.ok().and_then(Result::ok);
            built.ok_or_else(|| Failure::new("cannot set up TLS; install CA certificates where askd runs"))
        };
        if url.scheme() == "https" { &self.tls } else { &self.plain }.get_or_try_init(build).await
    }
}

fn explain(error: reqwest::Error) -> Failure {
    let what = if error.is_connect() { "cannot connect" } else { "the request failed" };
    Failure::new(format!("{what}: {}", outbound::root_cause(error)))
}
