//! `askd login-link`: a one-time link to the inbox, for the caller's own key.

use std::net::IpAddr;

use anyhow::{Context as _, Result, ensure};
use askd_client::client::{self, Client, NOT_ASKD};
use askd_core::json::Json;
use askd_server::commands::{DatabaseArgs, saved_root_key};
use reqwest::Url;

use super::say;
use super::server::{self, Server};

const WHOSE: &str = "an operator's, an auditor's or an admin's";

#[derive(clap::Args)]
pub(super) struct LoginLink {
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    database: DatabaseArgs,
}

impl LoginLink {
    pub(super) async fn run(self) -> Result<()> {
        say(fetch(&self.client()?).await?)
    }

    fn client(&self) -> Result<Client> {
        if server::key().is_some() {
            return self.server.client(WHOSE);
        }
        let advice = format!("no key was given; set ASKD_KEY to {WHOSE} key");
        ensure!(is_loopback(&self.server.url), "{advice}. The saved root key is sent only to this machine");
        let root =
            saved_root_key(&self.database).context(format!("{advice}. No saved root key can stand in"))?;
        Client::new(&self.server.url, Some(root))
    }
}

/// No name but `localhost` counts: a resolver could send any other elsewhere.
fn is_loopback(url: &str) -> bool {
    let url = Url::parse(url.trim()).ok();
    let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

pub(super) async fn fetch(client: &Client) -> Result<String> {
    let body = client.post("/v1/login-links", &Json::object([])).await?;
    let reply = client::parse(&body)?;
    let url = reply.get("url").and_then(Json::as_str);
    Ok(url.filter(|url| url.bytes().all(|byte| byte.is_ascii_graphic())).context(NOT_ASKD)?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn only_a_loopback_address_may_get_the_saved_root_key() {
        for url in ["http://127.0.0.1:8080", "http://localhost", "https://[::1]:1/"] {
            assert!(is_loopback(url), "{url}");
        }
        for url in
            ["http://127.0.0.1.example", "http://localhost@a.example", "http://a.localhost", "localhost"]
        {
            assert!(!is_loopback(url), "{url}");
        }
    }
}
