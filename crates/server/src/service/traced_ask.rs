//! The ask that a request is about, for the request's span.

use std::sync::Arc;

use askd_core::model::{AskId, FullAsk, State};
use parking_lot::Mutex;

tokio::task_local! {
    static CURRENT: TracedAsk;
}

/// The first ask that a request read or changed by its id, in the last state that the request saw.
#[derive(Clone, Default)]
pub(crate) struct TracedAsk(Arc<Mutex<Option<(AskId, State)>>>);

impl TracedAsk {
    pub(crate) async fn during<T>(&self, request: impl Future<Output = T>) -> T {
        CURRENT.scope(self.clone(), request).await
    }

    pub(crate) fn get(&self) -> Option<(AskId, State)> {
        *self.0.lock()
    }

    /// This does nothing unless the current request is traced.
    pub(super) fn note(FullAsk { ask, .. }: &FullAsk) {
        let _ = CURRENT.try_with(|current| {
            let mut noted = current.0.lock();
            if noted.is_none_or(|(id, _)| id == ask.id) {
                *noted = Some((ask.id, ask.state));
            }
        });
    }
}
