//! The commands with which a person reads and answers asks.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use askd_client::terminal::answer::{self, Options};
use askd_client::terminal::viewer::Whose;
use askd_client::terminal::{self, asks, login, watch, workspaces};
use askd_core::model::time::parse_seconds;
use askd_core::model::{Decision, GrantTerms, Scope};

use super::args::{Common, Listing, OPERATOR, PERSON, Server, Target, enum_parser};
use super::{history, manage, people, policy, webhooks};

const LOGIN_URL_HELP: &str =
    "Sign in to the server at this address [default: the saved one, or http://127.0.0.1:8080]";

#[derive(clap::Subcommand)]
pub(super) enum Operator {
    /// Sign in to a server, so that your commands need no ASKD_KEY. It reads a token or your key from standard input
    #[command(mut_arg("url", |url| url.help(LOGIN_URL_HELP)))]
    Login(Server),
    /// End the sign-in that `askd login` saved
    Logout,
    /// Show whose key or sign-in the commands use
    Whoami(Common),
    /// List the asks that are waiting for your answer, oldest first
    Pending(Waiting),
    /// Show an ask in full
    Show(Target),
    /// Approve an ask, or answer its questions
    Approve(Approve),
    /// Deny an ask
    Deny(Deny),
    /// Follow the pending asks, and answer them by pressing keys
    Watch(Waiting),
    /// Search all asks, newest first, or export them
    Search(history::Search),
    /// Permanently erase the arguments and text of one ask, or of all of one user's asks
    Erase(history::Erase),
    /// Show your email and push notifications, or switch them off or on
    Notifications(people::Notifications),
    /// List, show or revoke grants
    Grants(manage::Grants),
    /// List, show, invite or change people
    People(people::People),
    /// Stop an agent or a person immediately, until you resume them
    Suspend(manage::Principal),
    /// Let a suspended agent or person work again
    Resume(manage::Principal),
    /// List, create or revoke keys
    Keys(manage::Keys),
    /// List the workspaces. Only the root key may do this
    Workspaces(Common),
    /// List, add, replay, rotate or remove webhooks
    Webhooks(webhooks::Webhooks),
    /// Apply, show, check, test, try or suggest the rules that allow an action, deny it or ask a person
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
}

#[derive(clap::Args)]
pub(super) struct Waiting {
    /// Include only the asks that you can answer. This is the default for an operator or an admin, except with --json
    #[arg(long, conflicts_with = "all")]
    mine: bool,
    /// Include the asks that are waiting for someone else
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    list: Listing,
}

impl Waiting {
    fn split(self) -> (Whose, Listing) {
        match (self.mine, self.all) {
            (true, _) => (Whose::Mine, self.list),
            (_, true) => (Whose::All, self.list),
            _ => (Whose::Default, self.list),
        }
    }
}

#[derive(clap::Args)]
pub(super) struct Answer {
    /// Give a reason, which the agent sees
    #[arg(long, short, value_name = "TEXT")]
    reason: Option<String>,
    /// Answer only if the ask has this digest, which `askd show` prints
    #[arg(long)]
    digest: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub(super) struct Deny {
    /// Also deny the same action for the rest of its session, without asking
    #[arg(long)]
    for_session: bool,
    #[command(flatten)]
    answer: Answer,
}

#[derive(clap::Args)]
pub(super) struct Approve {
    /// Skip the confirmation. Without this flag, a terminal shows the ask and waits for a yes
    #[arg(long, short)]
    yes: bool,
    /// Also approve the same action from now on, in this session or in every session
    #[arg(long, value_name = "SCOPE", value_parser = enum_parser::<Scope>(), conflicts_with_all = ["edit", "arguments"])]
    grant: Option<Scope>,
    /// Let the grant cover more, such as a command's prefix. Give a number that `askd show` lists [default: 1]
    #[arg(long, value_name = "NUMBER", requires = "grant", value_parser = clap::value_parser!(u8).range(1..))]
    covers: Option<u8>,
    /// Make the grant last this long [default: 12h for a session, or else 30d]
    #[arg(long, value_name = "DURATION", value_parser = parse_seconds, requires = "grant")]
    grant_ttl: Option<u32>,
    /// Let the grant approve at most this many more asks [default: any number]
    #[arg(long, value_name = "COUNT", requires = "grant", value_parser = clap::value_parser!(u32).range(1..))]
    max_uses: Option<u32>,
    /// Change the arguments or the plan in $EDITOR first
    #[arg(long, conflicts_with = "arguments")]
    edit: bool,
    /// Approve the JSON object in this file instead of the agent's arguments. Give - to read standard input
    #[arg(long, value_name = "FILE")]
    arguments: Option<PathBuf>,
    /// Answer one of the ask's questions. You can repeat this flag
    #[arg(long = "answer", value_name = "HEADER=CHOICE")]
    answers: Vec<String>,
    /// Choose one of the modes that a plan offers
    #[arg(long)]
    mode: Option<String>,
    #[command(flatten)]
    answer: Answer,
}

impl Operator {
    pub(super) async fn run(self) -> ExitCode {
        self.dispatch()
            .await
            .inspect_err(terminal::print_error)
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    }

    async fn dispatch(self) -> Result<()> {
        match self {
            Self::Login(server) => login::login(&server.login_url()).await,
            Self::Logout => login::logout().await,
            Self::Whoami(common) => {
                terminal::people::whoami(&common.server.client(PERSON)?, common.json).await
            }
            Self::Pending(waiting) => {
                let (whose, list) = waiting.split();
                asks::pending(&list.common.server.client(OPERATOR)?, &list.filter(), whose, list.common.json)
                    .await
            }
            Self::Show(Target { id, common }) => {
                asks::show(&common.server.client(OPERATOR)?, &id, common.json).await
            }
            Self::Approve(approve) => approve.run().await,
            Self::Deny(Deny { for_session, answer }) => {
                answer.run(Decision::Deny, Options { for_session, ..Options::default() }).await
            }
            Self::Watch(waiting) => {
                let (whose, list) = waiting.split();
                let (client, stop) =
                    (list.common.server.client(OPERATOR)?, askd_server::commands::cancel_on_stop()?);
                watch::run(&client, &list.filter(), whose, list.common.json, stop).await
            }
            Self::Search(search) => search.run().await,
            Self::Erase(erase) => erase.run().await,
            Self::Notifications(notifications) => notifications.run().await,
            Self::Grants(grants) => grants.run().await,
            Self::People(people) => people.run().await,
            Self::Workspaces(common) => {
                workspaces::list(&common.server.client("the root")?, common.json).await
            }
            Self::Suspend(principal) => principal.set_suspended(true).await,
            Self::Resume(principal) => principal.set_suspended(false).await,
            Self::Keys(keys) => keys.run().await,
            Self::Webhooks(webhooks) => webhooks.run().await,
            Self::Policy(command) => command.run().await,
        }
    }
}

impl Answer {
    async fn run(self, decision: Decision, options: Options) -> Result<()> {
        let Target { id, common } = self.target;
        let options = Options { reason: self.reason, digest: self.digest, json: common.json, ..options };
        answer::run(&common.server.client(OPERATOR)?, &id, decision, options).await
    }
}

impl Approve {
    async fn run(self) -> Result<()> {
        let grant = self.grant.map(|scope| GrantTerms {
            scope,
            ttl_seconds: self.grant_ttl.unwrap_or(scope.default_ttl_seconds()),
            max_uses: self.max_uses,
            pattern: None,
        });
        let options = Options {
            grant,
            covers: self.covers,
            mode: self.mode,
            edit: self.edit,
            arguments_file: self.arguments,
            answers: self.answers,
            confirm: !self.yes,
            ..Options::default()
        };
        self.answer.run(Decision::Approve, options).await
    }
}
