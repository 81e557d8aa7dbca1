//! Turns an event of the log into a frame of Server-Sent Events.

use std::sync::Arc;

use askd_core::api::{self, Resolved};
use askd_core::json;
use askd_core::model::binding::USER;
use askd_core::model::{AskId, EventType, Filter, FullAsk, Request, State};
use askd_core::public_url::PublicUrl;
use bytes::Bytes;
use serde::Serialize;

use super::position::LogPosition;

/// The events that can take an ask out of `pending`.
pub(super) const RESOLVING: [EventType; 3] =
    [EventType::AskApproved, EventType::AskDenied, EventType::AskExpired];
/// The events that can make a frame.
pub(super) const FRAMED: [EventType; 7] = [
    EventType::AskRequested,
    EventType::AskVoted,
    EventType::AskVoteVoided,
    EventType::AskEscalated,
    RESOLVING[0],
    RESOLVING[1],
    RESOLVING[2],
];

const ID_LINE_BYTES: usize = 64;
const MAX_COPIED_BYTES: usize = 16 << 10;

/// One event of the log. Most of its frame is serialised once, for all streams.
pub(super) struct Delta {
    pub(super) position: LogPosition,
    pub(super) frame: Option<Frame>,
}

pub(super) struct Frame {
    pub(super) ask: AskId,
    /// Whether the ask has been erased, and names no user. It may have named one when streams were told of it.
    has_lost_user: bool,
    /// Whether the frame takes its ask out of `pending`.
    pub(super) resolves: bool,
    /// The ask's request, which each stream tests against its filter.
    request: Arc<Request>,
    /// The whole frame except its `id:` line, which depends on the stream's filter.
    bytes: Bytes,
    /// The same for the end user to whom the ask is routed, if there is one.
    for_end_user: Option<Bytes>,
    /// Whether the frame adds or replaces an ask that is known to have ended since. A stream that is catching up skips
    /// such a frame.
    pub(super) is_outdated: bool,
}

impl Frame {
    /// Builds the frame for an event, if it has one. `full` is the ask's current state, which may be several steps past
    /// the event.
    pub(super) fn of(kind: EventType, seq: i64, full: &FullAsk, public_url: &PublicUrl) -> Option<Self> {
        let bytes = Self::bytes(kind, seq, full, public_url)?;
        let ask = &full.ask;
        let for_end_user =
            ask.end_user().and_then(|_| Self::bytes(kind, seq, &full.for_end_user(), public_url));
        let resolves = RESOLVING.contains(&kind);
        let is_outdated = !resolves && ask.state != State::Pending;
        let has_lost_user = ask.erased_at.is_some() && ask.request.binding.get(USER).is_none();
        Some(Self {
            ask: ask.id,
            has_lost_user,
            resolves,
            request: ask.request.clone(),
            bytes,
            for_end_user,
            is_outdated,
        })
    }

    /// What a stream with this filter sends of the frame, if anything.
    fn bytes_for(&self, filter: &Filter) -> Option<&Bytes> {
        let end_user = self.for_end_user.as_ref().and(self.request.binding.get(USER));
        let bytes = if filter.has_end_user() { self.for_end_user.as_ref()? } else { &self.bytes };
        filter.selects_request(&self.request, end_user).then_some(bytes)
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.bytes.len()
            + self.for_end_user.as_ref().map_or(0, Bytes::len)
            + self.request.binding.size_bytes()
    }

    fn bytes(kind: EventType, seq: i64, full: &FullAsk, public_url: &PublicUrl) -> Option<Bytes> {
        let FullAsk { ask, text, as_of } = full;
        let resolved = |state| encode("resolved", &Resolved::new(full, state));
        Some(match (kind, &ask.answer) {
            // The ask was answered in the transaction that created it, so nobody could have seen it pending.
            (EventType::AskRequested, Some(answer))
                if !answer.via.is_person() && answer.at == ask.created_at =>
            {
                return None;
            }
            (
                EventType::AskRequested
                | EventType::AskVoted
                | EventType::AskVoteVoided
                | EventType::AskEscalated,
                _,
            ) => {
                let then = FullAsk { ask: ask.as_pending_at(seq), text: text.clone(), as_of: *as_of };
                encode("pending", &api::Ask::new(&then, public_url))
            }
            (EventType::AskApproved, _) => resolved(State::Approved),
            (EventType::AskDenied, _) => resolved(State::Denied),
            // An expired ask that has an answer was an unused approval. Streams already dropped it when it was
            // approved.
            (EventType::AskExpired, None) => resolved(State::Expired),
            _ => return None,
        })
    }
}

/// The frames that one stream sends for a run of events.
pub(super) struct Selection {
    frames: Vec<(LogPosition, Bytes)>,
    pub(super) size_bytes: usize,
    /// The position of the last event that was looked at.
    pub(super) end: LogPosition,
}

impl Selection {
    /// Selects from the deltas after `start`, and stops once it has `max_bytes`. Returns `None` if the stream
    /// must start again from a snapshot, because it is not known any more whether it has an ask that has ended.
    pub(super) fn of<'a>(
        start: LogPosition,
        deltas: impl Iterator<Item = &'a Delta>,
        filter: &Filter,
        keep: impl Fn(&Frame) -> bool,
        max_bytes: usize,
    ) -> Option<Self> {
        let mut selection = Self { frames: Vec::new(), size_bytes: 0, end: start };
        for Delta { position, frame } in deltas {
            if selection.size_bytes >= max_bytes {
                break;
            }
            if frame.as_ref().is_some_and(|frame| frame.resolves && frame.has_lost_user && filter.has_user())
            {
                return None;
            }
            if let Some(bytes) =
                frame.as_ref().and_then(|frame| frame.bytes_for(filter).filter(|_| keep(frame)))
            {
                selection.size_bytes += bytes.len() + ID_LINE_BYTES;
                selection.frames.push((*position, bytes.clone()));
            }
            selection.end = *position;
        }
        Some(selection)
    }

    /// The frames with their `id:` lines, which depend on the fingerprint of the stream's filter. They are copied into
    /// the first part, except that a large last frame is the second part, and stays shared by all streams.
    pub(super) fn encode(mut self, fingerprint: u64) -> [Bytes; 2] {
        let last =
            self.frames.last_mut().map(|(_, bytes)| bytes).filter(|bytes| bytes.len() > MAX_COPIED_BYTES);
        let shared = last.map(std::mem::take).unwrap_or_default();
        let mut out = Vec::with_capacity(self.size_bytes - shared.len());
        for (position, bytes) in self.frames {
            for part in [b"id: ", position.to_id(fingerprint).as_bytes(), b"\n", &bytes] {
                out.extend_from_slice(part);
            }
        }
        [out.into(), shared]
    }
}

/// Encodes a frame. The JSON is on one line, so an agent's text cannot start a new field or frame.
pub(super) fn encode(event: &str, data: &impl Serialize) -> Bytes {
    [b"event: ", event.as_bytes(), b"\ndata: ", &json::to_bytes(data), b"\n\n"].concat().into()
}

/// Encodes a frame that has no data, such as a heartbeat.
pub(super) fn signal(event: &str, id: &str) -> Bytes {
    format!("id: {id}\nevent: {event}\ndata: {{}}\n\n").into()
}
