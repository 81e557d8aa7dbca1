//! Writing what a batch changed. The asks and the log take one statement, and each rarer kind of change takes another.

use std::collections::{HashMap, HashSet};

use askd_core::json;
use askd_core::model::binding::USER;
use askd_core::model::filter::term_digests;
use askd_core::model::{Amount, Ask, Grant, Pattern, State, StringEnum, Term, Timestamp};
use askd_core::policy::Budget;
use askd_core::rules::{Backlog, Change};

use super::Parts;
use super::ask_rows::{self, AskRow, end_user_term, remarks};
use crate::store::columns::{array, instant, term};
use crate::store::pool::DbConn;
use crate::store::statement::{Statement, columns};
use crate::store::{Result, StoreError, ballot, log, spending};

/// A batch's changes, sorted by the statement that writes them.
#[derive(Default)]
pub(super) struct Writes<'a> {
    /// A statement writes a row only once, so an ask's second write goes in a second round, and so on.
    rounds: Vec<Vec<AskRow<'a>>>,
    backlogs: Vec<(i32, &'a str, Backlog)>,
    new_grants: Vec<(i32, &'a Grant)>,
    changed_grants: Vec<(i32, &'a Grant)>,
    erased: Vec<(i32, &'a Ask)>,
    erased_users: Vec<(i32, &'a Ask, Option<&'a Grant>, &'a str)>,
    charges: Vec<(i32, &'a Budget, Timestamp, Amount)>,
    /// Whether the first statement is not enough.
    needs_more: bool,
}

impl<'a> Writes<'a> {
    pub(super) fn of(parts: &'a Parts) -> Self {
        let mut writes = Self::default();
        for (workspace, part) in parts {
            let (workspace, set) = (workspace.0, &part.set);
            // The round and the index of each ask's latest write.
            let (mut latest, mut changed_grants) = (HashMap::new(), HashSet::new());
            for change in &set.changes {
                let row = |ask, was, steps| AskRow {
                    workspace,
                    ask,
                    steps,
                    was,
                    text: None,
                    edited_arguments: None,
                };
                match change {
                    Change::Requested(ask, text) => {
                        let new = AskRow { text: Some(text), ..row(ask, State::Pending, Vec::new()) };
                        latest.insert(ask.id, writes.add_row(new, None));
                    }
                    Change::Moved { seq, was, ask, edited_arguments } => {
                        let steps = Vec::from_iter((ask.state != State::Pending).then_some(*seq));
                        let moved =
                            AskRow { edited_arguments: edited_arguments.as_ref(), ..row(ask, *was, steps) };
                        latest.insert(ask.id, writes.add_row(moved, latest.get(&ask.id).copied()));
                    }
                    Change::Erased(ask) => writes.erased.push((workspace, ask)),
                    Change::UserErased { ask, grant, user } => writes.erased_users.push((
                        workspace,
                        &set.asks[ask],
                        grant.map(|id| &set.grants[&id]),
                        user,
                    )),
                    Change::Granted(id) => writes.new_grants.push((workspace, &set.grants[id])),
                    Change::GrantChanged(id) if changed_grants.insert(id) => {
                        writes.changed_grants.push((workspace, &set.grants[id]))
                    }
                    Change::GrantChanged(_) => {}
                    Change::Spent(budget, amount) => {
                        writes.charges.push((workspace, budget, set.log.now, *amount))
                    }
                }
                writes.needs_more |=
                    !matches!(change, Change::Requested(..) | Change::Moved { edited_arguments: None, .. });
            }
            writes.needs_more |= set.log.is_bulk_changed;
            let added = set.backlog_added.iter().filter(|(_, added)| **added != Backlog::default());
            writes.backlogs.extend(added.map(|(agent, added)| (workspace, agent.as_str(), *added)));
        }
        writes
    }

    /// Adds a write after the same ask's `latest` one, or merges the two. Returns its round and index.
    fn add_row(&mut self, row: AskRow<'a>, latest: Option<(usize, usize)>) -> (usize, usize) {
        if let Some((round, index)) = latest
            && let earlier = &mut self.rounds[round][index]
            && earlier.can_take(row.ask)
        {
            earlier.ask = row.ask;
            earlier.steps.extend(row.steps);
            return (round, index);
        }
        let round = latest.map_or(0, |(round, _)| round + 1);
        self.rounds.resize_with(self.rounds.len().max(round + 1), Vec::new);
        self.rounds[round].push(row);
        (round, self.rounds[round].len() - 1)
    }

    pub(super) fn is_one_statement(&self) -> bool {
        !self.needs_more && self.rounds.len() <= 1
    }

    /// Makes the first round's writes and the log's, in `first`. Returns false if its guard did not hold.
    pub(super) async fn save_first(
        &self,
        db: &mut DbConn,
        parts: &Parts,
        mut first: Statement,
    ) -> Result<bool> {
        let (new, moved): (Vec<_>, Vec<_>) =
            self.rounds.first().into_iter().flatten().partition(|row| row.text.is_some());
        ask_rows::insert(&mut first, &new);
        ask_rows::update(&mut first, &moved);
        if !self.backlogs.is_empty() {
            first.input(
                "backlogs",
                columns!(self.backlogs, |row| {
                    workspace: row.0,
                    name: row.1,
                    pending: row.2.pending,
                    granted: row.2.granted,
                }),
            );
            first.update("added_backlogs", include_str!("../sql/add_backlogs.sql"), None);
        }
        let logs = Vec::from_iter(parts.iter().map(|(workspace, part)| (*workspace, &part.set.log)));
        log::save_with(db, &logs, first).await
    }

    /// Makes all the writes. The transaction must hold the workspaces' locks.
    pub(super) async fn save(&self, db: &mut DbConn, parts: &Parts) -> Result<()> {
        self.save_first(db, parts, Statement::new()).await?;
        for round in self.rounds.iter().skip(1) {
            let mut statement = Statement::new();
            ask_rows::update(&mut statement, &Vec::from_iter(round));
            statement.run(db).await?;
        }
        for round in &self.rounds {
            index_end_users(db, round).await?;
        }
        insert_grants(db, &self.new_grants).await?;
        update_grants(db, &self.changed_grants).await?;
        erase_asks(db, &self.erased).await?;
        erase_users(db, &self.erased_users).await?;
        spending::save(db, &self.charges).await
    }
}

fn pattern(grant: &Grant) -> Option<String> {
    (grant.pattern != Pattern::Exact).then(|| json::to_string(&grant.pattern))
}

/// An edit can route an ask to its end user, who must then find it in lists.
async fn index_end_users(db: &mut DbConn, moves: &[AskRow<'_>]) -> Result<()> {
    let edits = moves.iter().filter(|row| row.edited_arguments.is_some());
    let rows =
        Vec::from_iter(edits.filter_map(|row| Some((row.workspace, end_user_term(row.ask)?, row.ask.seq))));
    if rows.is_empty() {
        return Ok(());
    }
    let query = sqlx::query!(
        "INSERT INTO ask_terms (workspace, term, seq) SELECT * FROM unnest($1::int[], $2::uuid[], $3::bigint[])
        ON CONFLICT DO NOTHING",
        array!(rows, |row| row.0),
        array!(rows, |row| row.1),
        array!(rows, |row| row.2),
    );
    db.run(|db| query.execute(db)).await.map(drop)
}

async fn erase_users(db: &mut DbConn, rows: &[(i32, &Ask, Option<&Grant>, &str)]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let query = sqlx::query_file!(
        "src/store/sql/erase_users.sql",
        array!(rows, |(workspace, ..)| *workspace),
        array!(rows, |(_, ask, ..)| ask.id.0),
        array!(rows, |(_, ask, ..)| ask.seq),
        array!(rows, |(_, ask, ..)| json::to_string(&ask.request.binding)),
        array!(rows, |(.., grant, _)| grant.map(|grant| grant.id.0)) as _,
        array!(rows, |(.., grant, _)| grant.map(|grant| json::to_string(&grant.binding))) as _,
        array!(rows, |(.., user)| term(Term::Binding(USER.to_owned(), user.to_string()).digest())),
        array!(rows, |(.., user)| term(Term::EndUser(user.to_string()).digest())),
    );
    StoreError::check_rows("erased users", db.run(|db| query.execute(db)).await?.rows_affected(), rows.len())
}

async fn erase_asks(db: &mut DbConn, rows: &[(i32, &Ask)]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let query = sqlx::query_file!(
        "src/store/sql/erase_asks.sql",
        array!(rows, |(workspace, _)| *workspace),
        array!(rows, |(_, ask)| ask.id.0),
        array!(rows, |(_, ask)| remarks(ask)) as _,
        array!(rows, |(_, ask)| ask.erased_at.map(instant)) as _,
        array!(rows, |(_, ask)| ballot::ballot(ask)) as _,
    );
    StoreError::check_rows("erased asks", db.run(|db| query.execute(db)).await?.rows_affected(), rows.len())
}

async fn insert_grants(db: &mut DbConn, rows: &[(i32, &Grant)]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut terms = Vec::new();
    for (_, grant) in rows {
        let digests = term_digests(&grant.agent, &grant.action_name, &grant.binding);
        terms.extend(digests.map(|digest| (grant.id.0, term(digest))));
    }
    let query = sqlx::query_file!(
        "src/store/sql/insert_grants.sql",
        array!(rows, |(workspace, _)| *workspace),
        array!(rows, |(_, grant)| grant.id.0),
        array!(rows, |(_, grant)| grant.seq),
        array!(rows, |(_, grant)| grant.ask_id.0),
        array!(rows, |(_, grant)| grant.scope.as_str()) as _,
        array!(rows, |(_, grant)| json::to_string(&grant.binding)),
        array!(rows, |(_, grant)| grant.cover.0) as _,
        array!(rows, |(_, grant)| grant.granted_by.as_str()) as _,
        array!(rows, |(_, grant)| instant(grant.created_at)),
        array!(rows, |(_, grant)| instant(grant.expires_at)),
        array!(rows, |(_, grant)| grant.max_uses.map(|uses| uses as i32)) as _,
        array!(terms, |(id, _)| *id),
        array!(terms, |(_, term)| *term),
        array!(rows, |(_, grant)| grant.decision.as_str()) as _,
        array!(rows, |(_, grant)| pattern(grant)) as _,
        array!(rows, |(_, grant)| grant.fixed_digest.map(|digest| digest.0)) as _,
    );
    StoreError::check_rows("new grants", db.run(|db| query.execute(db)).await?.rows_affected(), rows.len())
}

async fn update_grants(db: &mut DbConn, rows: &[(i32, &Grant)]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let query = sqlx::query_file!(
        "src/store/sql/update_grants.sql",
        array!(rows, |(workspace, _)| *workspace),
        array!(rows, |(_, grant)| grant.id.0),
        array!(rows, |(_, grant)| grant.uses),
        array!(rows, |(_, grant)| grant.revoked_at.map(instant)) as _,
        array!(rows, |(_, grant)| grant.revoked_by.as_deref()) as _,
        array!(rows, |(_, grant)| grant.erased_at.map(instant)) as _,
        array!(rows, |(_, grant)| grant.erased_at.and_then(|_| pattern(grant))) as _,
    );
    StoreError::check_rows("grants", db.run(|db| query.execute(db)).await?.rows_affected(), rows.len())
}
