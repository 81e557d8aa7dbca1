//! Counting the asks in a range of the log.

use std::ops::AddAssign;

use askd_core::model::WorkspaceId;
use time::Date;

use super::columns::read_json;
use super::{Result, Store};

/// How many agents and how many actions are kept of one range, for each count that they are ranked by.
const TOP_NAMES: i64 = 50;

/// What some asks have in common.
pub(crate) enum AskGroup {
    Day(Date),
    Agent(String),
    Action(String),
    /// People answered them after about this many seconds.
    Wait(i32),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct AskCounts {
    pub(crate) asks: i64,
    /// Those that were put to people, because no rule or grant decided them at once.
    pub(crate) prompts: i64,
    pub(crate) by_person: i64,
    pub(crate) by_grant: i64,
    pub(crate) by_rule: i64,
    /// Those that reached their deadline with no answer.
    pub(crate) unanswered: i64,
}

impl AddAssign for AskCounts {
    fn add_assign(&mut self, other: Self) {
        self.asks += other.asks;
        self.prompts += other.prompts;
        self.by_person += other.by_person;
        self.by_grant += other.by_grant;
        self.by_rule += other.by_rule;
        self.unanswered += other.unanswered;
    }
}

impl Store {
    /// Counts the asks with `low <= seq <= high`. Each is in one group of each kind, at most.
    pub(crate) async fn count_asks(
        &self,
        workspace: WorkspaceId,
        [low, high]: [i64; 2],
    ) -> Result<Vec<(AskGroup, AskCounts)>> {
        let query = sqlx::query_file!("src/store/sql/count_asks.sql", workspace.0, low, high, TOP_NAMES);
        let mut groups = Vec::new();
        for row in self.reads.acquire().await?.run(|db| query.fetch_all(db)).await? {
            let action = row.action_name.as_deref().map(read_json).transpose()?;
            let group = [
                row.day.map(AskGroup::Day),
                row.agent.map(AskGroup::Agent),
                action.map(AskGroup::Action),
                row.wait_seconds.map(AskGroup::Wait),
            ];
            let counts = AskCounts {
                asks: row.asks,
                prompts: row.prompts,
                by_person: row.by_person,
                by_grant: row.by_grant,
                by_rule: row.by_rule,
                unanswered: row.unanswered,
            };
            groups.extend(group.into_iter().flatten().map(|group| (group, counts)));
        }
        Ok(groups)
    }
}
