//! The commands with which a person reads and answers asks.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use askd_client::terminal::answer::{self, Options, Reply};
use askd_client::terminal::{self, asks, watch};
use askd_core::model::answer::Decision;
use askd_core::model::grant::{GrantTerms, Scope};
use askd_core::model::string_enum::StringEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::server::Server;
use super::{binding, duration, manage, policy, webhooks};

pub(super) const OPERATOR: &str = "an operator's";

#[derive(clap::Subcommand)]
pub(super) enum Operator {
    /// List the asks that wait for an answer, oldest first
    Pending(Listing),
    /// Show all of an ask
    Show(Target),
    /// Approve an ask, or answer its questions
    Approve(Approve),
    /// Deny an ask
    Deny(Answer),
    /// Follow the pending asks, and answer them by key press
    Watch(Listing),
    /// List, show or revoke grants
    Grants(manage::Grants),
    /// Stop an agent or a person at once, until they are resumed
    Suspend(manage::Principal),
    /// Let a suspended agent or person work again
    Resume(manage::Principal),
    /// List, create or revoke keys
    Keys(manage::Keys),
    /// List, add, replay, rotate or remove webhooks
    Webhooks(webhooks::Webhooks),
    /// Apply, show, check or test the rules that allow, deny or ask
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
}

#[derive(clap::Args)]
#[command(next_display_order = 100)]
pub(super) struct Common {
    /// Print the API's JSON
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) server: Server,
}

#[derive(clap::Args)]
pub(super) struct Listing {
    /// Only this agent's
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only for this action
    #[arg(long, value_name = "NAME")]
    action: Option<String>,
    /// Only with this entry in the binding. May be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = binding::entry)]
    binding: Vec<(String, String)>,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Listing {
    pub(super) fn filter(&self) -> terminal::Filter {
        terminal::Filter {
            agent: self.agent.clone(),
            action: self.action.clone(),
            binding: self.binding.clone(),
        }
    }
}

#[derive(clap::Args)]
pub(super) struct Target {
    /// The whole id, or its last 8 or more digits, as lists show it
    pub(super) id: String,
    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(clap::Args)]
pub(super) struct Answer {
    /// Why. The agent sees it
    #[arg(long, short, value_name = "TEXT")]
    reason: Option<String>,
    /// Answer only if the ask has this digest, which `askd show` prints
    #[arg(long)]
    digest: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub(super) struct Approve {
    /// Do not show the ask and wait for a yes, as is done at a terminal
    #[arg(long, short)]
    yes: bool,
    /// Also approve the same action from now on, in this session or in any
    #[arg(long, value_name = "SCOPE", value_parser = word::<Scope>(), conflicts_with_all = ["edit", "arguments"])]
    grant: Option<Scope>,
    /// How long the grant lasts [default: 12h for a session, or else 30d]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, requires = "grant")]
    grant_ttl: Option<u32>,
    /// How many more asks the grant may approve [default: any number]
    #[arg(long, value_name = "COUNT", requires = "grant", value_parser = clap::value_parser!(u32).range(1..))]
    max_uses: Option<u32>,
    /// Change the arguments or the plan in $EDITOR first
    #[arg(long, conflicts_with = "arguments")]
    edit: bool,
    /// Approve these arguments instead: a file with a JSON object, or - for standard input
    #[arg(long, value_name = "FILE")]
    arguments: Option<PathBuf>,
    /// A choice for one of the ask's questions. May be repeated
    #[arg(long = "answer", value_name = "HEADER=CHOICE")]
    answers: Vec<String>,
    /// One of the modes that a plan offers
    #[arg(long)]
    mode: Option<String>,
    #[command(flatten)]
    answer: Answer,
}

/// Parses one of the API's words, and lists them in help and completions.
pub(super) fn word<W: StringEnum + Send + Sync>() -> impl TypedValueParser<Value = W> {
    PossibleValuesParser::new(W::ALL.iter().map(|word| word.as_str()))
        .try_map(|text| W::parse(&text).ok_or_else(W::choices))
}

impl Operator {
    pub(super) async fn run(self) -> ExitCode {
        self.dispatch()
            .await
            .inspect_err(terminal::complain)
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    }

    async fn dispatch(self) -> Result<()> {
        match self {
            Self::Pending(list) => {
                asks::pending(&list.common.server.client(OPERATOR)?, &list.filter(), list.common.json).await
            }
            Self::Show(Target { id, common }) => {
                asks::show(&common.server.client(OPERATOR)?, &id, common.json).await
            }
            Self::Approve(approve) => approve.run().await,
            Self::Deny(deny) => deny.run(Reply::new(Decision::Deny), Options::default()).await,
            Self::Watch(list) => {
                let client = list.common.server.client(OPERATOR)?;
                watch::run(
                    &client,
                    &list.filter(),
                    list.common.json,
                    askd_server::commands::cancel_on_stop()?,
                )
                .await
            }
            Self::Grants(grants) => grants.run().await,
            Self::Suspend(principal) => principal.set_suspended(true).await,
            Self::Resume(principal) => principal.set_suspended(false).await,
            Self::Keys(keys) => keys.run().await,
            Self::Webhooks(webhooks) => webhooks.run().await,
            Self::Policy(command) => command.run().await,
        }
    }
}

impl Answer {
    async fn run(self, reply: Reply, options: Options) -> Result<()> {
        let Target { id, common } = self.target;
        let reply = Reply { reason: self.reason, ..reply };
        let options = Options { digest: self.digest, json: common.json, ..options };
        answer::run(&common.server.client(OPERATOR)?, &id, reply, options).await
    }
}

impl Approve {
    async fn run(self) -> Result<()> {
        let grant = self.grant.map(|scope| GrantTerms {
            scope,
            ttl_seconds: self.grant_ttl.unwrap_or(scope.default_ttl_seconds()),
            max_uses: self.max_uses,
        });
        let options = Options {
            edit: self.edit,
            arguments_file: self.arguments,
            answers: self.answers,
            confirm: !self.yes,
            ..Options::default()
        };
        self.answer.run(Reply { grant, mode: self.mode, ..Reply::new(Decision::Approve) }, options).await
    }
}
