//! `askd mcp`: a gate between an MCP client and a stdio server.
//!
//! It relays lines, and uses no MCP library: one would read arguments into doubles, and drop what it does not
//! know. Apart from `tools/call`, its cancellation and its progress, it needs no knowledge of the protocol.

mod calls;
mod forwarded;
mod lines;
mod message;
mod relay;
mod response;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use askd_core::model::binding::SESSION;
use askd_core::present::shell_line;
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use relay::Relay;
use tokio::time::timeout;
use uuid::Uuid;

use super::Terms;
use super::child::{Program, end_like, supervise};
use super::signals::Signals;
use crate::agent::PARTING;

/// For the last lines of a server that has ended. Something that it started may keep its output open.
const DRAIN: Duration = Duration::from_secs(5);

/// Runs until the server ends, and ends as it did.
pub async fn serve(terms: Terms, argv: Vec<OsString>, pass: Vec<String>) -> Result<ExitCode> {
    let program = Program::here(argv)?;
    let mut signals = Signals::catch()?;
    let ((its_input, to_server), (from_server, its_output)) = (io::pipe()?, io::pipe()?);
    let server = program.command().stdin(its_input).stdout(its_output).spawn();
    let mut server = server.with_context(|| format!("cannot start the server {:?}", program.name()))?;

    // Two servers may have tools of one name, and a grant is for one of them.
    let binding = vec![
        ("server".into(), shell_line(&program.argv)),
        ("cwd".into(), program.cwd),
        (SESSION.into(), Uuid::now_v7().to_string()),
    ];
    let (to_client, flushed) = lines::write(io::stdout())?;
    let relay = Arc::new(Relay::new(terms, binding, pass, to_client));
    tokio::spawn(relay.clone().carry_to_server(lines::read(io::stdin())?, lines::write(to_server)?.0));
    let mut output = tokio::spawn(relay.clone().carry_to_client(lines::read(from_server)?));

    let on_signal = |signal| {
        if matches!(signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM) {
            relay.closing.cancel();
        }
    };
    let status = supervise(&mut server, &mut signals, on_signal).await;
    relay.closing.cancel();
    let _ = timeout(DRAIN, &mut output).await;
    output.abort();
    relay.tasks.close();
    let _ = timeout(PARTING + DRAIN, relay.tasks.wait()).await;
    drop(relay);
    let _ = timeout(DRAIN, flushed).await;
    Ok(end_like(status.context("cannot wait for the server")?))
}
