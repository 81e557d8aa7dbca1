//! How a command that calls the service finds it.

use anyhow::{Context as _, Result};
use askd_client::client::{Client, KEY_VARIABLE};
use askd_core::model::key::Secret;

pub(super) const DEFAULT_URL: &str = "http://127.0.0.1:8080";

#[derive(clap::Args)]
pub(super) struct Server {
    /// The server's address. The key for it is read from ASKD_KEY
    #[arg(long, env = "ASKD_URL", hide_env_values = true, default_value = DEFAULT_URL)]
    pub(super) url: String,
}

/// There is no flag for it: other users, and the program behind a gate, can read a command line.
pub(super) fn key() -> Option<Secret> {
    let key = std::env::var_os(KEY_VARIABLE)?.to_string_lossy().into_owned();
    (!key.trim().is_empty()).then(|| Secret::new(key))
}

impl Server {
    /// `whose` is the key that the command needs, such as "an agent's".
    pub(super) fn client(&self, whose: &str) -> Result<Client> {
        let key = key().with_context(|| {
            format!(
                "no key was given; set ASKD_KEY to {whose} key. An admin makes one with `askd keys create NAME \
                 --role ROLE`, and where the server runs, `askd root-key show` prints the first admin's"
            )
        })?;
        Client::new(&self.url, Some(key))
    }
}
