//! Statistics about the asks of the last few days.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use askd_core::api::{Code, Problem};
use time::{Date, OffsetDateTime};

use super::access::Auditor;
use super::{AskCounts, Result, Service};
use crate::store::AskGroup;

/// How many events of the log one statement covers. An ask has about three.
const STEP_EVENTS: i64 = 30_000;
/// Each step adds a bounded number of names, so this bounds the memory.
const MAX_STEPS: usize = 300;
const MAX_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Insights {
    pub(crate) total: AskCounts,
    /// Every UTC day of the period, with or without asks.
    pub(crate) days: BTreeMap<Date, AskCounts>,
    pub(crate) agents: BTreeMap<String, AskCounts>,
    pub(crate) actions: BTreeMap<String, AskCounts>,
    /// How many asks people answered after each number of seconds.
    pub(crate) waits: BTreeMap<i32, i64>,
    /// Whether counting stopped before it reached the oldest asks of the period.
    pub(crate) is_partial: bool,
}

impl Insights {
    /// The seconds within which people gave this percentage of their answers.
    pub(crate) fn wait_percentile(&self, percent: i64) -> Option<i32> {
        let mut answers = 0;
        self.waits.iter().find_map(|(seconds, count)| {
            answers += count;
            (answers * 100 >= self.total.by_person * percent).then_some(*seconds)
        })
    }

    fn add(&mut self, group: AskGroup, counts: AskCounts) {
        match group {
            AskGroup::Day(day) => {
                *self.days.entry(day).or_default() += counts;
                self.total += counts;
            }
            AskGroup::Agent(name) => *self.agents.entry(name).or_default() += counts,
            AskGroup::Action(name) => *self.actions.entry(name).or_default() += counts,
            AskGroup::Wait(seconds) => *self.waits.entry(seconds).or_default() += counts.asks,
        }
    }
}

impl Service {
    /// Counts the asks of the last `days` UTC days, today included. It counts the newest first.
    pub(crate) async fn insights(&self, auditor: &Auditor, days: usize) -> Result<Insights> {
        let (workspace, began) = (auditor.caller.workspace, Instant::now());
        if auditor.caller.only.is_some() {
            let detail = "Insights cover the whole workspace, and your key reaches only some asks.";
            return Err(Problem::new(Code::Forbidden, detail));
        }
        let today = OffsetDateTime::from(self.now(auditor).await?).date();
        let period = std::iter::successors(Some(today), |day| day.previous_day()).take(days);
        let days = BTreeMap::from_iter(period.map(|day| (day, AskCounts::default())));
        let since = days.keys().next().map(|first| first.midnight().assume_utc().into());
        let [low, mut high] = self.store.seq_range(workspace, since, None).await?;
        let mut insights = Insights { days, ..Insights::default() };
        for _ in 0..MAX_STEPS {
            if high < low || began.elapsed() > MAX_TIME {
                break;
            }
            let start = low.max(high - STEP_EVENTS + 1);
            for (group, counts) in self.store.count_asks(workspace, [start, high]).await? {
                insights.add(group, counts);
            }
            high = start - 1;
        }
        Ok(Insights { is_partial: high >= low, ..insights })
    }
}
