//! `askd login` and `askd logout`.

use anyhow::{Context as _, Result, bail, ensure};
use askd_core::model::{Role, StringEnum as _};
use reqwest::StatusCode;

use super::line::Style;
use super::{eprint_sentence, input, print_sentence};
use crate::client::{Client, KEY_VARIABLE, key_from_env};
use crate::setup::SavedLogin;

pub async fn login(url: &str) -> Result<()> {
    let anonymous = Client::new(url, None)?;
    let server = anonymous.address();
    // Nobody should be sent to a page that is not there.
    anonymous.ready().send_raw().await?;
    let advice =
        format!("Open {server}/terminal in a browser, and copy the token. A key of your own works too.");
    eprint_sentence(Style::Plain, &advice);
    let login = SavedLogin::new(&server, &input::read_secret("Paste it here (it is not shown): ")?);
    let me = match login.client()?.me().send().await {
        Err(error) if error.status() == Some(StatusCode::UNAUTHORIZED) => {
            bail!("{server} does not know that token or key, or it has ended, so nothing was saved")
        }
        reply => reply.context("nothing was saved")?.principal,
    };
    ensure!(
        me.role != Role::Agent,
        "that is an agent's key, so nothing was saved; give it to the agent in {KEY_VARIABLE}"
    );
    let replaced = SavedLogin::load().ok().flatten().filter(|old| old.is_token() && *old != login);
    login.save()?;
    // Nobody could end the old token once it is forgotten. If this fails, it ends at its deadline.
    if let Some(Ok(client)) = replaced.map(|old| old.client()) {
        let _ = client.sign_out().send().await;
    }

    print_sentence(&format!("Signed in to {server} as the {} {}.", me.role.as_str(), me.name))?;
    let file = SavedLogin::file()?;
    let warning =
        format!("A coding agent that runs as this user could read {} and answer as you.", file.display());
    eprint_sentence(Style::Warning, &warning);
    if key_from_env().is_some() {
        eprint_sentence(Style::Warning, &format!("Commands use {KEY_VARIABLE} instead, until you unset it."));
    }
    Ok(())
}

/// The file is deleted first, so that it goes even if it is damaged or the server is down.
pub async fn logout() -> Result<()> {
    let login = SavedLogin::load().ok().flatten();
    let had_file = SavedLogin::delete()?;
    match login {
        Some(login) if login.is_token() => match login.client()?.sign_out().send().await {
            Err(error) if error.status() != Some(StatusCode::UNAUTHORIZED) => {
                Err(error).context("the saved login is deleted, but its token may work until its deadline")
            }
            _ => print_sentence(&format!("Signed out of {}.", login.url())),
        },
        Some(_) => print_sentence("Deleted the saved key. The key itself works until it is revoked."),
        None if had_file => print_sentence("Deleted the saved login."),
        None => print_sentence("You were not signed in."),
    }
}
