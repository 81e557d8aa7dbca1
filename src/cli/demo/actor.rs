//! A scripted agent: it asks, consumes and reports for real, and only pretends to act.

use anyhow::{Result, bail};
use askd_client::agent::{Agent, Approval, Notice, Refusal, Request};
use askd_client::client::Client;
use askd_core::model::ask::OutcomeStatus;
use askd_core::present::visible;
use tokio_util::sync::CancellationToken;

use crate::cli::say;

pub(super) struct Actor {
    name: &'static str,
    agent: Agent,
    /// Cancelled once its first ask is in the inbox.
    pub(super) has_asked: CancellationToken,
}

/// How an ask ended.
pub(super) enum Turn {
    Done(Approval),
    Denied { reason: Option<String> },
    Expired,
}

impl Actor {
    pub(super) fn new(name: &'static str, client: Client) -> Self {
        Self { name, agent: Agent::new(client), has_asked: CancellationToken::new() }
    }

    pub(super) fn say(&self, what: &str) -> Result<()> {
        say(format_args!("{:>8}  {}", self.name, visible(what)))
    }

    /// `act` says what the agent would do with the approval.
    pub(super) async fn attempt(
        &self,
        mut request: Request,
        act: impl Fn(&Approval) -> String,
    ) -> Result<Turn> {
        request.binding.push(("session".into(), format!("{}-1", self.name)));
        let title = request.title.clone().unwrap_or_default();
        let notify = |notice: Notice<'_>| {
            if let Notice::Pending { .. } = notice {
                // With nobody reading, the next line fails too, and ends the demo.
                let _ = self.say(&format!("asks: {title}"));
                self.has_asked.cancel();
            }
        };
        match self.agent.ask(&request, std::future::pending(), notify).await {
            Ok(approval) => {
                let did = act(&approval);
                let note = format!("Pretended to {did}.");
                let note: String = note.chars().take(1_000).collect();
                self.agent.report(approval.id, OutcomeStatus::Succeeded, Some(&note)).await?;
                self.say(&format!("{} by {}; pretends to {did}", how(&approval), approval.by))?;
                Ok(Turn::Done(approval))
            }
            Err(refusal) => {
                let line = refusal.to_string();
                let turn = match refusal {
                    Refusal::Denied { reason, .. } => Turn::Denied { reason },
                    Refusal::Expired { .. } => Turn::Expired,
                    _ => bail!("the agent {} failed: {}", self.name, visible(&line)),
                };
                self.say(&line).map(|()| turn)
            }
        }
    }
}

fn how(approval: &Approval) -> &'static str {
    match approval.answer.get("via").and_then(|via| via.as_str()) {
        Some("grant") => "did not have to wait, thanks to a grant",
        _ if approval.edited => "edited and approved",
        _ => "approved",
    }
}
