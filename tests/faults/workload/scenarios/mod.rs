//! What agents and their operators do. Faults and other operators interfere, so a scenario asserts nothing. It runs
//! until its asks have ended, and the checker judges the outcome.

mod payments;

use std::time::Duration;

use askd_testkit::Random;
use futures_util::future::join_all;
use serde_json::json;
use tokio::join;
use tokio::time::sleep;

use super::OPERATORS;
use super::client::Client;
use super::request::{self, AskSpec, Request};
use crate::history::{self, Cause, Conflict, Op, Outcome, RandomExt, Reply, Tag, Via};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Case {
    Plain,
    CompetingConsumes,
    SplitDecision,
    WrongAction,
    Edit,
    Deadline,
    Withdrawal,
    CleanUp,
    AllOrNone,
    Grant,
    RevokedGrant,
    Allowed,
    CompetingRequests,
    Denied,
    PolicyChange,
    Quorum,
    SecondKey,
    Veto,
    EditBetweenVotes,
    DeniedEdit,
    FailingRule,
    OverruledGrant,
    RefusedGrant,
}

impl Case {
    const ANYWHERE: [Self; 11] = [
        Self::Plain,
        Self::CompetingConsumes,
        Self::SplitDecision,
        Self::WrongAction,
        Self::Edit,
        Self::Deadline,
        Self::Withdrawal,
        Self::CleanUp,
        Self::AllOrNone,
        Self::Grant,
        Self::RevokedGrant,
    ];
    const UNDER_POLICY: [Self; 12] = [
        Self::Allowed,
        Self::CompetingRequests,
        Self::Denied,
        Self::PolicyChange,
        Self::Quorum,
        Self::SecondKey,
        Self::Veto,
        Self::EditBetweenVotes,
        Self::DeniedEdit,
        Self::FailingRule,
        Self::OverruledGrant,
        Self::RefusedGrant,
    ];

    /// Whether it uses a grant, an edit, a change by filter or a new policy, which no batch of one statement can hold.
    pub fn needs_lock_first(self) -> bool {
        use Case::*;
        let is_edit = matches!(self, Edit | EditBetweenVotes | DeniedEdit);
        let is_grant = matches!(self, Grant | RevokedGrant | OverruledGrant | RefusedGrant);
        is_edit || is_grant || matches!(self, CleanUp | AllOrNone | PolicyChange)
    }

    pub fn all(has_policy: bool) -> Vec<Self> {
        Self::ANYWHERE.into_iter().chain(Self::UNDER_POLICY.into_iter().filter(|_| has_policy)).collect()
    }
}

pub struct Scenario<'a> {
    client: &'a Client,
    agent: &'a str,
    operator: &'a str,
    session: Tag,
    rng: Random,
}

fn is_refused(op: &Op, conflict: Conflict) -> bool {
    op.reply == Reply::Conflict(conflict)
}

impl<'a> Scenario<'a> {
    pub fn new(client: &'a Client, agent: &'a str, rng: Random) -> Self {
        Self { client, agent, operator: OPERATORS[rng.below(OPERATORS.len())], session: rng.tag(), rng }
    }

    /// Returns whether the case that the scenario aims at really occurred.
    pub async fn run(&self, case: Case) -> bool {
        match case {
            Case::Plain => self.plain().await,
            Case::CompetingConsumes => self.competing_consumes().await,
            Case::SplitDecision => self.split_decision().await,
            Case::WrongAction => self.wrong_action().await,
            Case::Edit => self.edit().await,
            Case::Deadline => self.deadline().await,
            Case::Withdrawal => self.withdrawal().await,
            Case::CleanUp => self.clean_up().await,
            Case::AllOrNone => self.all_or_none().await,
            Case::Grant => self.grant(false).await,
            Case::RevokedGrant => self.grant(true).await,
            Case::Allowed => self.allowed().await,
            Case::CompetingRequests => self.competing_requests().await,
            Case::Denied => self.denied().await,
            Case::PolicyChange => self.policy_change().await,
            Case::Quorum => self.quorum().await,
            Case::SecondKey => self.second_key().await,
            Case::Veto => self.veto().await,
            Case::EditBetweenVotes => self.edit_between_votes().await,
            Case::DeniedEdit => self.denied_edit().await,
            Case::FailingRule => self.failing_rule().await,
            Case::OverruledGrant => self.overruled_grant().await,
            Case::RefusedGrant => self.refused_grant().await,
        }
    }

    pub fn new_ask(&self) -> AskSpec {
        AskSpec::new(self.agent, self.rng.tag(), self.session, json!({"command": self.rng.tag()}))
    }

    pub async fn ask(&self) -> AskSpec {
        let ask = self.new_ask();
        self.client.retry(&ask.request()).await;
        ask
    }

    /// Sends it after a short random delay, so that races go both ways.
    async fn send_soon(&self, request: Request) -> Op {
        sleep(self.rng.millis(15)).await;
        self.client.retry(&request).await
    }

    async fn consume(&self, ask: &AskSpec) -> Op {
        self.client.retry_while_pending(&ask.consume(self.rng.tag())).await
    }

    /// The agent's cancel or an operator's revoke.
    fn withdrawer(&self) -> (&str, Cause) {
        if self.rng.one_in(2) { (self.agent, Cause::Cancelled) } else { (self.operator, Cause::Revoked) }
    }

    async fn plain(&self) -> bool {
        let ask = self.ask().await;
        let (consumed, _) = join!(self.consume(&ask), self.send_soon(ask.approve(self.operator)));
        let outcome = if self.rng.one_in(2) { Outcome::Succeeded } else { Outcome::Failed };
        consumed.is_done() && self.send_soon(ask.report(outcome)).await.is_done()
    }

    async fn competing_consumes(&self) -> bool {
        let ask = self.ask().await;
        let (tries, _) =
            join!(join_all([(); 3].map(|()| self.consume(&ask))), self.send_soon(ask.approve(self.operator)));
        tries.iter().any(|op| is_refused(op, Conflict::AlreadyConsumed))
    }

    async fn split_decision(&self) -> bool {
        let ask = self.ask().await;
        let (yes, no) = (self.send_soon(ask.approve(OPERATORS[0])), self.send_soon(ask.deny(OPERATORS[1])));
        is_refused(&join!(self.consume(&ask), yes, no).0, Conflict::Denied)
    }

    async fn wrong_action(&self) -> bool {
        let ask = self.ask().await;
        let wrong = match self.rng.one_in(2) {
            true => ask.with("action", json!({"arguments": {"command": "something else"}})),
            false => ask.with("binding", json!({"call": "another"})),
        };
        let (refused, _) =
            join!(self.send_soon(wrong.consume(self.rng.tag())), self.send_soon(ask.approve(self.operator)));
        self.consume(&ask).await.is_done() && is_refused(&refused, Conflict::DigestMismatch)
    }

    async fn edit(&self) -> bool {
        let ask = self.ask().await;
        let edited = ask.with("action", json!({"arguments": {"command": self.rng.tag(), "dry_run": true}}));
        let (original, _) = join!(self.consume(&ask), self.send_soon(edited.approve_as_edit(self.operator)));
        self.consume(&edited).await.is_done() && is_refused(&original, Conflict::ActionEdited)
    }

    /// The consume, and sometimes the answer too, comes within a few milliseconds of the deadline.
    async fn deadline(&self) -> bool {
        let mut ask = self.new_ask();
        let answers_late = self.rng.one_in(3);
        match answers_late || self.rng.one_in(2) {
            true => ask.fields.ttl_seconds = 1,
            false => ask.fields.use_within_seconds = Some(1),
        }
        let mut latest = self.client.retry(&ask.request()).await;
        if !answers_late {
            latest = self.send_soon(ask.approve(self.operator)).await;
        }
        let left =
            latest.asks.iter().filter(|it| it.state.is_live()).map(|it| it.expires_at - history::now()).sum();
        let left = Duration::from_micros(i64::clamp(left, 0, history::SECOND) as u64);
        sleep(left.saturating_sub(self.rng.millis(30))).await;

        let look = self.send_soon(request::read(self.operator, ask.fields.id, 0.0));
        let (consumed, ..) = join!(self.consume(&ask), self.send_soon(ask.approve(self.operator)), look);
        consumed.asks.iter().any(|it| it.cause == Some(Cause::Deadline))
    }

    async fn withdrawal(&self) -> bool {
        let (ask, (who, cause)) = (self.ask().await, self.withdrawer());
        let withdraw = self.send_soon(request::withdraw(who, ask.fields.id, cause));
        join!(withdraw, self.consume(&ask), self.send_soon(ask.approve(self.operator))).0.is_done()
    }

    async fn clean_up(&self) -> bool {
        let (asks, (who, cause)) = (join_all([(); 3].map(|()| self.ask())).await, self.withdrawer());
        self.send_soon(asks[0].approve(self.operator)).await;
        let withdraw = self.send_soon(request::withdraw_session(who, self.session, cause));
        let (_, waiting, _) = join!(withdraw, self.consume(&asks[1]), self.consume(&asks[0]));
        is_refused(&waiting, Conflict::Expired)
    }

    /// Consumes two sets that share an ask.
    async fn all_or_none(&self) -> bool {
        let asks = join_all([(); 3].map(|()| self.ask())).await;
        let answer = |ask: &AskSpec| {
            if self.rng.one_in(8) { ask.deny(self.operator) } else { ask.approve(self.operator) }
        };
        let sets = [&asks[..2], &asks[1..]].map(|set| request::consume_all(set, self.rng.tag()));
        let (tries, _) = join!(
            join_all(sets.iter().map(|set| self.client.retry_while_pending(set))),
            join_all(asks.iter().map(|ask| self.send_soon(answer(ask)))),
        );
        self.send_soon(request::withdraw_session(self.agent, self.session, Cause::Cancelled)).await;
        tries.iter().any(Op::is_done)
    }

    /// More asks race for a grant than it has uses, along with one for another action and one in another session.
    async fn grant(&self, revokes: bool) -> bool {
        let first = self.ask().await;
        let command = json!({"command": "make", "target": self.rng.tag()});
        let like = |session| AskSpec::new(self.agent, self.rng.tag(), session, command.clone());
        let (giver, elsewhere) = (like(self.session), like(self.rng.tag()));
        let (scope, max_uses) = (["session", "always"][self.rng.below(2)], 1 + self.rng.below(2));
        self.client.retry(&giver.request()).await;

        let competitors = [like(self.session), like(self.session), like(self.session), elsewhere];
        let (given, _) = join!(
            self.send_soon(giver.grant(self.operator, scope, max_uses as u32)),
            join_all(competitors.iter().map(|ask| self.send_soon(ask.request()))),
        );
        let grant = given.asks.iter().find_map(|ask| ask.answer?.grant);
        let revoke = async {
            let revoke = match self.rng.one_in(2) {
                true => request::revoke_grant(self.operator, grant.filter(|_| revokes)?),
                false => {
                    request::withdraw(self.operator, revokes.then_some(giver.fields.id)?, Cause::Revoked)
                }
            };
            Some(self.send_soon(revoke).await)
        };
        let use_up = async |ask: &AskSpec| {
            let seen = self.send_soon(request::read(self.agent, ask.fields.id, 0.0)).await;
            match seen.asks.iter().any(|it| it.answer.is_some()) {
                true => self.consume(ask).await,
                false => self.client.retry(&ask.cancel()).await,
            }
        };
        let (ends, _) = join!(join_all(competitors.iter().chain([&giver, &first]).map(use_up)), revoke);
        let by_grant: Vec<_> = ends
            .iter()
            .flat_map(|op| &op.asks)
            .filter(|ask| ask.answer.is_some_and(|it| it.via == Via::Grant))
            .collect();
        match revokes {
            true => by_grant.iter().any(|ask| ask.cause == Some(Cause::Revoked)),
            false => by_grant.len() == max_uses,
        }
    }
}

/// One round of an operator who browses an agent's asks on any replica, and now and then acts on one.
pub async fn browse(client: &Client, agent: &str, rng: &Random) {
    let operator = OPERATORS[rng.below(OPERATORS.len())];
    let list = if rng.one_in(2) { request::list_pending } else { request::list_newest };
    for ask in client.retry(&list(operator, agent)).await.asks.iter().take(3) {
        let request = match rng.below(20) {
            0 => request::answer(operator, ask.id, ask.digest, rng.one_in(2)),
            1 => request::withdraw(operator, ask.id, Cause::Revoked),
            2..6 => request::read(operator, ask.id, 0.05),
            _ => request::read(operator, ask.id, 0.0),
        };
        client.retry(&request).await;
    }
}
