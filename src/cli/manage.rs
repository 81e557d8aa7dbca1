//! `askd grants` and `askd keys`, which list if they are given no subcommand, and `askd suspend` and `askd resume`.

use anyhow::Result;
use askd_client::terminal::keys::{self, NewKey};
use askd_client::terminal::{grants, principals};
use askd_core::model::role::Role;

use super::operator::{Common, Listing, OPERATOR, Target, word};
use super::{binding, duration};

pub(super) const ADMIN: &str = "an admin's";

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
    /// End a grant, and its approvals that are not yet consumed
    Revoke(Target),
}

#[derive(clap::Args)]
struct GrantList {
    /// Include those that have ended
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
    /// List the keys, revoked and expired ones too
    List(InWorkspace),
    /// Make a key, and print its secret
    Create {
        /// The principal. It may hold several keys, all with one role and the same groups
        name: String,
        /// What it may do
        #[arg(long, value_parser = word::<Role>())]
        role: Role,
        /// A group that the principal is in, for a policy's rules. May be repeated
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
        /// Confine it to asks with this entry in their binding. May be repeated
        #[arg(long, value_name = "KEY=VALUE", value_parser = binding::entry)]
        only: Vec<(String, String)>,
        /// How long it lasts, such as 12h or 90d [default: for ever]
        #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
        ttl: Option<u32>,
        #[command(flatten)]
        place: InWorkspace,
    },
    /// End a key, and its streams and sessions
    Revoke {
        /// The whole id, or its last 8 or more digits, as the list shows it
        id: String,
        #[command(flatten)]
        place: InWorkspace,
    },
}

#[derive(clap::Args)]
struct InWorkspace {
    /// Another workspace than the key's own. For the root key only
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Keys {
    pub(super) async fn run(self) -> Result<()> {
        match self.command.unwrap_or(KeysCommand::List(self.list)) {
            KeysCommand::List(InWorkspace { workspace, common }) => {
                keys::list(&common.server.client(ADMIN)?, workspace.as_deref(), common.json).await
            }
            KeysCommand::Create {
                name,
                role,
                groups,
                only,
                ttl,
                place: InWorkspace { workspace, common },
            } => {
                let new = NewKey { name, role, groups, only: only.into_iter().collect(), ttl_seconds: ttl };
                keys::create(&common.server.client(ADMIN)?, workspace.as_deref(), new, common.json).await
            }
            KeysCommand::Revoke { id, place: InWorkspace { workspace, common } } => {
                keys::revoke(&common.server.client(ADMIN)?, workspace.as_deref(), &id, common.json).await
            }
        }
    }
}

#[derive(clap::Args)]
pub(super) struct Principal {
    /// An agent's name or, with an admin's key, a person's
    name: String,
    #[command(flatten)]
    place: InWorkspace,
}

impl Principal {
    pub(super) async fn set_suspended(self, suspended: bool) -> Result<()> {
        let InWorkspace { workspace, common } = self.place;
        let client = common.server.client(OPERATOR)?;
        principals::set_suspended(&client, workspace.as_deref(), self.name.trim(), suspended, common.json)
            .await
    }
}
