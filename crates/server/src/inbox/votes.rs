//! How a policy routed an ask, who has approved it, and what is left for the reader to do.

use askd_core::api::Problem;
use askd_core::json::JsonText;
use askd_core::model::{Ask, Caller, Digest, FullAsk, Kind, Refusal, Right, State, VoidCause, Vote};
use askd_core::present::{self, Tally};
use maud::{Markup, html};

use super::text::{self, BoundedWriter, Flow};
use super::{restore, shown};

/// What a reader can do about a pending ask.
#[derive(PartialEq)]
pub(super) enum Eligibility {
    CanVote,
    /// They have voted, and can still deny or edit.
    Voted,
    /// They may not answer this ask, for the given reason.
    Barred(String),
    Auditor,
}

impl Eligibility {
    pub(super) fn of(caller: &Caller, ask: &Ask) -> Self {
        match ask.may_vote(caller) {
            _ if !caller.may(Right::Answer) => Self::Auditor,
            Err(Refusal::IsRequester) => Self::Barred("The agent is acting for you.".into()),
            Err(Refusal::NeedsEndUser) => Self::Barred("It is waiting for its end user.".into()),
            Err(refusal) => Self::Barred(Problem::from(refusal).detail),
            Ok(()) if ask.has_voted(&caller.name) => Self::Voted,
            Ok(()) => Self::CanVote,
        }
    }

    pub(super) fn may_deny(&self) -> bool {
        matches!(self, Self::CanVote | Self::Voted)
    }

    /// Whether this operator has nothing to add, so that the ask is waiting for other people.
    pub(super) fn is_for_others(&self) -> bool {
        matches!(self, Self::Voted | Self::Barred(_))
    }

    /// The name that the script compares. When it changes, the script fetches the ask again to update its buttons.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::CanVote => "free",
            Self::Voted => "voted",
            Self::Barred(_) => "barred",
            Self::Auditor => "auditor",
        }
    }

    /// Why there is no button to approve with.
    pub(super) fn explanation(&self) -> Option<String> {
        match self {
            Self::CanVote => None,
            Self::Voted => Some("Your approval is counted.".into()),
            Self::Barred(why) => Some(format!("You cannot answer this ask. {}", present::visible(why))),
            Self::Auditor => Some("An auditor can read an ask, but not answer it.".into()),
        }
    }
}

/// The action that people are answering: the agent's, or the last edit of it. After an approval, it is what can run.
pub(super) struct CurrentAction<'a> {
    pub(super) arguments: &'a JsonText,
    pub(super) digest: Digest,
    pub(super) editor: Option<&'a str>,
}

impl<'a> CurrentAction<'a> {
    pub(super) fn of(full: &'a FullAsk) -> Self {
        let FullAsk { ask, text, .. } = full;
        let arguments = full.proposed_arguments().or(full.approved_edit()).unwrap_or(&text.arguments);
        Self { arguments, digest: ask.digest_to_approve(), editor: ask.editor() }
    }
}

/// A value that changes with each vote or edit, with an escalation, and with whether the ask is the reader's to answer.
/// `stream.js` computes the same value from a frame, and so knows what is out of date.
pub(super) fn fingerprint(ask: &Ask, eligibility: &Eligibility) -> String {
    let edit = ask.proposed().into_iter().map(|edit| edit.digest.to_string());
    let flags = [ask.is_escalated.then_some("escalated"), eligibility.is_for_others().then_some("others")];
    let votes = ask.votes.iter().map(|vote| vote.at.to_string());
    Vec::from_iter(edit.chain(votes).chain(flags.into_iter().flatten().map(str::to_owned))).join(" ")
}

/// The badge in a row of the list that summarises the votes.
pub(super) fn badge(ask: &Ask, eligibility: &Eligibility) -> Markup {
    let has_failed = ask.route.as_ref().is_some_and(|route| route.error.is_some());
    let own = match eligibility {
        Eligibility::Voted => Some("yours is in"),
        Eligibility::Barred(_) => Some("not for you"),
        Eligibility::CanVote | Eligibility::Auditor => None,
    };
    let brief = Tally::of(ask).brief();
    let restored = ask.predates_restore.then_some("may have been answered");
    let denied = ask.denied_before().map(|_| "just denied");
    let is_warning = has_failed || restored.is_some() || denied.is_some() || ask.is_escalated;
    let notes = [
        restored,
        has_failed.then_some("rule failed"),
        denied,
        ask.is_escalated.then_some("escalated"),
        ask.proposed().map(|_| "edited"),
        brief.as_deref(),
        own,
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    html! {
        @if !notes.is_empty() {
            span.badge.warn[is_warning].info[!is_warning && own.is_none()] { (notes.join(" · ")) } " "
        }
    }
}

/// The notices beside the buttons: why a rule failed, who has approved and who is still needed.
pub(super) fn progress(full: &FullAsk) -> Markup {
    let ask = &full.ask;
    let agreement = ask.votes.first().filter(|_| ask.request.kind != Kind::Approval).and_then(|first| {
        let arguments = CurrentAction::of(full).arguments.to_json();
        present::agreement(ask.request.kind, &arguments, &first.by, first.remarks.mode.as_deref())
    });
    let (tally, failure) = (Tally::of(ask), ask.route.as_deref().and_then(present::unevaluated));
    let (needed, escalation) = (tally.needed(), ask.needs().escalation.as_ref().filter(|_| ask.is_escalated));
    html! {
        (restore::warning(ask))
        @if ask.state == State::Pending && (failure.is_some() || needed.is_some() || ask.why().is_some() || escalation.is_some()) {
            div.standing {
                @if let Some(escalation) = escalation {
                    p.notice.warn.escalated {
                        "Escalated to " (present::names(&escalation.groups)) " after "
                        (present::duration(escalation.after_seconds.into())) " with no decision."
                    }
                }
                @if let Some(why) = ask.why() { p.notice.why { (sentence(why)) } }
                @if let Some(needed) = needed {
                    p.notice.info.needed { @if let Some(given) = tally.given() { (given) " " } strong { (needed) } }
                }
                @if let Some(agreement) = agreement { p.notice { (agreement) } }
                @if let Some(failure) = failure { p.notice.warn { (failure) } }
            }
        }
    }
}

/// Renders one of askd's sentences, in which backticks mark the agent's words.
fn sentence(text: &str) -> Markup {
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (text::line(piece)) } } @else { (present::visible(piece)) }
        }
    }
}

pub(super) fn routed(ask: &Ask) -> Markup {
    html! {
        @if let Some(route) = &ask.route {
            p.routed {
                (present::routed(route))
                @if let Some(why) = ask.why().filter(|_| ask.state != State::Pending) { " " (sentence(why)) }
                @if let Some(why) = route.error.as_ref().filter(|_| ask.state != State::Pending) {
                    " It could not be evaluated. " (present::visible(why))
                }
            }
        }
    }
}

/// Lists each approval with its remarks, the void ones first. A single approval that decided the ask is shown as its
/// answer instead.
pub(super) fn approvals(ask: &Ask) -> Markup {
    let is_the_answer = ask.votes.len() == 1 && ask.votes[0].seq.is_none();
    let counted = if is_the_answer { &[] } else { &ask.votes[..] };
    let writer = &mut BoundedWriter::new();
    html! {
        @if !counted.is_empty() || !ask.void_votes.is_empty() {
            section {
                h3.label { "Approvals" }
                ol.votes {
                    @for void in &ask.void_votes { li.void {
                        (vote_summary(writer, &void.vote)) " "
                        span.badge { "void: " (match void.cause {
                            VoidCause::Edited => "the action was edited afterwards",
                            VoidCause::OtherChoice => "a later approval chose otherwise",
                            VoidCause::AccessLost => "they have lost access",
                        }) }
                    } }
                    @for vote in counted { li {
                        (vote_summary(writer, vote))
                        @if let Some(answers) = vote.remarks.answers.as_ref().filter(|_| ask.state == State::Pending) {
                            (shown::answers(writer, answers))
                        }
                    } }
                }
            }
        }
    }
}

fn vote_summary(writer: &mut BoundedWriter, vote: &Vote) -> Markup {
    html! {
        strong { (text::line(&vote.by)) }
        @if let Some(person) = &vote.remarks.on_behalf_of { " on behalf of " (text::line(person)) }
        @if let Some(reason) = &vote.remarks.reason { ": " q.prose { (writer.text(reason, Flow::Prose)) } }
    }
}
