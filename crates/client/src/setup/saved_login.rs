//! The person's token or key that `askd login` saves. No gate reads it.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use askd_core::model::Secret;
use serde::{Deserialize, Serialize};

use super::files;
use super::settings::{create_own_folder, own_folder};
use crate::client::Client;

/// The secret leaves this type only inside a client for the saved address.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct SavedLogin {
    url: String,
    secret: String,
}

impl SavedLogin {
    pub(crate) fn new(url: &str, secret: &Secret) -> Self {
        Self { url: url.trim().to_owned(), secret: secret.expose().to_owned() }
    }

    /// The hook protects this folder. The name does not end in `.json`, which would mark an installation's record.
    pub(crate) fn file() -> Result<PathBuf> {
        Ok(own_folder()?.join("login"))
    }

    pub fn load() -> Result<Option<Self>> {
        let Ok(file) = check_environment().and_then(|()| Self::file()) else { return Ok(None) };
        let text = Some(files::read(&file)?).filter(|text| !text.is_empty());
        // The parser's error is dropped, because it can quote the secret.
        let damaged = || format!("{} is damaged; run `askd logout`, and then `askd login`", file.display());
        text.map(|text| serde_json::from_str(&text).ok().with_context(damaged)).transpose()
    }

    pub(crate) fn save(&self) -> Result<()> {
        check_environment()?;
        create_own_folder()?;
        // An old file would pass on its mode.
        Self::delete()?;
        let file = Self::file()?;
        files::write(&file, &serde_json::to_string(self)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Returns whether there was a file.
    pub(crate) fn delete() -> Result<bool> {
        let file = Self::file()?;
        match std::fs::remove_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            result => result.map(|()| true).with_context(|| format!("cannot delete {}", file.display())),
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn client(&self) -> Result<Client> {
        Ok(Client::new(&self.url, Some(Secret::new(&self.secret)))?)
    }

    /// Whether this is a token from the inbox, and not a key.
    pub(crate) fn is_token(&self) -> bool {
        self.secret.starts_with("askd_login_")
    }
}

/// A program that was started with an empty environment does not act as the person, although their home could be found.
fn check_environment() -> Result<()> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    ensure!(is_set("HOME") || is_set("XDG_CONFIG_HOME"), "there is nowhere to save the login; set HOME");
    Ok(())
}
