//! `askd webhooks`. Without a subcommand, it prints a list.

use anyhow::Result;
use askd_client::terminal::webhooks;
use askd_core::model::EventType;
use uuid::Uuid;

use super::args::{ADMIN, Common, Target, enum_parser};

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
    /// List the webhooks, and the state of their deliveries
    List(Common),
    /// Send events to a URL from now on, and print the secret that signs them
    Add {
        /// Post the events to this URL
        #[arg(value_name = "URL")]
        endpoint: String,
        /// Send only events of this type. You can repeat this flag [default: all]
        #[arg(long = "type", value_name = "TYPE", value_delimiter = ',', value_parser = enum_parser::<EventType>())]
        types: Vec<EventType>,
        /// Give the webhook this id of your own, so that repeating the command adds no second webhook
        #[arg(long, value_name = "UUID")]
        id: Option<Uuid>,
        #[command(flatten)]
        common: Common,
    },
    /// Resume a webhook's deliveries now, even if it is disabled, from its position or from another point in the log
    Replay {
        /// Send the events after this seq. Give 0 to send the whole log [default: the webhook's position]
        #[arg(long, value_name = "SEQ", value_parser = clap::value_parser!(i64).range(0..))]
        after: Option<i64>,
        #[command(flatten)]
        target: Target,
    },
    /// Give a webhook a new secret, and print it. The old one also signs for a day
    Rotate(Target),
    /// Remove a webhook permanently
    Remove(Target),
}

impl Webhooks {
    pub(super) async fn run(self) -> Result<()> {
        match self.command.unwrap_or(WebhooksCommand::List(self.list)) {
            WebhooksCommand::List(common) => webhooks::list(&common.server.client(ADMIN)?, common.json).await,
            WebhooksCommand::Add { endpoint, types, id, common } => {
                webhooks::add(&common.server.client(ADMIN)?, &endpoint, types, id, common.json).await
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
