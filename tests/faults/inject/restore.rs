//! Restoring a backup that lacks some consumes.

use futures_util::future::join_all;

use super::probe::succeed;
use crate::history::{Cause, RandomExt};
use crate::run::Run;
use crate::servers::REPLICAS;
use crate::workload::request::AskSpec;

/// One approved ask for each replica. Their consumes are going to be lost.
pub struct Approvals(Vec<AskSpec>);

impl Approvals {
    pub async fn give(run: &Run) -> Self {
        Self(join_all((0..REPLICAS).map(|replica| run.approved(replica))).await)
    }

    pub async fn consume(&self, run: &Run) {
        for (replica, ask) in self.0.iter().enumerate() {
            succeed(&run.on(replica), &ask.consume(run.rng.tag())).await;
        }
    }

    /// Consumes them again, all at once, each on a different replica from the first time.
    pub async fn consume_again(&self, run: &Run) -> String {
        let again = async |(replica, ask): (usize, &AskSpec)| {
            run.on_other_than(replica).retry(&ask.consume(run.rng.tag())).await
        };
        let tries = join_all(self.0.iter().enumerate().map(again)).await;
        let ended =
            tries.iter().filter(|op| op.asks.iter().any(|ask| ask.cause == Some(Cause::Restored))).count();
        format!("{ended} of {} approvals whose consume was lost had expired as restored", tries.len())
    }
}

pub async fn clean(run: &mut Run) -> String {
    // A scenario whose approval was lost would wait for it for ever.
    let _paused = run.load.pause().await;
    let approvals = Approvals::give(run).await;
    run.servers.postgres.back_up().await;
    approvals.consume(run).await;
    run.servers.postgres.restore().await;
    approvals.consume_again(run).await
}
