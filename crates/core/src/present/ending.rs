//! How an ask ended, in the words that the inbox, the terminal and Slack all use.

use super::routing::{join, rule_of};
use super::visible;
use crate::model::answer::{Decision, Via};
use crate::model::ask::{Ask, Cause, State};

/// The facts of an answer that decide its wording.
pub struct AnswerSummary<'a> {
    pub decision: Decision,
    pub via: Via,
    pub by: &'a str,
    pub voters: Vec<&'a str>,
    pub is_edited: bool,
    /// Who made the edit, who need not be among the voters. The API does not say.
    pub editor: Option<&'a str>,
    /// Whether it answers questions.
    pub has_answers: bool,
}

impl<'a> AnswerSummary<'a> {
    /// `None` if the ask has no answer.
    pub fn of(ask: &'a Ask) -> Option<Self> {
        ask.answer.as_ref().map(|answer| Self {
            decision: answer.decision,
            via: answer.via,
            by: &answer.by,
            voters: ask.approvers(),
            is_edited: answer.edited_digest.is_some(),
            editor: ask.editor(),
            has_answers: answer.remarks.answers.is_some(),
        })
    }

    /// The words before [`Self::who`], such as "Approved under a grant given by".
    pub fn how(&self) -> String {
        let words = match (self.decision, self.via) {
            (Decision::Approve, Via::Policy) => "Allowed by the rule",
            (Decision::Deny, Via::Policy) => "Denied by the rule",
            (Decision::Deny, _) => "Denied by",
            (Decision::Approve, Via::Grant) => "Approved under a grant given by",
            (Decision::Approve, _) if self.is_edited => match self.editor {
                Some(editor) if self.voters == [editor] => "Approved with edits by",
                Some(editor) => return format!("Edited by {}, and approved by", visible(editor)),
                None => "Approved, after an edit, by",
            },
            (Decision::Approve, _) if self.has_answers => "Answered by",
            (Decision::Approve, _) => "Approved by",
        };
        words.to_owned()
    }

    /// The rule, the person, or all of several approvers. A name can hold hidden characters.
    pub fn who(&self) -> String {
        match self.via {
            Via::Policy => rule_of(self.by).to_owned(),
            _ if self.is_joint() => join(&self.voters, "and"),
            _ => self.by.to_owned(),
        }
    }

    /// Whether several people approved. The answer's reason is then only the last one's, and is shown with their vote.
    pub fn is_joint(&self) -> bool {
        self.decision == Decision::Approve && self.via == Via::Operator && self.voters.len() > 1
    }
}

/// How far an ask had got when it expired.
#[derive(Clone, Copy)]
pub enum Stage {
    Unanswered,
    Voted,
    Approved,
    /// It had no answer, and may have had votes. A stream's `resolved` frame does not say.
    Pending,
}

impl Stage {
    pub fn of(ask: &Ask) -> Self {
        match (&ask.answer, ask.votes.is_empty()) {
            (Some(_), _) => Self::Approved,
            (None, false) => Self::Voted,
            (None, true) => Self::Unanswered,
        }
    }
}

/// Why an ask expired, as a sentence.
pub fn expiry(cause: Cause, stage: Stage) -> &'static str {
    match (cause, stage) {
        (Cause::Deadline, Stage::Unanswered) => "Nobody answered in time, so it has expired.",
        (Cause::Deadline, Stage::Voted) => "Too few approved in time, so it has expired.",
        (Cause::Deadline, Stage::Pending) => "It was not approved in time, so it has expired.",
        (Cause::Deadline, Stage::Approved) => "The approval expired unused.",
        (Cause::Cancelled, _) => "The agent has cancelled this ask.",
        (Cause::Revoked, _) => "This ask has been revoked.",
        (Cause::Suspended, _) => "This ask ended when its agent was suspended.",
        (Cause::Restored, _) => {
            "The database was restored, which ended this approval. It may have been used before."
        }
    }
}

/// The same in a word, for a badge or a timeline.
pub fn expiry_label(cause: Cause) -> &'static str {
    match cause {
        Cause::Deadline | Cause::Restored => "Expired",
        Cause::Cancelled => "Cancelled",
        Cause::Revoked => "Revoked",
        Cause::Suspended => "Suspended",
    }
}

/// What has become of an ask that is no longer pending, in whole sentences that are safe to print.
pub fn ending(ask: &Ask) -> String {
    let answered =
        AnswerSummary::of(ask).map(|verdict| format!("{} {}.", verdict.how(), visible(&verdict.who())));
    let expired = ask.cause.map(|cause| expiry(cause, Stage::of(ask)));
    let used = (ask.state == State::Consumed).then_some("The agent has used the approval.");
    answered.as_deref().into_iter().chain(expired).chain(used).collect::<Vec<_>>().join(" ")
}
