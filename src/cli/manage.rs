//! `askd grants`, `askd keys`, `askd suspend` and `askd resume`. Without a subcommand, the first two print a list.

use anyhow::Result;
use askd_client::Client;
use askd_client::terminal::{grants, input, keys, principals};
use askd_core::api::NewKey;
use askd_core::model::Role;
use askd_core::model::time::parse_seconds;
use uuid::Uuid;

use super::args::{ADMIN, InWorkspace, Listing, OPERATOR, Target, binding_entry, enum_parser};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Grants {
    #[command(subcommand)]
    command: Option<GrantsCommand>,
    #[command(flatten)]
    list: GrantList,
}

#[derive(clap::Subcommand)]
enum GrantsCommand {
    /// List the active grants
    List(GrantList),
    /// Show exactly what a grant covers
    Show(Target),
    /// Revoke a grant, and those of its approvals that have not been consumed yet
    Revoke(Target),
}

#[derive(clap::Args)]
struct GrantList {
    /// Include the grants that have ended
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    listing: Listing,
}

impl Grants {
    pub(super) async fn run(self) -> Result<()> {
        match self.command.unwrap_or(GrantsCommand::List(self.list)) {
            GrantsCommand::List(GrantList { all, listing }) => {
                let client = listing.common.server.client(OPERATOR)?;
                grants::list(&client, &listing.filter(), all, listing.common.json).await
            }
            GrantsCommand::Show(Target { id, common }) => {
                grants::show(&common.server.client(OPERATOR)?, &id, common.json).await
            }
            GrantsCommand::Revoke(Target { id, common }) => {
                grants::revoke(&common.server.client(OPERATOR)?, &id, common.json).await
            }
        }
    }
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Keys {
    #[command(subcommand)]
    command: Option<KeysCommand>,
    #[command(flatten)]
    list: InWorkspace,
}

#[derive(clap::Subcommand)]
enum KeysCommand {
    /// List the keys, including revoked and expired ones
    List(InWorkspace),
    /// Make a key, and print its secret
    Create {
        /// Make the key for this agent or person. All keys with one name must have the same role and groups
        name: String,
        /// Give the key this role, which decides what it may do
        #[arg(long, value_parser = enum_parser::<Role>())]
        role: Role,
        /// Put the agent or person in this group, which a policy's rules can name. You can repeat this flag
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
        /// Restrict the key to asks that have this entry in their binding. You can repeat this flag
        #[arg(long, value_name = "KEY=VALUE", value_parser = binding_entry)]
        only: Vec<(String, String)>,
        /// Make the key expire after this long, such as 12h or 90d [default: never]
        #[arg(long, value_name = "DURATION", value_parser = parse_seconds)]
        ttl: Option<u32>,
        /// Say what the key is for, such as laptop
        #[arg(long, value_name = "TEXT")]
        label: Option<String>,
        /// Give the key this id of your own, so that repeating the command makes no second key
        #[arg(long, value_name = "UUID")]
        id: Option<Uuid>,
        #[command(flatten)]
        target: InWorkspace,
    },
    /// Revoke a key, and end its streams and sessions
    Revoke {
        /// Give the whole id, or its last 8 or more digits as the list shows them
        #[arg(required_unless_present = "secret")]
        id: Option<String>,
        /// Revoke the key whose secret is on standard input. This needs no admin's key, and no other key at all
        #[arg(long, conflicts_with_all = ["id", "workspace"])]
        secret: bool,
        #[command(flatten)]
        target: InWorkspace,
    },
}

impl Keys {
    pub(super) async fn run(self) -> Result<()> {
        match self.command.unwrap_or(KeysCommand::List(self.list)) {
            KeysCommand::List(InWorkspace { workspace, common }) => {
                keys::list(&common.server.client(ADMIN)?, workspace.as_deref(), common.json).await
            }
            KeysCommand::Create { name, role, groups, only, ttl, label, id, target } => {
                let InWorkspace { workspace, common } = target;
                let groups = (!groups.is_empty()).then_some(groups);
                let only = (!only.is_empty()).then(|| only.into_iter().collect());
                let new = NewKey { name, role, groups, workspace, only, ttl_seconds: ttl, label, id };
                keys::create(&common.server.client(ADMIN)?, &new, common.json).await
            }
            KeysCommand::Revoke { id: None, target: InWorkspace { common, .. }, .. } => {
                let own = common.server.signed_in()?;
                let secret = input::read_secret("The secret to revoke (it is not shown): ")?;
                let client =
                    own.map_or_else(|| Client::new(common.server.url(), Some(secret.clone())), Ok)?;
                keys::revoke_secret(&client, &secret, common.json).await
            }
            KeysCommand::Revoke { id: Some(id), target: InWorkspace { workspace, common }, .. } => {
                keys::revoke(&common.server.client(ADMIN)?, workspace.as_deref(), &id, common.json).await
            }
        }
    }
}

#[derive(clap::Args)]
pub(super) struct Principal {
    /// Give an agent's name. With an admin's key, you can also give a person's name
    name: String,
    #[command(flatten)]
    target: InWorkspace,
}

impl Principal {
    pub(super) async fn set_suspended(self, suspended: bool) -> Result<()> {
        let InWorkspace { workspace, common } = self.target;
        let client = common.server.client(OPERATOR)?;
        principals::set_suspended(&client, workspace.as_deref(), self.name.trim(), suspended, common.json)
            .await
    }
}
