//! How an ask ended, in the words that the inbox, Slack, the terminal and the gates use.

use super::routing::rule_of;
use super::sentences::{join, quoted};
use super::{duration, visible};
use crate::api;
use crate::model::{Ask, Cause, Decision, State, Timestamp, Via};

/// The facts of an answer that decide its wording.
pub struct AnswerSummary<'a> {
    pub decision: Decision,
    pub via: Via,
    pub by: &'a str,
    pub voters: Vec<&'a str>,
    pub is_edited: bool,
    /// Who made the edit. They need not be among the voters, and the API does not name them.
    pub editor: Option<&'a str>,
    /// Whether it answers questions.
    pub has_answers: bool,
}

impl<'a> AnswerSummary<'a> {
    /// Returns `None` if the ask has no answer.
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

    /// Returns `None` if the ask has no answer.
    pub fn of_reply(ask: &'a api::Ask) -> Option<Self> {
        ask.answer.as_ref().map(|answer| Self::of_answer(answer, ask.voters()))
    }

    fn of_answer(answer: &'a api::Answer, voters: Vec<&'a str>) -> Self {
        Self {
            decision: answer.decision,
            via: answer.via,
            by: &answer.by,
            voters,
            is_edited: answer.arguments.is_some(),
            editor: None,
            has_answers: answer.answers.is_some(),
        }
    }

    /// The words before [`Self::who`], such as "Approved under a grant given by".
    pub fn how(&self) -> String {
        let words = match (self.decision, self.via) {
            (Decision::Approve, Via::Policy) => "Allowed by the rule",
            (Decision::Deny, Via::Policy) => "Denied by the rule",
            (Decision::Deny, Via::Grant) => "Denied for the session by",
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
        self.decision == Decision::Approve && self.via.is_person() && self.voters.len() > 1
    }
}

/// How far an ask had got when it expired.
#[derive(Clone, Copy)]
pub enum Stage {
    Unanswered,
    Voted,
    Approved,
    /// It had no answer, and may have had votes. A stream's `resolved` frame does not list votes.
    Pending,
}

impl Stage {
    pub fn of(ask: &Ask) -> Self {
        Self::new(ask.answer.is_some(), !ask.votes.is_empty())
    }

    pub fn of_reply(ask: &api::Ask) -> Self {
        Self::new(ask.answer.is_some(), !ask.votes.is_empty())
    }

    fn new(has_answer: bool, has_votes: bool) -> Self {
        match (has_answer, has_votes) {
            (true, _) => Self::Approved,
            (false, true) => Self::Voted,
            (false, false) => Self::Unanswered,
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

/// Why an ask expired, in one word for a badge or a timeline.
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
        AnswerSummary::of(ask).map(|summary| format!("{} {}.", summary.how(), visible(&summary.who())));
    let expired = ask.cause.map(|cause| expiry(cause, Stage::of(ask)));
    let used = (ask.state == State::Consumed).then_some("The agent has used the approval.");
    answered.as_deref().into_iter().chain(expired).chain(used).collect::<Vec<_>>().join(" ")
}

/// What has become of an ask, as the rest of a sentence about it: "was denied by ops 5s ago." A name in it can hold
/// hidden characters.
pub fn ending_of_reply(ask: &api::Ask, now: Timestamp) -> String {
    predicate(ask.answer.as_ref().zip(AnswerSummary::of_reply(ask)), ask.cause, Stage::of_reply(ask), now)
}

/// The same as [`ending_of_reply`], from a stream's `resolved` frame. That names only the last of several approvers.
pub fn ending_of_frame(frame: &api::Resolved, now: Timestamp) -> String {
    let answer = frame.answer.as_ref().map(|answer| (answer, AnswerSummary::of_answer(answer, Vec::new())));
    let stage = if answer.is_some() { Stage::Approved } else { Stage::Pending };
    predicate(answer, frame.cause, stage, now)
}

fn predicate(
    answer: Option<(&api::Answer, AnswerSummary<'_>)>,
    cause: Option<Cause>,
    stage: Stage,
    now: Timestamp,
) -> String {
    let answered = answer.map_or("is no longer pending".to_owned(), |(answer, summary)| {
        let details = (!summary.is_joint())
            .then(|| circumstances(answer.on_behalf_of.as_deref(), answer.at, answer.reason.as_deref(), now));
        format!("was {} {}{}", summary.how().to_lowercase(), summary.who(), details.unwrap_or_default())
    });
    let expired = cause.map(|cause| format!(" {}", expiry(cause, stage)));
    format!("{answered}.{}", expired.unwrap_or_default())
}

/// The words after the name of someone who answered or voted, such as ` for "u-7" 5s ago, saying "Fine."`.
pub fn circumstances(
    on_behalf_of: Option<&str>,
    at: Timestamp,
    reason: Option<&str>,
    now: Timestamp,
) -> String {
    let person = on_behalf_of.map(|name| format!(" for {}", quoted(name))).unwrap_or_default();
    let saying = reason.map(|reason| format!(", saying {}", quoted(reason))).unwrap_or_default();
    format!("{person} {} ago{saying}", duration(now.seconds_since(at) as u64))
}

/// What an agent is told of a denial. The name and the reason are not escaped.
pub fn denial(by: &str, reason: Option<&str>) -> String {
    format!("denied by {by}{}", reason.map(|reason| format!(": {reason}")).unwrap_or_default())
}

/// What an agent is told of an expiry.
pub fn expiry_reason(cause: Cause) -> &'static str {
    match cause {
        Cause::Deadline => "the ask expired at its deadline",
        Cause::Cancelled => "the ask was cancelled",
        Cause::Revoked => "the ask was revoked",
        Cause::Suspended => "the ask was ended by a suspension",
        Cause::Restored => "the ask expired when askd's database was restored",
    }
}
