//! `askd webhooks`. It lists if it is given no subcommand.

use anyhow::Result;
use askd_client::terminal::webhooks;
use askd_core::model::event::EventType;

use super::manage::ADMIN;
use super::operator::{Common, Target, word};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Webhooks {
    #[command(subcommand)]
    command: Option<WebhooksCommand>,
    #[command(flatten)]
    list: Common,
}

#[derive(clap::Subcommand)]
enum WebhooksCommand {
    /// List the webhooks, and how their deliveries stand
    List(Common),
    /// Send events to a URL from now on, and print the secret that signs them
    Add {
        /// Where to post them
        #[arg(value_name = "URL")]
        endpoint: String,
        /// Only events of this type. May be repeated [default: all]
        #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = word::<EventType>())]
        types: Vec<EventType>,
        #[command(flatten)]
        common: Common,
    },
    /// Have a webhook go on at once, even a disabled one, from where it is or from another place in the log
    Replay {
        /// The last seq not to send; 0 sends the whole log [default: its position]
        #[arg(long, value_name = "SEQ", value_parser = clap::value_parser!(i64).range(0..))]
        after: Option<i64>,
        #[command(flatten)]
        target: Target,
    },
    /// Give a webhook a new secret, and print it. The old one also signs for a day
    Rotate(Target),
    /// Stop a webhook for good
    Remove(Target),
}

impl Webhooks {
    pub(super) async fn run(self) -> Result<()> {
        match self.command.unwrap_or(WebhooksCommand::List(self.list)) {
            WebhooksCommand::List(common) => webhooks::list(&common.server.client(ADMIN)?, common.json).await,
            WebhooksCommand::Add { endpoint, types, common } => {
                webhooks::add(&common.server.client(ADMIN)?, &endpoint, &types, common.json).await
            }
            WebhooksCommand::Replay { after, target: Target { id, common } } => {
                webhooks::replay(&common.server.client(ADMIN)?, &id, after, common.json).await
            }
            WebhooksCommand::Rotate(Target { id, common }) => {
                webhooks::rotate(&common.server.client(ADMIN)?, &id, common.json).await
            }
            WebhooksCommand::Remove(Target { id, common }) => {
                webhooks::remove(&common.server.client(ADMIN)?, &id, common.json).await
            }
        }
    }
}
