//! `askd mcp`, which is a gate between an MCP client and a stdio server.
//!
//! It relays lines, and uses no MCP library, because one would read numbers as doubles and drop unknown fields.
//! The only parts of the protocol that it needs to know are `tools/call`, its cancellation and its progress.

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
use askd_core::model::Binding;
use askd_core::model::binding::SESSION;
use askd_core::present::shell_line;
pub(super) use lines::MAX_LINE_BYTES;
pub(super) use message::error_for;
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
pub(super) use relay::{Relay, Shared};
use tokio::time::timeout;
use uuid::Uuid;

use super::Config;
use super::child::{Program, exit_like, supervise};
use super::signals::Signals;
use crate::agent::CLEANUP_TIMEOUT;

/// How long to wait for the last lines of a server that has exited. A process that it started may keep its output open.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs until the server exits, and then exits in the same way.
pub async fn serve(config: Config, argv: Vec<OsString>, pass: Vec<String>) -> Result<ExitCode> {
    let program = Program::in_current_dir(argv)?;
    let mut signals = Signals::catch()?;
    let ((server_input, to_server), (from_server, server_output)) = (io::pipe()?, io::pipe()?);
    let server = program.command().stdin(server_input).stdout(server_output).spawn();
    let mut server = server.with_context(|| format!("cannot start the server {:?}", program.name()))?;

    // Two servers may have tools with the same name, and a grant must cover only one of them.
    let binding = Binding::from_iter([
        ("server".into(), shell_line(&program.argv)),
        ("cwd".into(), program.cwd),
        (SESSION.into(), Uuid::now_v7().to_string()),
    ]);
    let (to_client, flushed) = lines::write(io::stdout())?;
    let relay = Arc::new(Relay::new(config, binding, pass, to_client, true));
    tokio::spawn(relay.clone().relay_to_server(lines::read(io::stdin())?, lines::write(to_server)?.0));
    let mut output = tokio::spawn(relay.clone().relay_to_client(lines::read(from_server)?));

    let on_signal = |signal| {
        if matches!(signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM) {
            relay.closing.cancel();
        }
    };
    let status = supervise(&mut server, &mut signals, on_signal).await;
    relay.closing.cancel();
    let _ = timeout(DRAIN_TIMEOUT, &mut output).await;
    output.abort();
    relay.tasks.close();
    let _ = timeout(CLEANUP_TIMEOUT + DRAIN_TIMEOUT, relay.tasks.wait()).await;
    drop(relay);
    let _ = timeout(DRAIN_TIMEOUT, flushed).await;
    Ok(exit_like(status.context("cannot wait for the server")?))
}
