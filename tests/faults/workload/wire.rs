//! Parsing responses into the history's types.

use askd_testkit::RawResponse;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::history::{
    self, Ask, Call, Cause, Conflict, Micros, Op, Outcome, Receipt, Reply, Route, State, Tag, Tally, Via,
    Vote,
};

#[derive(Deserialize)]
pub struct WireAsk {
    id: Uuid,
    state: State,
    digest: String,
    expires_at: String,
    route: Option<WireRoute>,
    votes: Vec<WireVote>,
    proposed: Option<WireProposal>,
    answer: Option<WireAnswer>,
    consumed_at: Option<String>,
    cause: Option<Cause>,
    outcome: Option<WireOutcome>,
}

#[derive(Deserialize)]
struct WireRoute {
    policy_version: usize,
    rule: Option<String>,
}

#[derive(Deserialize)]
struct WireVote {
    by: String,
    digest: String,
    at: String,
}

#[derive(Deserialize)]
struct WireProposal {
    digest: String,
}

#[derive(Deserialize)]
struct WireAnswer {
    decision: String,
    by: String,
    via: Via,
    at: String,
    digest: Option<String>,
    grant_id: Option<Uuid>,
}

#[derive(Deserialize)]
struct WireOutcome {
    status: Outcome,
}

impl WireAsk {
    pub fn compact(&self) -> Option<Ask> {
        let answer = |answer: &WireAnswer| {
            Some(history::Answer {
                approves: answer.decision == "approve",
                by: Tag::of(&answer.by),
                at: history::parse_time(&answer.at)?,
                runs: Tag::of_digest(answer.digest.as_ref().unwrap_or(&self.digest))?,
                via: answer.via,
                grant: answer.grant_id,
            })
        };
        let vote = |WireVote { by, digest, at }: &WireVote| {
            Some(Vote { by: Tag::of(by), digest: Tag::of_digest(digest)?, at: history::parse_time(at)? })
        };
        let votes: Vec<_> = self.votes.iter().map(vote).collect::<Option<_>>()?;
        let route = |it: &WireRoute| Route { policy: it.policy_version, rule: it.rule.as_ref().map(Tag::of) };
        Some(Ask {
            route: self.route.as_ref().map(route),
            tally: Tally::of(&votes, self.proposed.as_ref().and_then(|it| Tag::of_digest(&it.digest))),
            id: Tag::of_id(self.id),
            state: self.state,
            digest: Tag::of_digest(&self.digest)?,
            expires_at: history::parse_time(&self.expires_at)?,
            answer: self.answer.as_ref().and_then(answer),
            consumed_at: self.consumed_at.as_deref().and_then(history::parse_time),
            cause: self.cause,
            outcome: self.outcome.as_ref().map(|outcome| outcome.status),
        })
    }
}

/// The members of every body that wraps an ask, and of a policy.
#[derive(Deserialize)]
struct Envelope {
    ask: Option<WireAsk>,
    receipt: Option<String>,
    replayed: Option<bool>,
    version: Option<usize>,
    code: Option<Conflict>,
    #[serde(default)]
    items: Vec<Envelope>,
}

#[derive(Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

/// Makes the record of an operation that has just ended.
pub fn record(call: Call, replica: Option<u8>, sent: Micros, response: Option<RawResponse<'_>>) -> Op {
    let (ended, asks, receipts) = (history::now(), Box::default(), Box::default());
    let mut op = Op { sent, ended, replica, call, reply: Reply::Lost, asks, receipts, policy: None };
    if let Some(response) = response {
        op.reply = read(&mut op, &response)
            .unwrap_or_else(|| Reply::Wrong(format!("{} {:.400}", response.status, response.body).into()));
    }
    op
}

fn read(op: &mut Op, &RawResponse { status, has_retry_after, body }: &RawResponse<'_>) -> Option<Reply> {
    match (status, &op.call) {
        (201, Call::Request(_)) | (200, Call::Request(_) | Call::Read(_)) => {
            op.asks = [serde_json::from_str::<WireAsk>(body).ok()?.compact()?].into();
            let token = serde_json::from_str::<Envelope>(body).ok()?.receipt;
            op.receipts = token.as_deref().into_iter().map(receipt).collect::<Option<_>>()?;
            Some(Reply::Done { fresh: status == 201, more: false })
        }
        (200, Call::ListPending { .. } | Call::ListNewest) => {
            let page: Page<WireAsk> = serde_json::from_str(body).ok()?;
            op.asks = page.items.iter().map(WireAsk::compact).collect::<Option<_>>()?;
            Some(Reply::Done { fresh: false, more: page.next_cursor.is_some() })
        }
        (200 | 409, _) => {
            let whole: Envelope = serde_json::from_str(body).ok()?;
            let parts = || [&whole].into_iter().chain(&whole.items);
            op.asks =
                parts().filter_map(|it| it.ask.as_ref()).map(WireAsk::compact).collect::<Option<_>>()?;
            op.receipts =
                parts().filter_map(|it| it.receipt.as_deref()).map(receipt).collect::<Option<_>>()?;
            op.policy = whole.version;
            match status {
                200 => Some(Reply::Done { fresh: whole.replayed == Some(false), more: false }),
                _ => whole.code.filter(|_| op.receipts.is_empty()).map(Reply::Conflict),
            }
        }
        (400, Call::Answer { max_uses: Some(_), .. }) => {
            (serde_json::from_str::<Value>(body).ok()?["pointer"] == "/grant").then_some(Reply::NoGrant)
        }
        (403, Call::Answer { .. }) => Some(Reply::Forbidden),
        (404, _) => Some(Reply::NotFound),
        (408, _) => Some(Reply::Rejected),
        (429, _) if has_retry_after => Some(Reply::Rejected),
        (503, _) if has_retry_after => Some(Reply::Unavailable),
        (502 | 504, _) if op.replica.is_none() => Some(Reply::Unavailable),
        _ => None,
    }
}

fn receipt(text: &str) -> Option<Receipt> {
    #[derive(Deserialize)]
    struct Claims {
        jti: Uuid,
        digest: String,
        approved_by: Vec<String>,
    }
    let claims: Claims =
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text.split('.').nth(1)?).ok()?).ok()?;
    Some(Receipt {
        id: Tag::of_id(claims.jti),
        digest: Tag::of_digest(&claims.digest)?,
        approvers: Tag::of_all(claims.approved_by.iter().map(Tag::of)),
        text: Tag::of(text),
    })
}
