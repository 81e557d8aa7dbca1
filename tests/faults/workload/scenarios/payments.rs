//! The scenarios of a workspace with a policy. Any of them may find that another has just replaced it.

use futures_util::future::join_all;
use tokio::join;

use super::{Scenario, is_refused};
use crate::history::{Ask, Conflict, Op, RandomExt, Reply, State, Via};
use crate::policies::{LENIENT, MEMBERS, POLICIES, STRICT};
use crate::workload::request::{self, AskSpec};
use crate::workload::{OPERATORS, SECOND_KEY};

/// Orders of magnitude, which the rules tell apart.
const TINY: u32 = 1;
const SMALL: u32 = 10;
const MEDIUM: u32 = 100;
const LARGE: u32 = 1_000;
const HUGE: u32 = 10_000;

/// This operator and `REQUESTER` are in every group. This one has [`SECOND_KEY`].
const SENIOR: &str = MEMBERS[0].0;
const REQUESTER: &str = MEMBERS[1].0;

fn shows(op: &Op, test: impl Fn(&Ask) -> bool) -> bool {
    op.asks.iter().any(test)
}

fn ran_after_several_votes(consume: &Op) -> bool {
    consume.is_done() && shows(consume, |ask| ask.tally.votes > 1)
}

fn is_by(via: Via) -> impl Fn(&Ask) -> bool {
    move |ask| ask.answer.is_some_and(|answer| answer.via == via)
}

impl Scenario<'_> {
    fn amount(&self, magnitude: u32) -> u32 {
        magnitude * (1 + self.rng.below(9) as u32)
    }

    fn payment(&self, amount: Option<u32>, requester: Option<&str>) -> AskSpec {
        self.new_ask().payment(amount, requester)
    }

    async fn pay(&self, magnitude: u32) -> AskSpec {
        let ask = self.payment(Some(self.amount(magnitude)), Some(REQUESTER));
        self.client.retry(&ask.request()).await;
        ask
    }

    /// Everyone approves at once, whether they may or not, and an ask that is still pending then is cancelled.
    async fn vote_all(&self, ask: &AskSpec) -> Vec<Op> {
        let keys = MEMBERS.iter().map(|(name, _)| *name).chain([SECOND_KEY, self.operator]);
        let votes = join_all(keys.map(|key| self.send_soon(ask.vote(key)))).await;
        let seen = self.client.retry(&request::read(self.agent, ask.fields.id, 0.0)).await;
        if shows(&seen, |it| it.state == State::Pending) {
            self.client.retry(&ask.cancel()).await;
        }
        votes
    }

    /// Consumes while everyone votes. Returns the consume and the votes.
    async fn consume_during_votes(&self, ask: &AskSpec) -> (Op, Vec<Op>) {
        join!(self.consume(ask), self.vote_all(ask))
    }

    /// Requests it, and then consumes it if it needs no person or else cancels it. Returns the request's operation. Half
    /// of the requests carry the consume, which the later one then repeats.
    async fn consume_or_cancel(&self, ask: &AskSpec) -> Op {
        let attempt = self.rng.tag();
        let requested = self.send_soon(ask.request_with(self.rng.one_in(2).then_some(attempt))).await;
        if shows(&requested, |it| it.state == State::Pending) {
            self.client.retry(&ask.cancel()).await;
        }
        self.client.retry(&ask.consume(attempt)).await;
        requested
    }

    async fn is_answered_by_rule(&self, magnitude: u32, requester: Option<&str>, state: State) -> bool {
        let requested = self.consume_or_cancel(&self.payment(Some(self.amount(magnitude)), requester)).await;
        shows(&requested, |ask| ask.state == state && is_by(Via::Policy)(ask))
    }

    pub(super) async fn allowed(&self) -> bool {
        self.is_answered_by_rule(TINY, None, State::Approved).await
    }

    /// Two requests with the same id each carry a consume of their own.
    pub(super) async fn competing_requests(&self) -> bool {
        let ask = self.payment(Some(self.amount(TINY)), None);
        let tries = join_all([(); 2].map(|()| self.send_soon(ask.request_with(Some(self.rng.tag()))))).await;
        self.client.retry(&ask.cancel()).await;
        tries.iter().any(|op| !op.receipts.is_empty())
    }

    pub(super) async fn denied(&self) -> bool {
        let (too_much, for_nobody) = join!(
            self.is_answered_by_rule(HUGE, Some(REQUESTER), State::Denied),
            self.is_answered_by_rule(LARGE, None, State::Denied),
        );
        too_much && for_nobody
    }

    /// Requests race a new policy, between one that comes before it and one that comes after.
    pub(super) async fn policy_change(&self) -> bool {
        let ask = async || {
            let magnitude = [TINY, SMALL, MEDIUM][self.rng.below(3)];
            let seen = self.consume_or_cancel(&self.payment(Some(self.amount(magnitude)), None)).await;
            seen.asks.first().and_then(|ask| ask.route).map(|route| route.policy)
        };
        let before = ask().await;
        join!(self.client.apply_policy(self.rng.below(POLICIES.len())), ask(), ask());
        before < ask().await
    }

    /// First an outsider and the requester try to answer it.
    pub(super) async fn quorum(&self) -> bool {
        let ask = self.pay(LARGE).await;
        let answer = |who| self.send_soon(if self.rng.one_in(2) { ask.vote(who) } else { ask.deny(who) });
        let forbidden = join_all([self.operator, REQUESTER].map(answer)).await;
        ran_after_several_votes(&self.consume_during_votes(&ask).await.0)
            && forbidden.iter().all(|op| op.reply == Reply::Forbidden)
    }

    pub(super) async fn second_key(&self) -> bool {
        let ask = self.pay(MEDIUM).await;
        let votes = join_all([SENIOR, SECOND_KEY].map(|key| self.send_soon(ask.vote(key)))).await;
        let is_one_vote = votes.iter().all(|op| op.is_done() && shows(op, |it| it.state == State::Pending));
        ran_after_several_votes(&self.consume_during_votes(&ask).await.0) && is_one_vote
    }

    /// After one vote, a deny races the others. Sometimes it is that voter's.
    pub(super) async fn veto(&self) -> bool {
        let ask = self.pay(MEDIUM).await;
        self.send_soon(ask.vote(SENIOR)).await;
        let deny = self.send_soon(ask.deny(MEMBERS[self.rng.below(2)].0));
        let (_, (consume, _)) = join!(deny, self.consume_during_votes(&ask));
        is_refused(&consume, Conflict::Denied) && shows(&consume, |it| it.tally.votes > 0)
    }

    /// After one vote, an edit races another vote. The edited payment may need other people, or nobody.
    pub(super) async fn edit_between_votes(&self) -> bool {
        let ask = self.pay(LARGE).await;
        let first = self.send_soon(ask.vote(SENIOR)).await;
        let magnitude = [TINY, MEDIUM, MEDIUM, LARGE][self.rng.below(4)];
        let edited = ask.with_amount(self.amount(magnitude), self.rng.tag());
        let (editor, competitor) = (MEMBERS[[0, 2, 4][self.rng.below(3)]].0, MEMBERS[3].0);
        join!(self.send_soon(edited.approve_as_edit(editor)), self.send_soon(ask.vote(competitor)));

        // One of these names the old digest, and the other none.
        let late = join_all([ask.vote(SENIOR), ask.approve(SENIOR)].map(|vote| self.send_soon(vote))).await;
        self.vote_all(&edited).await;
        let (_, consume) = join!(self.consume(&ask), self.consume(&edited));
        first.is_done()
            && late.iter().all(|op| is_refused(op, Conflict::DigestMismatch))
            && ran_after_several_votes(&consume)
    }

    pub(super) async fn denied_edit(&self) -> bool {
        let ask = self.pay(LARGE).await;
        let edited = ask.with_amount(self.amount(HUGE), self.rng.tag());
        let edit = self.send_soon(edited.approve_as_edit(SENIOR)).await;
        self.consume_during_votes(&ask).await.0.is_done() && is_refused(&edit, Conflict::DeniedByPolicy)
    }

    /// No rule can compare an amount that is not there.
    pub(super) async fn failing_rule(&self) -> bool {
        let ask = self.payment(None, Some(self.operator));
        self.client.retry(&ask.request()).await;
        ran_after_several_votes(&self.consume_during_votes(&ask).await.0)
    }

    /// A grant is given under one policy. Asks that it covers then race the next policy, which is stricter.
    pub(super) async fn overruled_grant(&self) -> bool {
        let giver = self.payment(Some(self.amount(SMALL)), Some(REQUESTER));
        let repeat = async || self.consume_or_cancel(&giver.again(self.rng.tag())).await;
        self.client.apply_policy(LENIENT[self.rng.below(2)]).await;
        self.client.retry(&giver.request()).await;
        let given = self.send_soon(giver.grant(self.operator, "session", 9)).await;
        let covered = repeat().await;
        join!(self.client.apply_policy(STRICT[self.rng.below(2)]), repeat());
        let overruled = repeat().await;
        self.client.retry(&giver.cancel()).await;
        given.is_done() && shows(&covered, is_by(Via::Grant)) && !shows(&overruled, is_by(Via::Grant))
    }

    /// A grant must be refused for an ask that needs several approvers.
    pub(super) async fn refused_grant(&self) -> bool {
        let ask = self.pay(LARGE).await;
        let given = self.send_soon(ask.grant(SENIOR, "always", 9)).await;
        self.consume_or_cancel(&ask.again(self.rng.tag())).await;
        self.consume_during_votes(&ask).await.0.is_done() && given.reply == Reply::NoGrant
    }

    /// Leaves an ask that has one vote and needs more.
    pub async fn leave_undecided(&self) {
        let ask = self.payment(Some(LARGE), Some(OPERATORS[0]));
        self.client.retry(&ask.request()).await;
        self.client.retry(&ask.vote(SENIOR)).await;
    }
}
