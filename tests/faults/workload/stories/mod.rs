//! What agents and their operators do. Faults and other operators get in the way, so a story expects nothing: it
//! plays its part until its asks have ended, and the checker judges what came of it.

mod payments;

use std::time::Duration;

use askd_testkit::Random;
use futures_util::future::join_all;
use serde_json::json;
use tokio::join;
use tokio::time::sleep;

use super::OPERATORS;
use super::client::Client;
use super::errand::{self, Errand, Intent};
use crate::history::{self, Cause, Conflict, Op, Outcome, RandomExt, Reply, Tag, Via};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Plot {
    Plain,
    Rivals,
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
    Denied,
    Amendment,
    Quorum,
    SecondKey,
    Veto,
    EditBetweenVotes,
    DeniedEdit,
    FailingRule,
    OverruledGrant,
    RefusedGrant,
}

impl Plot {
    const ANYWHERE: [Self; 11] = [
        Self::Plain,
        Self::Rivals,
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
    const UNDER_POLICY: [Self; 11] = [
        Self::Allowed,
        Self::Denied,
        Self::Amendment,
        Self::Quorum,
        Self::SecondKey,
        Self::Veto,
        Self::EditBetweenVotes,
        Self::DeniedEdit,
        Self::FailingRule,
        Self::OverruledGrant,
        Self::RefusedGrant,
    ];

    pub fn all(has_policy: bool) -> Vec<Self> {
        Self::ANYWHERE.into_iter().chain(Self::UNDER_POLICY.into_iter().filter(|_| has_policy)).collect()
    }
}

pub struct Story<'a> {
    client: &'a Client,
    agent: &'a str,
    operator: &'a str,
    session: Tag,
    rng: Random,
}

fn is_refused(op: &Op, conflict: Conflict) -> bool {
    op.reply == Reply::Conflict(conflict)
}

impl<'a> Story<'a> {
    pub fn new(client: &'a Client, agent: &'a str, rng: Random) -> Self {
        Self { client, agent, operator: OPERATORS[rng.below(OPERATORS.len())], session: rng.tag(), rng }
    }

    /// Says whether the story came to the case that it is there for.
    pub async fn play(&self, plot: Plot) -> bool {
        match plot {
            Plot::Plain => self.plain().await,
            Plot::Rivals => self.rivals().await,
            Plot::SplitDecision => self.split_decision().await,
            Plot::WrongAction => self.wrong_action().await,
            Plot::Edit => self.edit().await,
            Plot::Deadline => self.deadline().await,
            Plot::Withdrawal => self.withdrawal().await,
            Plot::CleanUp => self.clean_up().await,
            Plot::AllOrNone => self.all_or_none().await,
            Plot::Grant => self.grant(false).await,
            Plot::RevokedGrant => self.grant(true).await,
            Plot::Allowed => self.allowed().await,
            Plot::Denied => self.denied().await,
            Plot::Amendment => self.amendment().await,
            Plot::Quorum => self.quorum().await,
            Plot::SecondKey => self.second_key().await,
            Plot::Veto => self.veto().await,
            Plot::EditBetweenVotes => self.edit_between_votes().await,
            Plot::DeniedEdit => self.denied_edit().await,
            Plot::FailingRule => self.failing_rule().await,
            Plot::OverruledGrant => self.overruled_grant().await,
            Plot::RefusedGrant => self.refused_grant().await,
        }
    }

    pub fn intent(&self) -> Intent {
        Intent::new(self.agent, self.rng.tag(), self.session, json!({"command": self.rng.tag()}))
    }

    pub async fn ask(&self) -> Intent {
        let intent = self.intent();
        self.client.insist(&intent.request()).await;
        intent
    }

    /// After a moment, so that a race goes now one way and now the other.
    async fn soon(&self, errand: Errand) -> Op {
        sleep(self.rng.millis(15)).await;
        self.client.insist(&errand).await
    }

    async fn consume(&self, intent: &Intent) -> Op {
        self.client.see_through(&intent.consume(self.rng.tag())).await
    }

    /// The agent's cancel or an operator's revoke.
    fn withdrawer(&self) -> (&str, Cause) {
        if self.rng.one_in(2) { (self.agent, Cause::Cancelled) } else { (self.operator, Cause::Revoked) }
    }

    async fn plain(&self) -> bool {
        let ask = self.ask().await;
        let (consumed, _) = join!(self.consume(&ask), self.soon(ask.approve(self.operator)));
        let outcome = if self.rng.one_in(2) { Outcome::Succeeded } else { Outcome::Failed };
        consumed.is_done() && self.soon(ask.report(outcome)).await.is_done()
    }

    async fn rivals(&self) -> bool {
        let ask = self.ask().await;
        let (tries, _) =
            join!(join_all([(); 3].map(|()| self.consume(&ask))), self.soon(ask.approve(self.operator)));
        tries.iter().any(|op| is_refused(op, Conflict::AlreadyConsumed))
    }

    async fn split_decision(&self) -> bool {
        let ask = self.ask().await;
        let (yes, no) = (self.soon(ask.approve(OPERATORS[0])), self.soon(ask.deny(OPERATORS[1])));
        is_refused(&join!(self.consume(&ask), yes, no).0, Conflict::Denied)
    }

    async fn wrong_action(&self) -> bool {
        let ask = self.ask().await;
        let wrong = match self.rng.one_in(2) {
            true => ask.with("action", json!({"arguments": {"command": "something else"}})),
            false => ask.with("binding", json!({"call": "another"})),
        };
        let (refused, _) =
            join!(self.soon(wrong.consume(self.rng.tag())), self.soon(ask.approve(self.operator)));
        self.consume(&ask).await.is_done() && is_refused(&refused, Conflict::DigestMismatch)
    }

    async fn edit(&self) -> bool {
        let ask = self.ask().await;
        let edited = ask.with("action", json!({"arguments": {"command": self.rng.tag(), "dry_run": true}}));
        let (original, _) = join!(self.consume(&ask), self.soon(edited.approve_as_edit(self.operator)));
        self.consume(&edited).await.is_done() && is_refused(&original, Conflict::ActionEdited)
    }

    /// The consume, and sometimes the answer too, comes within a few milliseconds of the deadline.
    async fn deadline(&self) -> bool {
        let mut ask = self.intent();
        let answers_late = self.rng.one_in(3);
        match answers_late || self.rng.one_in(2) {
            true => ask.terms.ttl_seconds = 1,
            false => ask.terms.use_within_seconds = Some(1),
        }
        let mut latest = self.client.insist(&ask.request()).await;
        if !answers_late {
            latest = self.soon(ask.approve(self.operator)).await;
        }
        let left =
            latest.asks.iter().filter(|it| it.state.is_live()).map(|it| it.expires_at - history::now()).sum();
        let left = Duration::from_micros(i64::clamp(left, 0, history::SECOND) as u64);
        sleep(left.saturating_sub(self.rng.millis(30))).await;

        let look = self.soon(errand::read(self.operator, ask.terms.id, 0.0));
        let (consumed, ..) = join!(self.consume(&ask), self.soon(ask.approve(self.operator)), look);
        consumed.asks.iter().any(|it| it.cause == Some(Cause::Deadline))
    }

    async fn withdrawal(&self) -> bool {
        let (ask, (who, cause)) = (self.ask().await, self.withdrawer());
        let withdraw = self.soon(errand::withdraw(who, ask.terms.id, cause));
        join!(withdraw, self.consume(&ask), self.soon(ask.approve(self.operator))).0.is_done()
    }

    async fn clean_up(&self) -> bool {
        let (asks, (who, cause)) = (join_all([(); 3].map(|()| self.ask())).await, self.withdrawer());
        self.soon(asks[0].approve(self.operator)).await;
        let withdraw = self.soon(errand::withdraw_session(who, self.session, cause));
        let (_, waiting, _) = join!(withdraw, self.consume(&asks[1]), self.consume(&asks[0]));
        is_refused(&waiting, Conflict::Expired)
    }

    /// Two sets that share an ask.
    async fn all_or_none(&self) -> bool {
        let asks = join_all([(); 3].map(|()| self.ask())).await;
        let answer = |ask: &Intent| {
            if self.rng.one_in(8) { ask.deny(self.operator) } else { ask.approve(self.operator) }
        };
        let sets = [&asks[..2], &asks[1..]].map(|set| errand::consume_all(set, self.rng.tag()));
        let (tries, _) = join!(
            join_all(sets.iter().map(|set| self.client.see_through(set))),
            join_all(asks.iter().map(|ask| self.soon(answer(ask)))),
        );
        self.soon(errand::withdraw_session(self.agent, self.session, Cause::Cancelled)).await;
        tries.iter().any(Op::is_done)
    }

    /// More asks race for a grant than it has uses, along with one for another action and one in another session.
    async fn grant(&self, revokes: bool) -> bool {
        let first = self.ask().await;
        let command = json!({"command": "make", "target": self.rng.tag()});
        let like = |session| Intent::new(self.agent, self.rng.tag(), session, command.clone());
        let (giver, elsewhere) = (like(self.session), like(self.rng.tag()));
        let (scope, max_uses) = (["session", "always"][self.rng.below(2)], 1 + self.rng.below(2));
        self.client.insist(&giver.request()).await;

        let rivals = [like(self.session), like(self.session), like(self.session), elsewhere];
        let (given, _) = join!(
            self.soon(giver.grant(self.operator, scope, max_uses as u32)),
            join_all(rivals.iter().map(|ask| self.soon(ask.request()))),
        );
        let grant = given.asks.iter().find_map(|ask| ask.answer?.grant);
        let revoke = async {
            let revoke = match self.rng.one_in(2) {
                true => errand::revoke_grant(self.operator, grant.filter(|_| revokes)?),
                false => errand::withdraw(self.operator, revokes.then_some(giver.terms.id)?, Cause::Revoked),
            };
            Some(self.soon(revoke).await)
        };
        let use_up = async |ask: &Intent| {
            let seen = self.soon(errand::read(self.agent, ask.terms.id, 0.0)).await;
            match seen.asks.iter().any(|it| it.answer.is_some()) {
                true => self.consume(ask).await,
                false => self.client.insist(&ask.cancel()).await,
            }
        };
        let (ends, _) = join!(join_all(rivals.iter().chain([&giver, &first]).map(use_up)), revoke);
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
    let list = if rng.one_in(2) { errand::list_pending } else { errand::list_newest };
    for ask in client.insist(&list(operator, agent)).await.asks.iter().take(3) {
        let errand = match rng.below(20) {
            0 => errand::answer(operator, ask.id, ask.digest, rng.one_in(2)),
            1 => errand::withdraw(operator, ask.id, Cause::Revoked),
            2..6 => errand::read(operator, ask.id, 0.05),
            _ => errand::read(operator, ask.id, 0.0),
        };
        client.insist(&errand).await;
    }
}
