//! The rows that a batch inserts into `asks`, and its updates of them.

use askd_core::json::{self, JsonText};
use askd_core::model::filter::term_digests;
use askd_core::model::{Ask, Remarks, State, StringEnum, Term, Text};
use uuid::Uuid;

use crate::store::ballot;
use crate::store::columns::{instant, term};
use crate::store::statement::{Statement, columns};

/// One write of an ask's row. It can hold several changes, which saves PostgreSQL an update for each.
pub(super) struct AskRow<'a> {
    pub(super) workspace: i32,
    pub(super) ask: &'a Ask,
    /// The `seq` of each event by which this write moves the ask on.
    pub(super) steps: Vec<i64>,
    /// The state that an update starts from.
    pub(super) was: State,
    /// A new ask's text.
    pub(super) text: Option<&'a Text>,
    pub(super) edited_arguments: Option<&'a JsonText>,
}

impl AskRow<'_> {
    /// Whether the schema allows a later change of the ask to go into this write. An insert can take an answer by a rule
    /// or a grant, and a consume. An answer can take a consume.
    pub(super) fn can_take(&self, later: &Ask) -> bool {
        let Some(answer) = &later.answer else { return false };
        let can_follow = match self.text {
            Some(_) => !answer.via.is_person() && later.state != State::Expired,
            None => self.was == State::Pending && later.state == State::Consumed,
        };
        can_follow
            && later.outcome.is_none()
            && self.edited_arguments.is_none()
            && answer.edited_digest.is_none()
            && ballot::ballot(later).is_none()
    }

    /// The steps as an array's literal, because a statement cannot unnest an array of arrays.
    fn steps(&self) -> String {
        json::to_string(&self.steps).replace('[', "{").replace(']', "}")
    }
}

pub(super) fn remarks(ask: &Ask) -> Option<String> {
    ask.answer
        .as_ref()
        .map(|answer| &answer.remarks)
        .filter(|remarks| **remarks != Remarks::default())
        .map(json::to_string)
}

fn follow_up_at(ask: &Ask) -> Option<time::OffsetDateTime> {
    ask.remind_at().into_iter().chain(ask.escalate_at()).min().map(instant)
}

pub(super) fn end_user_term(ask: &Ask) -> Option<Uuid> {
    ask.end_user().map(|id| term(Term::EndUser(id.to_owned()).digest()))
}

/// The columns that both an insert and an update write, followed by those given.
macro_rules! ask_columns {
    ($rows:expr, |$row:ident| { $($more:tt)+ }) => {
        columns!($rows, |$row| {
            workspace: $row.workspace,
            id: $row.ask.id.0,
            state: $row.ask.state.as_str(),
            steps as "bigint[]": $row.steps(),
            expires_at: instant($row.ask.expires_at),
            follow_up_at: follow_up_at($row.ask),
            ended_at: $row.ask.ended_at.map(instant),
            decision: $row.ask.answer.as_ref().map(|answer| answer.decision.as_str()),
            answered_by: $row.ask.answer.as_ref().map(|answer| answer.by.as_str()),
            answered_via: $row.ask.answer.as_ref().map(|answer| answer.via.as_str()),
            answered_at: $row.ask.answer.as_ref().map(|answer| instant(answer.at)),
            grant_id: $row.ask.answer.as_ref().and_then(|answer| answer.grant_id).map(|id| id.0),
            remarks: remarks($row.ask),
            attempt: $row.ask.consumption.and_then(|used| used.attempt).map(|digest| digest.0),
            signer: $row.ask.consumption.map(|used| used.signer.0),
            $($more)+
        })
    };
}

pub(super) fn insert(statement: &mut Statement, rows: &[&AskRow<'_>]) {
    if rows.is_empty() {
        return;
    }
    statement.insert(
        "asks",
        ask_columns!(rows, |row| {
            seq: row.ask.seq,
            created_at: instant(row.ask.created_at),
            agent: row.ask.request.agent.as_str(),
            kind: row.ask.request.kind.as_str(),
            editable: row.ask.request.editable,
            needs_person: row.ask.request.needs_person,
            digest: row.ask.request.digest.0,
            subject: row.ask.request.subject.0,
            action_name: json::to_string(&row.ask.request.action_name),
            effect: row.ask.request.effect.map(StringEnum::as_str),
            binding: json::to_string(&row.ask.request.binding),
            ttl_seconds: row.ask.request.ttl_seconds as i32,
            use_within_seconds: row.ask.request.use_within_seconds.map(|seconds| seconds as i32),
            route: ballot::route(row.ask),
            approvals_needed: ballot::approvals_needed(row.ask),
            context: row.ask.context.as_deref().map(json::to_string),
            arguments: row.text.map(|text| text.arguments.as_str()),
            title: row.text.and_then(|text| text.title.as_ref()).map(json::to_string),
            detail: row.text.and_then(|text| text.detail.as_ref()).map(json::to_string),
            metadata: row.text.map(|text| text.metadata.as_str()),
        }),
    );
    let mut terms = Vec::new();
    for AskRow { workspace, ask, .. } in rows {
        let digests = term_digests(&ask.request.agent, &ask.request.action_name, &ask.request.binding);
        terms.extend(digests.map(term).chain(end_user_term(ask)).map(|term| (*workspace, term, ask.seq)));
    }
    statement.insert("ask_terms", columns!(terms, |row| { workspace: row.0, term: row.1, seq: row.2 }));
}

pub(super) fn update(statement: &mut Statement, rows: &[&AskRow<'_>]) {
    if rows.is_empty() {
        return;
    }
    statement.input(
        "moves",
        ask_columns!(rows, |row| {
            was: row.was.as_str(),
            cause: row.ask.cause.map(StringEnum::as_str),
            edited_digest: row.ask.answer.as_ref().and_then(|answer| answer.edited_digest).map(|it| it.0),
            edited_arguments: row.edited_arguments.map(JsonText::as_str),
            route: row.edited_arguments.and_then(|_| ballot::route(row.ask)),
            approvals_needed: row.edited_arguments.and_then(|_| ballot::approvals_needed(row.ask)),
            ballot: ballot::ballot(row.ask),
            voters: ballot::voters(row.ask),
            proposed_digest: row.ask.proposal.as_ref().map(|proposal| proposal.digest.0),
            is_reminded: row.ask.is_reminded,
            is_escalated: row.ask.is_escalated,
            announced_seq: row.ask.announced_seq,
            outcome: row.ask.outcome.as_ref().map(|outcome| outcome.status.as_str()),
            outcome_note: row.ask.outcome.as_ref().and_then(|it| it.note.as_ref()).map(json::to_string),
            reported_at: row.ask.outcome.as_ref().map(|outcome| instant(outcome.at)),
        }),
    );
    statement.update("moved_asks", include_str!("../sql/move_asks.sql"), Some(rows.len()));
}
