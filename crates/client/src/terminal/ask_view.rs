//! An ask, prepared for showing in full or as one row of a list.

use std::ops::Deref;

use anyhow::{Result, anyhow, ensure};
use askd_core::api::Ask;
use askd_core::json::JsonText;
use askd_core::model::{Digest, Kind, Scope, Timestamp};
use askd_core::present::{self, Size, Tally, View};
use uuid::Uuid;

use super::line::{Line, Style};
use super::{ids, now, time_until};
use crate::client::Client;

/// An ask, with the action that people are answering. After an edit, that is the edited action.
pub(super) struct AskView {
    ask: Ask,
    /// The questions or the plan, which answering needs. Any other action is [`View::Fields`] here, and is parsed only
    /// while it is drawn.
    pub(super) form: View<'static>,
    pub(super) size: Size,
    /// What the first voter chose, if later ones must choose the same.
    pub(super) agreement: Option<String>,
    pub(super) shown_digest: Digest,
}

impl Deref for AskView {
    type Target = Ask;

    fn deref(&self) -> &Ask {
        &self.ask
    }
}

impl AskView {
    pub(super) fn new(ask: Ask) -> Self {
        let (arguments, shown_digest) = ask.current();
        let (size, mut form, mut agreement) = (Size::of(arguments), View::Fields, None);
        if ask.kind != Kind::Approval {
            let arguments = arguments.to_json();
            form = match present::action(ask.kind, &ask.action.name, &arguments).view {
                View::Plan { markdown, modes } => View::Plan { markdown, modes },
                View::Questions(questions) => View::Questions(questions),
                _ => View::Fields,
            };
            agreement = ask
                .votes
                .first()
                .and_then(|first| present::agreement(ask.kind, &arguments, &first.by, first.mode.as_deref()));
        }
        Self { ask, form, size, agreement, shown_digest }
    }

    pub(super) async fn fetch(client: &Client, id: Uuid) -> Result<Self> {
        Ok(Self::new(client.ask(id, 0).send().await?))
    }

    /// Who proposed the edit that is shown. This is `None` once the edit has been approved.
    pub(super) fn editor(&self) -> Option<&str> {
        self.proposed.as_ref().map(|edit| edit.by.as_str())
    }

    pub(super) fn has_approved_edit(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.arguments.is_some())
    }

    pub(super) fn short_id(&self) -> String {
        ids::short(self.id)
    }

    /// How the ask ended, such as "was denied by ops 5s ago."
    pub(super) fn ending(&self) -> String {
        present::ending_of_reply(self, now())
    }

    /// Makes the server's check early, so that nobody is asked to confirm a grant that cannot be given.
    pub(super) fn check_grant(&self, scope: Scope) -> Result<()> {
        ensure!(!self.needs_person, "this ask cannot be granted, because it needs a person each time");
        let checked =
            scope.check(self.kind, &self.binding, self.policy_route().as_ref(), self.proposed.is_some());
        checked.map_err(|invalid| match invalid.pointer.as_str() {
            "/grant/scope" => anyhow!("this ask cannot be granted for a session, because it has no session"),
            _ => anyhow!("this ask cannot be granted: {}", invalid.detail),
        })
    }
}

/// An action's arguments on one line.
pub(super) fn summary(kind: Kind, name: &str, arguments: &JsonText) -> Line {
    let summary = present::summary(kind, name, arguments);
    Line::plain(&summary.text).and(Style::Warning, if summary.more { " …" } else { "" })
}

/// What a list shows of an ask.
pub(super) struct AskRow {
    pub(super) id: Uuid,
    pub(super) agent: String,
    pub(super) name: String,
    pub(super) summary: Line,
    /// The state of its votes and edits, such as "1 of 2 from finance, edited".
    pub(super) progress: Option<String>,
    pub(super) created_at: Timestamp,
    expires_at: Timestamp,
}

impl AskRow {
    pub(super) fn new(ask: &Ask) -> Self {
        let progress = [
            ask.escalated.then(|| "escalated".to_owned()),
            Tally::of_reply(ask).brief(),
            ask.proposed.as_ref().map(|_| "edited".to_owned()),
            ask.route.as_ref().and_then(|route| route.error.as_ref()).map(|_| "rule failed".to_owned()),
        ];
        Self {
            id: ask.id,
            agent: ask.requested_by.clone(),
            name: ask.action.name.clone(),
            summary: summary(ask.kind, &ask.action.name, ask.current().0),
            progress: progress.into_iter().flatten().reduce(|all, next| format!("{all}, {next}")),
            created_at: ask.created_at,
            expires_at: ask.expires_at,
        }
    }

    /// The agent, the time left, the progress if the list has a column for it, the action and the summary.
    pub(super) fn cells(&self, with_progress: bool) -> Vec<Line> {
        let progress = || Line::of(Style::Warning, self.progress.as_deref().unwrap_or_default());
        [Line::plain(&self.agent).clip(16), Line::plain(&time_until(self.expires_at))]
            .into_iter()
            .chain(with_progress.then(progress))
            .chain([Line::of(Style::Strong, &self.name).clip(20), self.summary.clone()])
            .collect()
    }
}
