//! A scripted agent. It really asks, consumes and reports, but only pretends to act.

use anyhow::{Result, bail};
use askd_client::{Agent, Approval, Client, Notice, Refusal};
use askd_core::api::NewAsk;
use askd_core::model::binding::SESSION;
use askd_core::model::{OutcomeStatus, Via};
use askd_core::present::visible;
use tokio_util::sync::CancellationToken;

use crate::cli::print_line;

pub(super) struct ScriptedAgent {
    name: &'static str,
    agent: Agent,
    /// This is cancelled once the agent's first ask is in the inbox.
    pub(super) has_asked: CancellationToken,
}

pub(super) enum AskResult {
    Done(Box<Approval>),
    Denied { reason: Option<String> },
    Expired,
}

impl ScriptedAgent {
    pub(super) fn new(name: &'static str, client: Client) -> Self {
        Self { name, agent: Agent::new(client), has_asked: CancellationToken::new() }
    }

    pub(super) fn print_line(&self, what: &str) -> Result<()> {
        print_line(format_args!("{:>8}  {}", self.name, visible(what)))
    }

    /// `act` says what the agent would do with the approval.
    pub(super) async fn attempt(
        &self,
        request: NewAsk,
        act: impl Fn(&Approval) -> String,
    ) -> Result<AskResult> {
        let request = request.bind(SESSION, format!("{}-1", self.name));
        let title = request.title.clone().unwrap_or_default();
        let notify = |notice: Notice<'_>| {
            if let Notice::Pending { .. } = notice {
                // If standard output is closed, printing the next line fails too, which ends the demo.
                let _ = self.print_line(&format!("asks: {title}"));
                self.has_asked.cancel();
            }
        };
        match self.agent.ask_with(request, std::future::pending(), notify).await {
            Ok(approval) => {
                let did = act(&approval);
                let note = format!("Pretended to {did}.");
                let note: String = note.chars().take(1_000).collect();
                self.agent.report(approval.id, OutcomeStatus::Succeeded, Some(&note)).await?;
                self.print_line(&format!("{} by {}; pretends to {did}", how(&approval), approval.by))?;
                Ok(AskResult::Done(Box::new(approval)))
            }
            Err(refusal) => {
                let line = refusal.to_string();
                let result = match refusal {
                    Refusal::Denied { reason, .. } => AskResult::Denied { reason },
                    Refusal::Expired(_) => AskResult::Expired,
                    _ => bail!("the agent {} failed: {}", self.name, visible(&line)),
                };
                self.print_line(&line).map(|()| result)
            }
        }
    }
}

fn how(approval: &Approval) -> &'static str {
    match approval.answer.via {
        Via::Grant => "did not have to wait, thanks to a grant",
        _ if approval.edited => "edited and approved",
        _ => "approved",
    }
}
