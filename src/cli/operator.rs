//! The commands with which a person reads and answers asks.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use askd_client::terminal::answer::{self, Options};
use askd_client::terminal::{self, asks, watch};
use askd_core::model::time::parse_seconds;
use askd_core::model::{Decision, GrantTerms, Scope};

use super::args::{Listing, OPERATOR, Target, enum_parser};
use super::{manage, policy, webhooks};

#[derive(clap::Subcommand)]
pub(super) enum Operator {
    /// List the asks that are waiting for an answer, oldest first
    Pending(Listing),
    /// Show an ask in full
    Show(Target),
    /// Approve an ask, or answer its questions
    Approve(Approve),
    /// Deny an ask
    Deny(Deny),
    /// Follow the pending asks, and answer them by pressing keys
    Watch(Listing),
    /// List, show or revoke grants
    Grants(manage::Grants),
    /// Stop an agent or a person immediately, until you resume them
    Suspend(manage::Principal),
    /// Let a suspended agent or person work again
    Resume(manage::Principal),
    /// List, create or revoke keys
    Keys(manage::Keys),
    /// List, add, replay, rotate or remove webhooks
    Webhooks(webhooks::Webhooks),
    /// Apply, show, check, test, try or suggest the rules that allow an action, deny it or ask a person
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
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
            Self::Pending(list) => {
                asks::pending(&list.common.server.client(OPERATOR)?, &list.filter(), list.common.json).await
            }
            Self::Show(Target { id, common }) => {
                asks::show(&common.server.client(OPERATOR)?, &id, common.json).await
            }
            Self::Approve(approve) => approve.run().await,
            Self::Deny(Deny { for_session, answer }) => {
                answer.run(Decision::Deny, Options { for_session, ..Options::default() }).await
            }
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
