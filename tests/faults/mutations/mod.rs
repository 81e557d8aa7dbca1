//! Tests of the checker. Each alters a real history that the checker accepts, and names the rule that must reject it.

mod votes;

use std::sync::LazyLock;

use askd_testkit::{Point, rehash};
use serde_json::{Value, json};

use crate::check::{Rule, check};
use crate::history::{
    Ask, AskFields, Call, Cause, Conflict, Frame, FrameKind, History, Op, Reply, SECOND, State, Tag, Via,
};
use crate::inject::Fault;
use crate::run::Plan;

static REAL: LazyLock<Vec<History>> = LazyLock::new(|| {
    let record = Plan::short("mutations").run(&[Fault::CutAt(Point::AfterCommit), Fault::KillReplica]);
    record.assert_passed();
    record.histories
});

/// `mutate` returns `None` if a workspace's history has nothing for it to alter.
fn rejects(rule: Rule, mutate: impl Fn(&mut History) -> Option<()>) {
    let mutated = REAL.iter().cloned().find_map(|mut history| mutate(&mut history).map(|()| history));
    let findings = check(&mutated.expect("the run has what this test alters"));
    assert!(findings.has(rule), "{rule:?} is not among:\n{findings}");
}

fn consumes(op: &Op) -> usize {
    if let (Call::Consume { items, .. }, true) = (&op.call, op.is_done()) { items.len() } else { 0 }
}

fn find(history: &mut History, test: impl Fn(&Op) -> bool) -> Option<&mut Op> {
    history.ops.iter_mut().find(|op| test(op))
}

fn a_win(history: &mut History) -> Option<&mut Op> {
    find(history, |op| consumes(op) == 1 && op.is_fresh())
}

fn request_of(history: &mut History, id: Tag) -> Option<&mut Op> {
    find(history, |op| op.is_done() && matches!(op.call, Call::Request(fields) if fields.id == id))
}

fn alter_fields(history: &mut History, id: Tag, alter: impl Fn(&mut AskFields)) -> Option<()> {
    for op in history.ops.iter_mut().filter(|op| op.call.ids() == [id]) {
        if let Call::Request(fields) = &mut op.call {
            alter(fields);
        }
    }
    Some(())
}

/// Alters the log and recomputes its hashes, as a faulty server would have written it.
fn rewrite_log(history: &mut History, alter: impl FnOnce(&mut Vec<Value>) -> Option<()>) -> Option<()> {
    let mut events =
        history.end_state.events.iter().map(|text| serde_json::from_str(text).unwrap()).collect();
    alter(&mut events)?;
    events.iter_mut().zip(1..).for_each(|(event, seq)| event["seq"] = json!(seq));
    rehash(&mut events);
    history.end_state.events = events.iter().map(|event| event.to_string().into()).collect();
    Some(())
}

fn is_about(event: &Value, id: Tag, kind: &str) -> bool {
    event["ask_id"] == json!(id.id()) && event["type"] == kind
}

/// Removes a frame that `test` picks from among the deltas that follow the signal `after`.
fn drop_frame(history: &mut History, after: FrameKind, test: impl Fn(&FrameKind) -> bool) -> Option<()> {
    history.watches.iter_mut().find_map(|watch| {
        let mut follows = false;
        let at = watch.frames.windows(2).position(|pair| {
            let Frame { seq, kind, .. } = &pair[0];
            follows = *kind == after || (follows && seq.is_some() && *kind != FrameKind::Ready);
            // Without the last frame of a connection, it would only have ended sooner.
            follows && test(kind) && pair[1].seq.is_some()
        })?;
        watch.frames.remove(at);
        Some(())
    })
}

fn drop_events(history: &mut History, test: impl Fn(&Value) -> bool) -> Option<()> {
    rewrite_log(history, |events| {
        events.retain(|event| !test(event));
        Some(())
    })
}

#[test]
fn a_double_consume_is_rejected() {
    rejects(Rule::ConsumedTwice, |history| {
        let winner = a_win(history)?.clone();
        let Call::Consume { items, .. } = winner.call else { return None };
        // It is rejected even if it looks like a replay.
        let reply = Reply::Done { fresh: false, more: false };
        history.ops.push(Op { call: Call::Consume { items, attempt: Tag(7) }, reply, ..winner });
        Some(())
    });
}

#[test]
fn one_attempt_told_twice_that_it_was_first_is_rejected() {
    rejects(Rule::ConsumedTwice, |history| a_win(history).cloned().map(|op| history.ops.push(op)));
}

#[test]
fn a_lost_write_is_rejected_even_when_the_asks_and_the_log_agree() {
    rejects(Rule::ChangeLost, |history| {
        let id = find(history, |op| op.is_done() && matches!(op.call, Call::Report { .. }))?.asks[0].id;
        history.end_state.asks.iter_mut().find(|(ask, _)| ask.id == id)?.0.outcome = None;
        drop_events(history, |event| is_about(event, id, "ask.outcome"))
    });
}

#[test]
fn an_ask_that_vanished_is_rejected() {
    rejects(Rule::ChangeLost, |history| {
        let id = history.end_state.pending.pop()?;
        history.end_state.asks.retain(|(ask, _)| ask.id != id);
        drop_events(history, |event| event["ask_id"] == json!(id.id()))
    });
}

#[test]
fn an_ask_that_was_made_twice_is_rejected() {
    rejects(Rule::ChangeRepeated, |history| {
        let made = find(history, |op| op.is_fresh() && matches!(op.call, Call::Request(_)))?.clone();
        history.ops.push(made);
        Some(())
    });
}

#[test]
fn a_consume_without_an_approval_is_rejected() {
    rejects(Rule::ConsumedWithoutApproval, |history| {
        let is_denied = |op: &Op| {
            matches!((&op.call, &op.reply), (Call::Consume { .. }, Reply::Conflict(Conflict::Denied)))
        };
        find(history, is_denied).map(|op| op.reply = Reply::Done { fresh: true, more: false })
    });
}

#[test]
fn a_consume_of_the_action_as_it_was_before_an_edit_is_rejected() {
    rejects(Rule::ConsumedAnotherAction, |history| {
        let op = find(history, |op| consumes(op) == 1 && op.asks[0].runs() != op.asks[0].digest)?;
        let Call::Consume { items, .. } = &mut op.call else { return None };
        items[0].1 = op.asks[0].digest;
        Some(())
    });
}

#[test]
fn a_consume_logged_at_its_deadline_is_rejected() {
    rejects(Rule::ConsumedLate, |history| {
        let id = a_win(history)?.asks[0].id;
        rewrite_log(history, |events| {
            let deadline =
                events.iter().find(|it| is_about(it, id, "ask.approved"))?["data"]["expires_at"].clone();
            events.iter_mut().find(|it| is_about(it, id, "ask.consumed")).map(|it| it["at"] = deadline)
        })
    });
}

#[test]
fn a_consume_sent_after_its_deadline_is_rejected_whatever_the_log_says() {
    rejects(Rule::ConsumedLate, |history| {
        let ask = a_win(history)?.asks[0];
        let tries = history.ops.iter_mut().filter(|op| matches!(op.call, Call::Consume { .. }));
        tries.filter(|op| op.call.ids().contains(&ask.id)).for_each(|op| op.sent = ask.expires_at);
        Some(())
    });
}

#[test]
fn a_deadline_that_was_not_asked_for_is_rejected() {
    rejects(Rule::WrongDeadline, |history| {
        let id = *history.end_state.pending.first()?;
        alter_fields(history, id, |fields| fields.ttl_seconds -= 1)
    });
}

#[test]
fn a_receipt_for_another_digest_is_rejected() {
    rejects(Rule::WrongReceipt, |history| a_win(history).map(|op| op.receipts[0].digest = Tag(7)));
}

#[test]
fn a_receipt_in_the_reply_to_a_read_is_rejected() {
    rejects(Rule::WrongReceipt, |history| {
        let win = a_win(history)?.clone();
        history.ops.push(Op { call: Call::Read(win.asks[0].id), ..win });
        Some(())
    });
}

#[test]
fn a_consume_that_no_attempt_learnt_of_is_rejected() {
    rejects(Rule::ConsumedForNobody, |history| {
        let id = a_win(history)?.asks[0].id;
        let wins = history.ops.iter_mut().filter(|op| consumes(op) == 1 && op.asks[0].id == id);
        wins.for_each(|op| op.reply = Reply::Conflict(Conflict::AlreadyConsumed));
        Some(())
    });
}

#[test]
fn half_of_an_all_or_none_consume_is_rejected() {
    rejects(Rule::ConsumedInPart, |history| {
        let id = find(history, |op| consumes(op) > 1)?.asks[0].id;
        drop_events(history, |event| is_about(event, id, "ask.consumed"))
    });
}

#[test]
fn an_approval_that_nobody_sent_is_rejected() {
    rejects(Rule::ChangeUnrequested, |history| {
        let id = find(history, |op| op.is_fresh() && matches!(op.call, Call::Answer { approves: true, .. }))?
            .asks[0]
            .id;
        history.ops.retain(|op| !matches!(op.call, Call::Answer { .. }) || op.call.ids() != [id]);
        Some(())
    });
}

#[test]
fn a_change_made_by_a_request_that_got_a_429_is_rejected() {
    rejects(Rule::ChangeUnrequested, |history| {
        let id = *history.end_state.pending.first()?;
        history.ops.iter_mut().filter(|op| op.call.ids() == [id]).for_each(|op| op.reply = Reply::Rejected);
        Some(())
    });
}

#[test]
fn a_refusal_without_ground_is_rejected() {
    rejects(Rule::WrongResponse, |history| {
        a_win(history).map(|op| op.reply = Reply::Conflict(Conflict::Denied))
    });
}

#[test]
fn a_stale_read_is_rejected() {
    rejects(Rule::WentBackwards, |history| {
        let won = a_win(history)?.clone();
        let (sent, ended) = (won.ended + 1, won.ended + 2);
        let asks = [Ask { state: State::Approved, consumed_at: None, ..won.asks[0] }].into();
        history.ops.push(Op { sent, ended, call: Call::Read(won.asks[0].id), asks, ..won });
        Some(())
    });
}

#[test]
fn an_ask_shown_live_after_its_deadline_is_rejected() {
    rejects(Rule::LiveAfterDeadline, |history| {
        let op = find(history, |op| op.asks.first().is_some_and(|ask| ask.state.is_live()))?;
        (op.sent, op.ended) = (op.asks[0].expires_at, op.asks[0].expires_at + SECOND);
        Some(())
    });
}

#[test]
fn a_list_that_leaves_out_a_pending_ask_is_rejected() {
    rejects(Rule::ListIncomplete, |history| {
        let id = *history.end_state.pending.first()?;
        let made = request_of(history, id)?.clone();
        let Call::Request(fields) = made.call else { return None };
        let (sent, ended, call) = (made.ended + 1, made.ended + 2, Call::ListPending { agent: fields.agent });
        history.ops.push(Op { sent, ended, call, asks: [].into(), ..made });
        Some(())
    });
}

#[test]
fn a_skipped_resolved_frame_is_rejected() {
    rejects(Rule::FrameSkipped, |history| {
        drop_frame(history, FrameKind::Ready, |it| matches!(it, FrameKind::Resolved(..)))
    });
}

#[test]
fn a_skipped_pending_frame_is_rejected() {
    rejects(Rule::FrameSkipped, |history| {
        drop_frame(history, FrameKind::Ready, |it| matches!(it, FrameKind::Pending(..)))
    });
}

#[test]
fn a_resolved_frame_skipped_in_a_resume_is_rejected() {
    rejects(Rule::FrameSkipped, |history| {
        drop_frame(history, FrameKind::Connected { resumes: true }, |it| {
            matches!(it, FrameKind::Resolved(..))
        })
    });
}

#[test]
fn a_repeated_frame_is_rejected() {
    rejects(Rule::WrongFrame, |history| {
        let frames = &mut history.watches[0].frames;
        let at = frames.iter().position(|frame| matches!(frame.kind, FrameKind::Resolved(..)))?;
        frames.insert(at, frames[at].clone());
        Some(())
    });
}

#[test]
fn a_reset_in_place_of_a_resume_is_rejected() {
    rejects(Rule::WrongFrame, |history| {
        let frames = &mut history.watches[0].frames;
        let at = frames.windows(2).position(|pair| pair[1].kind == FrameKind::Reset)?;
        frames[at].kind = FrameKind::Connected { resumes: true };
        Some(())
    });
}

#[test]
fn a_snapshot_with_an_ask_too_many_or_too_few_is_rejected() {
    let with_last_snapshot = |history: &mut History, ids: Vec<Tag>| {
        let held = |id| history.end_state.asks.iter().find(|(ask, _)| ask.id == id).map(|(ask, _)| ask.tally);
        let snapshot: Vec<_> =
            ids.into_iter().filter_map(|id| Some(FrameKind::Pending(id, held(id)?))).collect();
        let frames = &mut history.watches[0].frames;
        let last = frames.last()?.clone();
        let kinds = [FrameKind::Connected { resumes: false }, FrameKind::Reset].into_iter();
        frames.extend(kinds.chain(snapshot).map(|kind| Frame { seq: None, kind, ..last }));
        frames.push(Frame { kind: FrameKind::Ready, ..last });
        Some(())
    };
    rejects(Rule::MapDiffers, |history| with_last_snapshot(history, history.end_state.pending[1..].to_vec()));
    rejects(Rule::MapDiffers, |history| {
        let ended = a_win(history)?.asks[0].id;
        with_last_snapshot(history, [&history.end_state.pending[..], &[ended]].concat())
    });
}

#[test]
fn a_grant_used_beyond_max_uses_is_rejected() {
    rejects(Rule::GrantOverused, |history| {
        let used = history.end_state.grants.iter().find(|grant| grant.uses > 0)?.clone();
        let gives = |op: &Op| {
            op.asks
                .iter()
                .any(|ask| ask.answer.is_some_and(|it| it.via != Via::Grant && it.grant == Some(used.id)))
        };
        let first = find(history, |op| matches!(op.call, Call::Answer { .. }) && gives(op))?.call.ids();
        for op in history.ops.iter_mut().filter(|op| op.call.ids() == first) {
            if let Call::Answer { max_uses: Some(most), .. } = &mut op.call {
                *most = used.uses - 1;
            }
        }
        Some(())
    });
}

#[test]
fn a_grant_used_for_another_action_is_rejected() {
    rejects(Rule::GrantMisused, |history| {
        let id = history
            .end_state
            .asks
            .iter()
            .find(|(ask, _)| ask.answer.is_some_and(|it| it.via == Via::Grant))?
            .0
            .id;
        alter_fields(history, id, |fields| fields.action = Tag(7))
    });
}

#[test]
fn an_approval_that_outlived_its_revoked_grant_is_rejected() {
    rejects(Rule::GrantMisused, |history| {
        let ended_with_grant = |ask: &Ask| {
            ask.cause == Some(Cause::Revoked) && ask.answer.is_some_and(|it| it.via == Via::Grant)
        };
        let id = history.end_state.asks.iter().find(|(ask, _)| ended_with_grant(ask))?.0.id;
        drop_events(history, |event| is_about(event, id, "ask.expired"))
    });
}

#[test]
fn a_changed_or_missing_event_is_rejected() {
    rejects(Rule::ChainBroken, |history| {
        history
            .end_state
            .events
            .get_mut(20)
            .map(|event| *event = event.replace(r#""at":"2"#, r#""at":"1"#).into())
    });
    rejects(Rule::ChainBroken, |history| {
        history.end_state.events.remove(20);
        Some(())
    });
}

#[test]
fn a_second_consume_in_the_log_is_rejected() {
    rejects(Rule::IllegalEvent, |history| {
        rewrite_log(history, |events| {
            events
                .iter()
                .find(|event| event["type"] == "ask.consumed")
                .cloned()
                .map(|event| events.push(event))
        })
    });
}

#[test]
fn an_ask_that_differs_from_its_events_is_rejected() {
    rejects(Rule::LogDisagrees, |history| {
        let (ask, _) = history.end_state.asks.iter_mut().find(|(ask, _)| ask.state == State::Consumed)?;
        (ask.state, ask.consumed_at) = (State::Approved, None);
        Some(())
    });
}
