//! `DATABASE_URL` and the `PG*` variables. They have the meaning that libpq gives them, or they are refused: sqlx's own
//! reading skips what it does not know, and checks less. No message repeats a value, since it may be a password.

mod environment;
mod parameters;
mod syntax;
mod tls;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use environment::Override;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::postgres::PgConnectOptions;
use tracing::subscriber::{NoSubscriber, with_default};

/// Builds the connection options. Call this before any background task has started, since it changes the environment
/// for a moment.
pub(crate) async fn connect_options(url: &str) -> Result<PgConnectOptions> {
    let mut parameters = parameters::resolve(url)?;
    // `hostaddr` always means TCP, even if `host` names a socket's folder.
    if let Some(address) = parameters.get("hostaddr")
        && parameters.get("host").is_none_or(|host| host.starts_with('/'))
    {
        parameters.insert("host", address.clone());
    }
    tls::configure(without_tls(&parameters)?, &parameters).await
}

/// Builds the options other than TLS. It goes through sqlx's URL parser, which is the only way to have the password
/// file searched for this server.
fn without_tls(parameters: &BTreeMap<&str, String>) -> Result<PgConnectOptions> {
    let query = ["host", "hostaddr", "port", "dbname", "user", "password", "options", "application_name"]
        .iter()
        .filter_map(|name| {
            Some(format!("{name}={}", utf8_percent_encode(parameters.get(name)?, NON_ALPHANUMERIC)))
        });
    let url = format!("postgres://?{}", Vec::from_iter(query).join("&"));
    // These two decide which password file is read, and which folder has the default socket.
    let kept = [("PGPASSFILE", "passfile"), ("PGPORT", "port")];
    let kept = kept.map(|(variable, name)| (variable, parameters.get(name).map(AsRef::as_ref)));
    let _resolved = Override::new(parameters::variables().map(|variable| (variable, None)).chain(kept));
    // Turn logging off meanwhile, because sqlx would log a malformed line of the password file.
    let options: PgConnectOptions =
        with_default(NoSubscriber::new(), || url.parse()).context("DATABASE_URL is not valid")?;
    // Set the host again, so that `get_host` can tell a socket from a TCP address.
    Ok(match parameters.get("host") {
        Some(host) => options.host(host),
        None => options,
    })
}
