//! `askd login-link`, which prints a one-time link to the inbox for the caller's own key.

use std::net::IpAddr;

use anyhow::{Context as _, Result, ensure};
use askd_client::client::{Client, key_from_env};
use askd_server::commands::{DatabaseArgs, saved_root_key};
use reqwest::Url;

use super::args::{PERSON, Server};
use super::print_line;

#[derive(clap::Args)]
pub(super) struct LoginLink {
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    database: DatabaseArgs,
}

impl LoginLink {
    pub(super) async fn run(self) -> Result<()> {
        print_line(fetch(&self.client()?).await?)
    }

    /// The saved root key comes before the saved login, because someone whose login has ended needs a link to renew it.
    fn client(&self) -> Result<Client> {
        if key_from_env().is_some() {
            return self.server.client(PERSON);
        }
        self.root_client().or_else(|error| self.server.signed_in()?.ok_or(error))
    }

    fn root_client(&self) -> Result<Client> {
        let advice = format!("no key was given; set ASKD_KEY to {PERSON} key");
        ensure!(is_loopback(self.server.url()), "{advice}. The saved root key is sent only to this machine");
        let root = saved_root_key(&self.database)
            .context(format!("{advice}. There is no saved root key to use instead"))?;
        Ok(Client::new(self.server.url(), Some(root))?)
    }
}

/// The only name that counts is `localhost`, because a resolver could point any other name at another machine.
fn is_loopback(url: &str) -> bool {
    let url = Url::parse(url.trim()).ok();
    let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

pub(super) async fn fetch(client: &Client) -> Result<String> {
    let url = client.create_login_link().send().await?.url;
    ensure!(
        url.bytes().all(|byte| byte.is_ascii_graphic()),
        "the server sent a link that is not safe to print"
    );
    Ok(url)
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
