//! The client's requests that have not been answered yet.
//!
//! A response names its request only by id, so a call that needs approval must not share its id with another request.
//! Otherwise an `input_required` response to the other request would let the call run a second time.

use std::collections::{HashMap, VecDeque};

use tokio_util::sync::CancellationToken;

use super::forwarded::{Forwarded, MAX_TRACKED_CALLS};
use super::message::Key;

/// These are all under one lock, so that a cancellation finds its call either held or already on its way to the server.
#[derive(Default)]
pub(super) struct Calls {
    pub(super) held: HashMap<Key, CancellationToken>,
    pub(super) forwarded: Forwarded,
    /// The requests that needed no approval.
    passed: VecDeque<Key>,
}

impl Calls {
    pub(super) fn is_in_use(&self, id: Key) -> bool {
        self.is_gated(id) || self.passed.contains(&id)
    }

    fn is_gated(&self, id: Key) -> bool {
        self.held.contains_key(&id) || self.forwarded.running(id).is_some()
    }

    /// Records a request that needs no approval. Returns false if a call that does need approval has the same id.
    pub(super) fn pass(&mut self, id: Key) -> bool {
        if self.is_gated(id) {
            return false;
        }
        if self.passed.len() == MAX_TRACKED_CALLS {
            self.passed.pop_front();
        }
        self.passed.push_back(id);
        true
    }

    pub(super) fn forget_passed(&mut self, id: Key) {
        if let Some(at) = self.passed.iter().position(|passed| *passed == id) {
            self.passed.remove(at);
        }
    }
}
