//! The flags and value parsers that several commands share.

use anyhow::{Context as _, Result, ensure};
use askd_client::client::{Client, DEFAULT_URL, key_from_env};
use askd_client::setup::SavedLogin;
use askd_core::model::{Filter, StringEnum, Term};
use clap::builder::{PossibleValuesParser, TypedValueParser};

pub(super) const PERSON: &str = "an operator's, an auditor's or an admin's";
pub(super) const OPERATOR: &str = "an operator's";
pub(super) const ADMIN: &str = "an admin's";
pub(super) const AUDITOR: &str = "an auditor's or an admin's";

/// Where a person's command connects. The gates have their own flag, so that they cannot reach the saved login.
#[derive(clap::Args)]
pub(super) struct Server {
    /// Connect to the server at this address. The key is ASKD_KEY, or else the one from `askd login` [default: that
    /// login's address, or http://127.0.0.1:8080]
    #[arg(long, env = "ASKD_URL", hide_env_values = true)]
    url: Option<String>,
}

impl Server {
    /// The address for any key but the saved login.
    pub(super) fn url(&self) -> &str {
        self.url.as_deref().unwrap_or(DEFAULT_URL)
    }

    /// The address for `askd login`, which by default signs in to the same server as before.
    pub(super) fn login_url(&self) -> String {
        let saved = || Some(SavedLogin::load().ok()??.url().to_owned());
        self.url.clone().or_else(saved).unwrap_or_else(|| DEFAULT_URL.to_owned())
    }

    /// `whose` says which key the command needs, such as [`OPERATOR`].
    pub(super) fn client(&self, whose: &str) -> Result<Client> {
        self.signed_in()?.with_context(|| {
            format!(
                "no key was given; run `askd login`, or set ASKD_KEY to {whose} key. An admin can make one with `askd \
                 keys create NAME --role ROLE`. On the server's machine, `askd root-key show` prints the first admin's \
                 key"
            )
        })
    }

    /// A client with the key in `ASKD_KEY`, or else with the saved login.
    pub(super) fn signed_in(&self) -> Result<Option<Client>> {
        if let Some(key) = key_from_env() {
            return Ok(Some(Client::new(self.url(), Some(key))?));
        }
        let Some(saved) = SavedLogin::load()? else { return Ok(None) };
        let client = saved.client()?;
        if let Some(url) = &self.url {
            ensure!(
                Client::new(url, None)?.address() == client.address(),
                "no key was given for this address, and the saved login is only for {}; run `askd login`, or set \
                 ASKD_KEY",
                client.address()
            );
        }
        Ok(Some(client))
    }
}

#[derive(clap::Args)]
#[command(next_display_order = 100)]
pub(super) struct Common {
    /// Print the API's JSON
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) server: Server,
}

#[derive(clap::Args)]
pub(super) struct InWorkspace {
    /// Use this workspace instead of your key's own. Only the root key may do this
    #[arg(long, value_name = "NAME")]
    pub(super) workspace: Option<String>,
    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(clap::Args)]
pub(super) struct Listing {
    /// Include only this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Include only the action with this name
    #[arg(long, value_name = "NAME")]
    action: Option<String>,
    /// Include only bindings that have this entry. You can repeat this flag
    #[arg(long, value_name = "KEY=VALUE", value_parser = binding_entry)]
    binding: Vec<(String, String)>,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Listing {
    pub(super) fn filter(&self) -> Filter {
        Filter::default()
            .and(self.agent.clone().map(Term::Agent))
            .and(self.action.clone().map(Term::Action))
            .and_binding(&self.binding.iter().cloned().collect())
    }
}

#[derive(clap::Args)]
pub(super) struct Target {
    /// Give the whole id, or its last 8 or more digits as lists show them
    pub(super) id: String,
    #[command(flatten)]
    pub(super) common: Common,
}

/// Parses `KEY=VALUE`.
pub(super) fn binding_entry(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.to_owned())),
        _ => Err("give KEY=VALUE, such as user=u-7".into()),
    }
}

/// Parses a value of one of the API's enums, and lists the choices in help and completions.
pub(super) fn enum_parser<E: StringEnum + Send + Sync>() -> impl TypedValueParser<Value = E> {
    PossibleValuesParser::new(E::ALL.iter().map(|value| value.as_str()))
        .try_map(|text| E::parse(&text).ok_or_else(E::choices))
}
