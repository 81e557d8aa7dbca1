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
use askd_core::public_url::PublicUrl;
pub(crate) use settings::{Config, SlackArgs};
use tokio::sync::mpsc;

use crate::service::Service;
use crate::store::Store;

/// The most presses that can be acknowledged but not yet handled.
const MAX_WAITING_PRESSES: usize = 256;

pub(crate) struct Slack {
    config: Config,
    api: Api,
    /// The interval between pings on a quiet socket.
    heartbeat: Duration,
    public_url: PublicUrl,
}

impl Slack {
    /// Prepares the integration, without connecting to Slack yet.
    pub(crate) fn new(
        config: Config,
        heartbeat: Duration,
        public_url: PublicUrl,
    ) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { api: Api::new(&config)?, config, heartbeat, public_url }))
    }

    /// Runs the integration. It returns soon after the server begins to stop, and never earlier, even if Slack is
    /// unreachable.
    pub(crate) async fn run(self: Arc<Self>, service: &Service, store: Arc<Store>) {
        let (pressed, presses) = mpsc::channel(MAX_WAITING_PRESSES);
        let listen = async {
            // Stopping this drops the sender, but the presses that were already acknowledged are still handled.
            service.shutdown.run_until_cancelled(socket::keep_listening(&self, pressed)).await;
        };
        let post = poster::run(self.clone(), store, &service.shutdown);
        tokio::join!(listen, presses::handle_all(&self, service, presses), post);
    }
}
