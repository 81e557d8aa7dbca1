//! `askd people` and `askd notifications`. Without a subcommand, each prints what there is.

use anyhow::Result;
use askd_client::terminal::{devices, notifications, people};
use askd_core::api::{NewInvitation, PrincipalUpdate};
use askd_core::model::{Channel, Role};

use super::args::{ADMIN, Common, InWorkspace, PERSON, enum_parser};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct People {
    #[command(subcommand)]
    command: Option<PeopleCommand>,
    #[command(flatten)]
    list: InWorkspace,
}

#[derive(clap::Subcommand)]
enum PeopleCommand {
    /// List the people and agents, including those who have lost access
    List(InWorkspace),
    /// Show a person or an agent, with their keys and devices
    Show(Named),
    /// Print a one-time link that gives a person a key and signs them in
    Invite {
        /// Give the person this role, which can be any but agent and portal
        #[arg(long, value_parser = enum_parser::<Role>())]
        role: Role,
        /// Put the person in this group, which a policy's rules can name. You can repeat this flag
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
        /// Notify the person of asks at this address. askd does not send the link there
        #[arg(long, value_name = "ADDRESS")]
        email: Option<String>,
        #[command(flatten)]
        person: Named,
    },
    /// Change a person's role, groups, email address or aliases. What you leave out stays as it is
    Set {
        #[command(flatten)]
        changes: Changes,
        #[command(flatten)]
        person: Named,
    },
    /// Stop sending push messages to a device. Anyone can remove their own
    RemoveDevice {
        #[command(flatten)]
        person: Named,
        /// Give the device's id, as `askd people show` or `askd notifications` lists it
        id: String,
    },
}

#[derive(clap::Args)]
struct Named {
    /// Give the person's name
    name: String,
    #[command(flatten)]
    target: InWorkspace,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
struct Changes {
    /// Give the person this role. Only a person's role can change, and only to another person's role
    #[arg(long, value_parser = enum_parser::<Role>())]
    role: Option<Role>,
    /// Replace all of their groups with this one. Repeat this flag for several
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,
    /// Take them out of every group
    #[arg(long, conflicts_with = "groups")]
    no_groups: bool,
    /// Notify them of asks at this address
    #[arg(long, value_name = "ADDRESS")]
    email: Option<String>,
    /// Remove their email address
    #[arg(long, conflicts_with = "email")]
    no_email: bool,
    /// Replace all of their names in other systems, such as a forge login, with this one. Repeat this flag for several
    #[arg(long = "alias", value_name = "ALIAS")]
    aliases: Vec<String>,
    /// Remove all of their aliases
    #[arg(long, conflicts_with = "aliases")]
    no_aliases: bool,
}

impl From<Changes> for PrincipalUpdate {
    fn from(changes: Changes) -> Self {
        let list = |items: Vec<String>, is_cleared| (is_cleared || !items.is_empty()).then_some(items);
        Self {
            role: changes.role,
            groups: list(changes.groups, changes.no_groups),
            email: (changes.no_email || changes.email.is_some()).then_some(changes.email),
            aliases: list(changes.aliases, changes.no_aliases),
        }
    }
}

impl People {
    pub(super) async fn run(self) -> Result<()> {
        match self.command.unwrap_or(PeopleCommand::List(self.list)) {
            PeopleCommand::List(InWorkspace { workspace, common }) => {
                people::list(&common.server.client(ADMIN)?, workspace.as_deref(), common.json).await
            }
            PeopleCommand::Show(Named { name, target: InWorkspace { workspace, common } }) => {
                people::show(&common.server.client(ADMIN)?, workspace.as_deref(), name.trim(), common.json)
                    .await
            }
            PeopleCommand::Invite { person: Named { name, target }, role, groups, email } => {
                let InWorkspace { workspace, common } = target;
                let groups = (!groups.is_empty()).then_some(groups);
                let new = NewInvitation { name, role, groups, email, workspace };
                people::invite(&common.server.client(ADMIN)?, &new, common.json).await
            }
            PeopleCommand::Set { person: Named { name, target }, changes } => {
                let (client, workspace) = (target.common.server.client(ADMIN)?, target.workspace.as_deref());
                people::set(&client, workspace, name.trim(), &changes.into(), target.common.json).await
            }
            PeopleCommand::RemoveDevice { person: Named { name, target }, id } => {
                let (client, workspace) = (target.common.server.client(ADMIN)?, target.workspace.as_deref());
                devices::remove(&client, workspace, name.trim(), &id, target.common.json).await
            }
        }
    }
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Notifications {
    #[command(subcommand)]
    command: Option<NotificationsCommand>,
    #[command(flatten)]
    show: Common,
}

#[derive(clap::Subcommand)]
enum NotificationsCommand {
    /// Switch a channel off for yourself
    Off(Channels),
    /// Switch a channel on again
    On(Channels),
}

#[derive(clap::Args)]
struct Channels {
    /// Give one channel or both
    #[arg(required = true, value_name = "CHANNEL", value_parser = enum_parser::<Channel>())]
    channels: Vec<Channel>,
    #[command(flatten)]
    common: Common,
}

impl Notifications {
    pub(super) async fn run(self) -> Result<()> {
        let (Channels { channels, common }, is_muted) = match self.command {
            Some(NotificationsCommand::Off(channels)) => (channels, true),
            Some(NotificationsCommand::On(channels)) => (channels, false),
            None => return notifications::show(&self.show.server.client(PERSON)?, self.show.json).await,
        };
        notifications::set_muted(&common.server.client(PERSON)?, &channels, is_muted, common.json).await
    }
}
