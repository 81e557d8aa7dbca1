//! Checks that each watcher got the frames that the log requires, in order, and that its map equals the pending list.

use std::collections::{BTreeMap, BTreeSet};

use super::timeline::Timeline;
use super::{Context, Findings, Rule, require};
use crate::history::{Frame, FrameKind, Micros, State, Tag, Tally, Via, Watch};

/// A frame that the log requires.
struct ExpectedFrame<'a> {
    seq: u64,
    kind: FrameKind,
    timeline: &'a Timeline,
}

impl ExpectedFrame<'_> {
    /// A frame that is made after a later edit may show the ask as that edit left it, or with no votes if it ended it.
    fn matches(&self, frame: &Frame) -> bool {
        let FrameKind::Pending(id, _) = self.kind else { return frame.kind == self.kind };
        let edits =
            self.timeline.versions.iter().filter(|it| it.is_edit && it.seq > self.seq && it.at <= frame.at);
        let mut later =
            edits.map(|it| if it.ask.state == State::Pending { it.ask.tally } else { Tally::of(&[], None) });
        frame.kind == self.kind || later.any(|tally| frame.kind == FrameKind::Pending(id, tally))
    }
}

pub fn check(ctx: &Context<'_>, findings: &mut Findings) {
    let Context { history, log, .. } = ctx;
    let mut expected = Vec::new();
    for (id, timeline) in &log.asks {
        let (requested, left) = (&timeline.versions[0], timeline.left());
        // Nobody could have seen it pending if a grant or a rule answered it in the transaction that made it.
        if !left
            .and_then(|left| left.ask.answer)
            .is_some_and(|it| it.via != Via::Operator && it.at == requested.at)
        {
            let pending = timeline.versions.iter().filter(|version| version.ask.state == State::Pending);
            expected.extend(pending.map(|it| ExpectedFrame {
                seq: it.seq,
                kind: FrameKind::Pending(*id, it.ask.tally),
                timeline,
            }));
        }
        expected.extend(left.map(|left| ExpectedFrame {
            seq: left.seq,
            kind: FrameKind::Resolved(*id, left.ask.state),
            timeline,
        }));
    }
    expected.sort_unstable_by_key(|expected| expected.seq);

    let listed = BTreeSet::from_iter(history.end_state.pending.iter().copied());
    let held =
        history.end_state.asks.iter().filter(|(ask, _)| ask.state == State::Pending).map(|(ask, _)| ask.id);
    require!(findings, ListIncomplete, listed == held.collect(), "the last list is not the pending asks");

    for (number, watch) in history.watches.iter().enumerate() {
        let expected = expected.iter().filter(|expected| selects(watch, expected.timeline)).collect();
        let mut model =
            WatcherModel { number, expected, findings, map: BTreeMap::new(), position: None, is_live: false };
        let mut may_reset = false;
        for frame in &watch.frames {
            model.apply(frame, &mut may_reset);
        }

        let WatcherModel { map, position, .. } = model;
        let is_selected = |id: &Tag| log.asks.get(id).is_none_or(|timeline| selects(watch, timeline));
        let listed = listed.iter().copied().filter(is_selected).collect();
        let mut differing = &BTreeSet::from_iter(map.keys().copied()) ^ &listed;
        let is_outdated =
            |id: &&Tag| log.asks.get(id).is_some_and(|timeline| timeline.last().ask.tally != map[*id]);
        differing.extend(map.keys().filter(is_outdated));
        require!(
            findings,
            MapDiffers,
            differing.is_empty(),
            "watcher {number} differs from the list on {differing:?}"
        );
        let head = history.end_state.events.len() as u64;
        require!(
            findings,
            FrameSkipped,
            position == Some(head),
            "watcher {number} ends at {position:?} of {head}"
        );
    }
}

fn selects(watch: &Watch, timeline: &Timeline) -> bool {
    watch.agent.is_none_or(|agent| agent == timeline.agent)
}

/// Whether the ask had stopped being pending by then. A stream that is catching up may leave such an ask out.
fn had_left(timeline: &Timeline, at: Micros) -> bool {
    timeline.left().is_some_and(|left| left.at <= at)
}

struct WatcherModel<'a> {
    number: usize,
    expected: Vec<&'a ExpectedFrame<'a>>,
    findings: &'a mut Findings,
    map: BTreeMap<Tag, Tally>,
    /// Its position in the log. This is `None` until the first id after a snapshot.
    position: Option<u64>,
    /// This connection has had its `ready`.
    is_live: bool,
}

impl WatcherModel<'_> {
    fn apply(&mut self, frame: &Frame, may_reset: &mut bool) {
        let number = self.number;
        let is_allowed = match frame.kind {
            FrameKind::Connected { resumes } => {
                (*may_reset, self.is_live) = (!resumes, false);
                true
            }
            // An unnecessary reset would hide the frames that it replaces.
            FrameKind::Reset => {
                self.map.clear();
                (self.position, self.is_live) = (None, false);
                std::mem::take(may_reset)
            }
            FrameKind::Pending(id, tally) => {
                self.map.insert(id, tally);
                frame.seq.is_some() || self.position.is_none()
            }
            FrameKind::Resolved(id, _) => {
                self.map.remove(&id);
                frame.seq.is_some()
            }
            FrameKind::Ready => frame.seq.is_some(),
            FrameKind::Heartbeat => true,
            FrameKind::Wrong(_) => false,
        };
        require!(self.findings, WrongFrame, is_allowed, "watcher {number} got {frame:?}");

        if let Some(seq) = frame.seq {
            let is_delta = matches!(frame.kind, FrameKind::Pending(..) | FrameKind::Resolved(..));
            let end = self.expected.partition_point(|expected| expected.seq <= seq);
            let is_expected = self.expected[..end]
                .last()
                .is_some_and(|expected| expected.seq == seq && expected.matches(frame));
            let is_forward = self.position.is_none_or(|position| position + u64::from(is_delta) <= seq);
            require!(self.findings, WrongFrame, is_forward, "watcher {number} went back to {frame:?}");
            require!(
                self.findings,
                WrongFrame,
                is_expected || !is_delta,
                "watcher {number} got {frame:?} unlogged"
            );
            match self.position.replace(seq) {
                Some(position) => self.check_skipped(position, end - usize::from(is_expected), frame),
                None => self.compare_snapshot(seq, end, frame),
            }
        }
        self.is_live |= frame.kind == FrameKind::Ready;
    }

    /// Checks the frames that were expected after `position` and before the one at index `end`, none of which arrived.
    fn check_skipped(&mut self, position: u64, end: usize, frame: &Frame) {
        let start = self.expected.partition_point(|expected| expected.seq <= position);
        for ExpectedFrame { seq, kind, timeline } in self.expected.get(start..end).unwrap_or_default() {
            if self.is_live || matches!(kind, FrameKind::Resolved(..)) || !had_left(timeline, frame.at) {
                let case = format_args!("watcher {} did not get {kind:?} at seq {seq}", self.number);
                self.findings.add(Rule::FrameSkipped, case);
            }
        }
    }

    fn compare_snapshot(&mut self, seq: u64, end: usize, frame: &Frame) {
        let (number, mut extra) = (self.number, self.map.clone());
        for ExpectedFrame { seq: expected_seq, kind, timeline } in &self.expected[..end] {
            if let FrameKind::Pending(id, _) = kind
                && *expected_seq == timeline.versions[0].seq
                && timeline.left().is_none_or(|left| left.seq > seq)
            {
                let is_fine = extra.remove(id).is_some() || had_left(timeline, frame.at);
                require!(self.findings, MapDiffers, is_fine, "watcher {number} lacks {id:?} at seq {seq}");
            }
        }
        require!(
            self.findings,
            MapDiffers,
            extra.is_empty(),
            "watcher {number} still has {extra:?} at seq {seq}"
        );
    }
}
