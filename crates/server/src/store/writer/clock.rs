//! Telling the database's time without asking it.

use std::time::Instant;

use askd_core::model::Timestamp;

/// A reading of the database's clock, and an instant from before it was asked for.
#[derive(Clone, Copy)]
pub(super) struct Clock(pub(super) Timestamp, pub(super) Instant);

impl Clock {
    /// The database's time now, plus the time that the question took to arrive. So unless the clocks drift, no command is
    /// dated before it was sent. A batch's statement takes longer to arrive, and finds that this time has come.
    pub(super) fn now(self) -> Timestamp {
        self.0.plus(self.1.elapsed())
    }

    /// The reading that is less far ahead.
    pub(super) fn best_of(self, other: Option<Self>) -> Self {
        other.filter(|other| other.now() < self.now()).unwrap_or(self)
    }
}
