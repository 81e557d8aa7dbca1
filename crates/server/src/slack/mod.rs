//! Asks as messages in a Slack channel, and answers from their buttons.
//!
//! One replica at a time posts the messages, and one at a time updates them. Every replica holds a Socket Mode
//! connection, and Slack sends a press to any one of them.

mod action;
mod api;
mod blocks;
mod error;
mod message;
mod pace;
mod poster;
mod presses;
mod settings;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use api::Api;
use settings::Config;
pub(crate) use settings::SlackArgs;
use tokio::sync::mpsc;

use crate::http::App;

/// Presses that have been acknowledged and not yet acted on.
const MAX_WAITING_PRESSES: usize = 256;

pub(crate) struct Slack {
    config: Config,
    api: Api,
    /// Between pings on the socket.
    heartbeat: Duration,
}

impl Slack {
    /// `None` if Slack is not configured. Nothing is dialled yet.
    pub(crate) fn new(args: &SlackArgs, heartbeat: Duration) -> anyhow::Result<Option<Arc<Self>>> {
        let Some(config) = args.config()? else { return Ok(None) };
        Ok(Some(Arc::new(Self { api: Api::new(&config)?, config, heartbeat })))
    }

    /// Returns soon after the server begins to stop, and not before, whatever becomes of Slack.
    pub(crate) async fn run(self: Arc<Self>, app: &App) {
        let (pressed, presses) = mpsc::channel(MAX_WAITING_PRESSES);
        let listen = async {
            // With the sender gone, the presses that were acknowledged are still acted on.
            app.closing.run_until_cancelled(socket::keep_listening(&self, pressed)).await;
        };
        tokio::join!(listen, presses::act_on(&self, app, presses), poster::run(self.clone(), app));
    }
}
