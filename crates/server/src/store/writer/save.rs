//! Writing what a batch changed, in a fixed number of set-based statements.

use std::collections::{HashMap, HashSet};

use askd_core::json::{self, JsonText};
use askd_core::model::binding::USER;
use askd_core::model::filter::term_digests;
use askd_core::model::{Ask, Grant, Pattern, Remarks, State, StringEnum, Term, Text};
use askd_core::rules::{Backlog, Change};
use uuid::Uuid;

use super::Parts;
use crate::store::columns::{array, instant, term};
use crate::store::pool::DbConn;
use crate::store::{Result, StoreError, ballot, log, spending};

struct Move<'a> {
    workspace: i32,
    seq: i64,
    was: State,
    ask: &'a Ask,
    edited_arguments: Option<&'a JsonText>,
}

/// A new ask, and the `seq` of each event that answered or consumed it in the command that made it.
struct NewRow<'a> {
    workspace: i32,
    ask: &'a Ask,
    text: &'a Text,
    steps: Vec<i64>,
}

impl NewRow<'_> {
    /// Whether this change can go into the row before it is inserted, which saves PostgreSQL an update.
    fn can_take(&self, workspace: i32, later: &Ask) -> bool {
        (self.workspace, self.ask.id) == (workspace, later.id)
            && later.answer.as_ref().is_some_and(|answer| !answer.via.is_person())
            && later.state != State::Expired
            && later.outcome.is_none()
            && later.votes.is_empty()
            && later.void_votes.is_empty()
            && later.proposal.is_none()
    }
}

pub(super) async fn save(db: &mut DbConn, parts: &Parts) -> Result<()> {
    let (mut requested, mut erased, mut granted, mut grants) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut backlogs, mut charges, mut erased_users) = (Vec::new(), Vec::new(), Vec::new());
    // A statement changes a row only once, and the schema allows one state change at a time, so an ask's second change
    // goes in a second round. An ask needs a round for each vote, and for its answer, its consume and its outcome.
    let mut rounds: Vec<Vec<Move<'_>>> = Vec::new();
    for (workspace_id, part) in parts {
        let (workspace, set) = (workspace_id.0, &part.set);
        let (mut moves_of, mut changed_grants) = (HashMap::new(), HashSet::new());
        for change in &set.changes {
            match change {
                Change::Requested(ask, text) => {
                    requested.push(NewRow { workspace, ask, text, steps: Vec::new() })
                }
                Change::Moved { seq, was, ask, edited_arguments } => {
                    let new = requested.last_mut().filter(|row| row.can_take(workspace, ask));
                    if let Some(row) = new.filter(|_| !moves_of.contains_key(&ask.id)) {
                        row.ask = ask;
                        row.steps.push(*seq);
                        continue;
                    }
                    let round = *moves_of.entry(ask.id).and_modify(|moves| *moves += 1).or_insert(0);
                    rounds.resize_with(rounds.len().max(round + 1), Vec::new);
                    rounds[round].push(Move {
                        workspace,
                        seq: *seq,
                        was: *was,
                        ask,
                        edited_arguments: edited_arguments.as_ref(),
                    });
                }
                Change::Erased(ask) => erased.push((workspace, ask)),
                Change::UserErased { ask, grant, user } => erased_users.push((
                    workspace,
                    &set.asks[ask],
                    grant.map(|id| &set.grants[&id]),
                    user.as_str(),
                )),
                Change::Granted(id) => granted.push((workspace, &set.grants[id])),
                Change::GrantChanged(id) if changed_grants.insert(id) => {
                    grants.push((workspace, &set.grants[id]))
                }
                Change::GrantChanged(_) => {}
                Change::Spent(budget, amount) => charges.push((workspace, budget, set.log.now, *amount)),
            }
        }
        let added = set.backlog_added.iter().filter(|(_, added)| **added != Backlog::default());
        backlogs.extend(added.map(|(agent, added)| (*workspace_id, agent.as_str(), *added)));
    }

    insert_asks(db, &requested).await?;
    for moves in &rounds {
        move_asks(db, moves).await?;
        index_end_users(db, moves).await?;
    }
    insert_grants(db, &granted).await?;
    update_grants(db, &grants).await?;
    erase_asks(db, &erased).await?;
    erase_users(db, &erased_users).await?;
    spending::save(db, &charges).await?;
    let logs: Vec<_> = parts.iter().map(|(workspace, part)| (*workspace, &part.set.log)).collect();
    log::append(db, &logs, &backlogs).await
}

fn remarks(ask: &Ask) -> Option<String> {
    ask.answer
        .as_ref()
        .map(|answer| &answer.remarks)
        .filter(|remarks| **remarks != Remarks::default())
        .map(json::to_string)
}

fn follow_up_at(ask: &Ask) -> Option<time::OffsetDateTime> {
    ask.remind_at().into_iter().chain(ask.escalate_at()).min().map(instant)
}

fn pattern(grant: &Grant) -> Option<String> {
    (grant.pattern != Pattern::Exact).then(|| json::to_string(&grant.pattern))
}

fn end_user_term(ask: &Ask) -> Option<Uuid> {
    ask.end_user().map(|id| term(Term::EndUser(id.to_owned()).digest()))
}

async fn insert_asks(db: &mut DbConn, rows: &[NewRow<'_>]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut terms = Vec::new();
    for NewRow { workspace, ask, .. } in rows {
        let digests = term_digests(&ask.request.agent, &ask.request.action_name, &ask.request.binding);
        terms.extend(digests.map(term).chain(end_user_term(ask)).map(|term| (*workspace, term, ask.seq)));
    }
    let answers = Vec::from_iter(rows.iter().map(|row| row.ask.answer.as_ref()));
    let query = sqlx::query_file!(
        "src/store/sql/insert_asks.sql",
        array!(rows, |row| row.workspace),
        array!(rows, |row| row.ask.id.0),
        array!(rows, |row| row.ask.seq),
        array!(rows, |row| row.ask.request.agent.as_str()) as _,
        array!(rows, |row| row.ask.request.kind.as_str()) as _,
        array!(rows, |row| row.ask.request.editable),
        array!(rows, |row| row.ask.request.digest.0) as _,
        array!(rows, |row| row.ask.request.subject.0) as _,
        array!(rows, |row| json::to_string(&row.ask.request.action_name)),
        array!(rows, |row| row.ask.request.effect.map(StringEnum::as_str)) as _,
        array!(rows, |row| json::to_string(&row.ask.request.binding)),
        array!(rows, |row| row.ask.request.ttl_seconds as i32),
        array!(rows, |row| row.ask.request.use_within_seconds.map(|seconds| seconds as i32)) as _,
        array!(rows, |row| instant(row.ask.created_at)),
        array!(rows, |row| instant(row.ask.expires_at)),
        array!(rows, |row| row.text.arguments.as_str()) as _,
        array!(rows, |row| row.text.title.as_ref().map(json::to_string)) as _,
        array!(rows, |row| row.text.detail.as_ref().map(json::to_string)) as _,
        array!(rows, |row| row.text.metadata.as_str()) as _,
        array!(terms, |(workspace, ..)| *workspace),
        array!(terms, |(_, term, _)| *term),
        array!(terms, |(.., seq)| *seq),
        array!(rows, |row| ballot::route(row.ask)) as _,
        array!(rows, |row| ballot::approvals_needed(row.ask)) as _,
        array!(rows, |row| row.ask.request.needs_person),
        array!(rows, |row| row.ask.context.as_deref().map(json::to_string)) as _,
        array!(rows, |row| follow_up_at(row.ask)) as _,
        array!(rows, |row| row.ask.state.as_str()) as _,
        array!(rows, |row| row.ask.ended_at.map(instant)) as _,
        array!(answers, |answer| answer.map(|answer| answer.decision.as_str())) as _,
        array!(answers, |answer| answer.map(|answer| answer.by.as_str())) as _,
        array!(answers, |answer| answer.map(|answer| answer.via.as_str())) as _,
        array!(answers, |answer| answer.map(|answer| instant(answer.at))) as _,
        array!(answers, |answer| answer.and_then(|answer| answer.grant_id).map(|id| id.0)) as _,
        array!(rows, |row| remarks(row.ask)) as _,
        array!(rows, |row| row.ask.consumption.and_then(|used| used.attempt).map(|digest| digest.0)) as _,
        array!(rows, |row| row.ask.consumption.map(|used| used.signer.0)) as _,
        array!(rows, |row| row.steps.first().copied()) as _,
        array!(rows, |row| row.steps.get(1).copied()) as _,
    );
    StoreError::check_rows("new asks", db.run(|db| query.execute(db)).await?.rows_affected(), rows.len())
}

async fn move_asks(db: &mut DbConn, rows: &[Move<'_>]) -> Result<()> {
    let answers: Vec<_> = rows.iter().map(|row| row.ask.answer.as_ref()).collect();
    let outcomes: Vec<_> = rows.iter().map(|row| row.ask.outcome.as_ref()).collect();
    let query = sqlx::query_file!(
        "src/store/sql/move_asks.sql",
        array!(rows, |row| row.workspace),
        array!(rows, |row| row.ask.id.0),
        array!(rows, |row| row.was.as_str()) as _,
        array!(rows, |row| row.ask.state.as_str()) as _,
        array!(rows, |row| instant(row.ask.expires_at)),
        array!(rows, |row| row.ask.ended_at.map(instant)) as _,
        array!(rows, |row| row.ask.cause.map(StringEnum::as_str)) as _,
        array!(answers, |answer| answer.map(|answer| answer.decision.as_str())) as _,
        array!(answers, |answer| answer.map(|answer| answer.by.as_str())) as _,
        array!(answers, |answer| answer.map(|answer| answer.via.as_str())) as _,
        array!(answers, |answer| answer.map(|answer| instant(answer.at))) as _,
        array!(rows, |row| remarks(row.ask)) as _,
        array!(answers, |answer| answer.and_then(|answer| answer.edited_digest).map(|digest| digest.0)) as _,
        array!(answers, |answer| answer.and_then(|answer| answer.grant_id).map(|id| id.0)) as _,
        array!(rows, |row| row.edited_arguments.map(JsonText::as_str)) as _,
        array!(rows, |row| row.ask.consumption.and_then(|used| used.attempt).map(|digest| digest.0)) as _,
        array!(rows, |row| row.ask.consumption.map(|used| used.signer.0)) as _,
        array!(outcomes, |outcome| outcome.map(|outcome| outcome.status.as_str())) as _,
        array!(outcomes, |outcome| outcome.and_then(|outcome| outcome.note.as_ref()).map(json::to_string))
            as _,
        array!(outcomes, |outcome| outcome.map(|outcome| instant(outcome.at))) as _,
        array!(rows, |row| row.seq),
        array!(rows, |row| row.edited_arguments.and_then(|_| ballot::route(row.ask))) as _,
        array!(rows, |row| row.edited_arguments.and_then(|_| ballot::approvals_needed(row.ask))) as _,
        array!(rows, |row| ballot::ballot(row.ask)) as _,
        array!(rows, |row| ballot::voters(row.ask)) as _,
        array!(rows, |row| row.ask.proposal.as_ref().map(|proposal| proposal.digest.0)) as _,
        array!(rows, |row| row.ask.is_reminded),
        array!(rows, |row| row.ask.is_escalated),
        array!(rows, |row| follow_up_at(row.ask)) as _,
        array!(rows, |row| row.ask.announced_seq) as _,
    );
    StoreError::check_rows("asks", db.run(|db| query.execute(db)).await?.rows_affected(), rows.len())
}

/// An edit can route an ask to its end user, who must then find it in lists.
async fn index_end_users(db: &mut DbConn, moves: &[Move<'_>]) -> Result<()> {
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
