//! Histories in which votes or the policy went wrong.

use askd_testkit::ValueExt;
use serde_json::{Value, json};

use super::{alter_fields, drop_events, drop_frame, find, is_about, rejects, rewrite_log};
use crate::check::Rule;
use crate::history::{Ask, AskFields, Call, FrameKind, History, Op, Reply, State, Subject, Tag, Via};
use crate::policies::MEMBERS;
use crate::workload::OPERATORS;

/// Every policy denies this payment.
const HUGE: Subject = Subject::Payment { amount: Some(50_000), requester: None };

/// Finds an ask that a policy routed.
fn an_ask(history: &History, test: impl Fn(&Ask, &AskFields) -> bool) -> Option<Tag> {
    history.ops.iter().find_map(|op| {
        let Call::Request(fields) = &op.call else { return None };
        let (ask, _) = history.end_state.asks.iter().find(|(ask, _)| ask.id == fields.id)?;
        (ask.route.is_some() && test(ask, fields)).then_some(ask.id)
    })
}

/// Finds a payment that ran unedited. Every policy requires several votes on it, from groups and not from its
/// requester.
fn a_large_payment(history: &History) -> Option<Tag> {
    an_ask(history, |ask, fields| {
        let requester = Some(Tag::of(MEMBERS[1].0));
        matches!(fields.subject, Subject::Payment { amount: Some(1_000..), requester: it } if it == requester)
            && (ask.state, ask.runs()) == (State::Consumed, ask.digest)
    })
}

fn an_edit_that_several_approved(history: &History) -> Option<Tag> {
    an_ask(history, |ask, _| ask.runs() != ask.digest && ask.tally.votes > 1)
}

fn a_payment_answered(history: &History, via: Via, approves: bool) -> Option<Tag> {
    an_ask(history, |ask, fields| {
        matches!(fields.subject, Subject::Payment { .. })
            && ask.answer.is_some_and(|answer| (answer.via, answer.approves) == (via, approves))
    })
}

fn alter_event(history: &mut History, id: Tag, kind: &str, alter: impl FnOnce(&mut Value)) -> Option<()> {
    rewrite_log(history, |events| events.iter_mut().find(|event| is_about(event, id, kind)).map(alter))
}

fn is_short_vote(op: &Op) -> bool {
    matches!(op.call, Call::Answer { edit: None, .. }) && op.is_fresh() && op.asks[0].state == State::Pending
}

#[test]
fn an_approval_short_of_the_count_is_rejected() {
    rejects(Rule::TooFewVotes, |history| {
        let id = a_large_payment(history)?;
        drop_events(history, |event| is_about(event, id, "ask.voted"))
    });
}

#[test]
fn a_vote_that_counted_for_an_edit_made_after_it_is_rejected() {
    rejects(Rule::TooFewVotes, |history| {
        let id = an_edit_that_several_approved(history)?;
        rewrite_log(history, |events| {
            let approval = events.iter().find(|it| is_about(it, id, "ask.approved"))?.clone();
            let is_edit = |event: &&mut Value| {
                is_about(event, id, "ask.voted") && event["digest"] == approval["digest"]
            };
            let edit = events.iter_mut().find(is_edit)?;
            (edit["type"], edit["data"]) =
                (approval["type"].clone(), edit["data"].plus(approval["data"].clone()));
            Some(())
        })
    });
}

#[test]
fn one_principal_counted_twice_is_rejected() {
    rejects(Rule::VoteCountedTwice, |history| {
        let id = a_large_payment(history)?;
        rewrite_log(history, |events| {
            let at = events.iter().position(|event| is_about(event, id, "ask.voted"))?;
            events.insert(at, events[at].clone());
            Some(())
        })
    });
}

#[test]
fn a_vote_from_outside_the_groups_or_from_the_requester_is_rejected() {
    for voter in [OPERATORS[0], MEMBERS[1].0] {
        rejects(Rule::IneligibleAnswer, |history| {
            let id = a_large_payment(history)?;
            alter_event(history, id, "ask.voted", |event| event["actor"] = json!(voter))
        });
    }
}

#[test]
fn a_deny_from_outside_the_groups_is_rejected() {
    rejects(Rule::IneligibleAnswer, |history| {
        let id = a_large_payment(history)?;
        alter_event(history, id, "ask.approved", |event| {
            (event["type"], event["actor"]) = (json!("ask.denied"), json!(OPERATORS[0]));
        })
    });
}

#[test]
fn an_ask_left_pending_with_enough_votes_is_rejected() {
    rejects(Rule::LeftPending, |history| {
        let id = a_large_payment(history)?;
        alter_event(history, id, "ask.approved", |event| event["type"] = json!("ask.voted"))
    });
}

#[test]
fn an_acknowledged_vote_that_was_lost_is_rejected_even_if_no_ask_showed_it() {
    rejects(Rule::ChangeLost, |history| {
        let mut vote = find(history, is_short_vote)?.clone();
        let Call::Answer { by, .. } = &mut vote.call else { return None };
        *by = Tag(7);
        history.ops.push(vote);
        Some(())
    });
}

#[test]
fn a_voter_told_twice_that_the_vote_was_new_is_rejected() {
    rejects(Rule::ChangeRepeated, |history| {
        let id = a_large_payment(history)?;
        let vote = find(history, |op| {
            op.call.ids() == [id] && matches!(op.call, Call::Answer { .. }) && op.is_fresh()
        });
        vote.cloned().map(|op| history.ops.push(op))
    });
}

#[test]
fn a_vote_that_was_refused_and_counted_is_rejected() {
    rejects(Rule::ChangeUnrequested, |history| {
        let Call::Answer { id, by, .. } = find(history, is_short_vote)?.call else { return None };
        let is_same =
            |op: &&mut Op| matches!(op.call, Call::Answer { id: on, by: who, .. } if (on, who) == (id, by));
        history.ops.iter_mut().filter(is_same).for_each(|op| op.reply = Reply::Rejected);
        Some(())
    });
}

#[test]
fn a_vote_that_counted_for_an_edit_that_it_did_not_name_is_rejected() {
    rejects(Rule::ChangeUnrequested, |history| {
        let id = an_edit_that_several_approved(history)?;
        for op in history.ops.iter_mut().filter(|op| op.call.ids() == [id]) {
            if let Call::Answer { names_digest, .. } = &mut op.call {
                *names_digest = false;
            }
        }
        Some(())
    });
}

#[test]
fn an_eligible_voter_who_was_barred_is_rejected() {
    rejects(Rule::WrongResponse, |history| {
        let id = a_large_payment(history)?;
        let is_vote =
            |op: &Op| matches!(op.call, Call::Answer { .. }) && op.is_done() && op.call.ids() == [id];
        find(history, is_vote).map(|op| op.reply = Reply::Forbidden)
    });
}

#[test]
fn a_receipt_or_an_event_that_leaves_out_an_approver_is_rejected() {
    rejects(Rule::WrongReceipt, |history| {
        let id = a_large_payment(history)?;
        for op in history.ops.iter_mut().filter(|op| op.call.ids() == [id] && !op.receipts.is_empty()) {
            op.receipts[0].approvers = Tag::of_all([op.asks[0].answer?.by]);
        }
        Some(())
    });
    rejects(Rule::LogDisagrees, |history| {
        let id = a_large_payment(history)?;
        alter_event(history, id, "ask.approved", |event| {
            event["data"]["approved_by"] = json!([event["actor"]])
        })
    });
}

#[test]
fn a_vote_with_no_frame_is_rejected() {
    rejects(Rule::FrameSkipped, |history| {
        drop_frame(
            history,
            FrameKind::Ready,
            |it| matches!(it, FrameKind::Pending(_, tally) if tally.votes > 0),
        )
    });
}

#[test]
fn a_frame_that_lacks_its_vote_is_rejected() {
    rejects(Rule::WrongFrame, |history| {
        let frames = history.watches.iter_mut().flat_map(|watch| &mut watch.frames);
        frames.filter(|frame| frame.seq.is_some()).find_map(|frame| match &mut frame.kind {
            FrameKind::Pending(_, tally) => tally.votes.checked_sub(1).map(|fewer| tally.votes = fewer),
            _ => None,
        })
    });
}

#[test]
fn an_ask_routed_by_a_policy_that_had_been_replaced_is_rejected() {
    rejects(Rule::WrongRoute, |history| {
        let id = an_ask(history, |ask, _| {
            ask.route.is_some_and(|it| it.policy > 1) && ask.voted_digest() == ask.digest
        })?;
        alter_event(history, id, "ask.requested", |event| event["data"]["policy_version"] = json!(1))
    });
}

#[test]
fn an_allow_of_what_the_policy_denies_or_cannot_evaluate_is_rejected() {
    for subject in [HUGE, Subject::Payment { amount: None, requester: Some(Tag(7)) }] {
        rejects(Rule::WronglyAllowed, |history| {
            let id = a_payment_answered(history, Via::Policy, true)?;
            alter_fields(history, id, |fields| fields.subject = subject)
        });
    }
}

#[test]
fn a_denial_that_the_policy_did_not_give_at_once_is_rejected() {
    rejects(Rule::WrongRoute, |history| {
        let id = a_payment_answered(history, Via::Policy, false)?;
        drop_events(history, |event| is_about(event, id, "ask.denied"))
    });
}

#[test]
fn an_edit_into_what_the_policy_denies_is_rejected() {
    rejects(Rule::WrongRoute, |history| {
        let id = an_edit_that_several_approved(history)?;
        for op in history.ops.iter_mut().filter(|op| op.call.ids() == [id]) {
            if let Call::Answer { edit: Some(subject), .. } = &mut op.call {
                *subject = HUGE;
            }
        }
        Some(())
    });
}

#[test]
fn a_grant_that_stood_in_for_several_approvers_is_rejected() {
    rejects(Rule::GrantMisused, |history| {
        let id = a_payment_answered(history, Via::Grant, true)?;
        let large = Subject::Payment { amount: Some(5_000), requester: Some(Tag(7)) };
        alter_fields(history, id, |fields| fields.subject = large)
    });
}

#[test]
fn a_policy_that_was_lost_or_that_nobody_put_is_rejected() {
    rejects(Rule::ChangeLost, |history| {
        find(history, |op| op.policy.is_some())
            .map(|op| op.policy = op.policy.map(|version| version + 10_000))
    });
    rejects(Rule::ChangeUnrequested, |history| {
        find(history, |op| op.policy.is_some())?;
        history.ops.retain(|op| !matches!(op.call, Call::ApplyPolicy { variant: 0 }));
        Some(())
    });
}
