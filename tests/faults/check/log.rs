//! Checks that the log is an unbroken chain of legal steps, which ends in the asks that the service holds.

use std::collections::{BTreeMap, HashSet};

use askd_testkit::hash_after;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::timeline::{Timeline, Version};
use super::{Findings, Rule, require};
use crate::history::{Cause, History, Micros, Outcome, Tag, Via, parse_time};
use crate::policies::POLICIES;

pub struct LoggedGrant {
    pub first_ask: Tag,
    pub for_one_session: bool,
    pub max_uses: Option<u32>,
    pub expires_at: Micros,
    pub created_seq: u64,
    pub revoked: Option<(u64, Micros)>,
}

pub struct AppliedPolicy {
    pub variant: usize,
    pub at: Micros,
}

#[derive(Default)]
pub struct Log {
    /// The policies in order, starting with version 1.
    pub policies: Vec<AppliedPolicy>,
    /// The `seq` of each event with no actor that is part of a recovery from a restore.
    pub restore_seqs: HashSet<u64>,
    /// The `seq` at which the latest recovery would continue.
    recovery_continues_at: u64,
    pub asks: BTreeMap<Tag, Timeline>,
    pub grants: BTreeMap<Uuid, LoggedGrant>,
}

#[derive(Deserialize)]
pub struct Event {
    pub seq: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub at: String,
    pub actor: Option<String>,
    pub ask_id: Option<Uuid>,
    pub digest: Option<String>,
    pub data: Data,
}

#[derive(Deserialize)]
pub struct Data {
    pub expires_at: Option<String>,
    pub via: Option<Via>,
    pub version: Option<usize>,
    pub policy_version: Option<usize>,
    pub rule: Option<String>,
    /// How many votes an ask has after an `ask.voted`.
    pub approvals: Option<u8>,
    pub approved_by: Option<Vec<String>>,
    pub grant_id: Option<Uuid>,
    pub scope: Option<String>,
    pub max_uses: Option<u32>,
    pub cause: Option<Cause>,
    pub status: Option<Outcome>,
}

pub fn replay(history: &History, findings: &mut Findings) -> Log {
    let (mut log, mut previous, mut next_seq) = (Log::default(), None::<String>, 1);
    for text in &history.end_state.events {
        let mut value: Value = serde_json::from_str(text).unwrap_or_default();
        let hash = value.as_object_mut().and_then(|event| event.remove("hash"));
        let (Some(Value::String(hash)), Ok(event)) = (hash, Event::deserialize(&value)) else {
            findings.add(Rule::ChainBroken, format_args!("an unreadable event: {text}"));
            continue;
        };
        require!(findings, ChainBroken, event.seq == next_seq, "seq {next_seq} is missing before {text}");
        let is_linked = hash == hash_after(previous.as_deref(), &value);
        require!(findings, ChainBroken, is_linked, "the wrong hash on {text}");
        require!(findings, IllegalEvent, log.apply(&event).is_some(), "{text}");
        (previous, next_seq) = (Some(hash), event.seq + 1);
    }

    let mut listed = HashSet::new();
    for (ask, content) in &history.end_state.asks {
        let logged = log.asks.get(&ask.id).map(|timeline| timeline.last().ask);
        require!(findings, LogDisagrees, logged == Some(*ask), "it holds {ask:?}, and logged {logged:?}");
        require!(
            findings,
            LogDisagrees,
            *content == ask.digest,
            "{ask:?} has the action of digest {content:?}"
        );
        require!(findings, LogDisagrees, listed.insert(ask.id), "{:?} is listed twice", ask.id);
    }
    for id in log.asks.keys() {
        require!(findings, LogDisagrees, listed.contains(id), "{id:?} is in the log and not in the list");
    }
    log
}

impl Log {
    /// Returns `None` if the event lacks a field, or cannot follow those before it.
    fn apply(&mut self, event: &Event) -> Option<()> {
        let Event { seq, data, .. } = event;
        if event.kind == "key.created" {
            return Some(());
        }
        if event.kind == "database.restored" {
            self.recovery_continues_at = seq + 1;
            return Some(());
        }
        // A recovery also finishes a person's revoke that was in force, and those events name that person.
        let is_an_ending = ["ask.expired", "grant.revoked"].contains(&event.kind.as_str());
        if self.recovery_continues_at == *seq && (event.actor.is_none() || is_an_ending) {
            self.recovery_continues_at += 1;
            self.restore_seqs.extend(event.actor.is_none().then_some(*seq));
        }
        let (at, policy) = (parse_time(&event.at)?, self.policies.len());
        if event.kind == "policy.applied" {
            let variant = POLICIES.iter().position(|it| event.actor.as_deref() == Some(it.admin))?;
            self.policies.push(AppliedPolicy { variant, at });
            return (data.version? == policy + 1).then_some(());
        }
        let id = Tag::of_id(event.ask_id?);
        match event.kind.as_str() {
            "ask.requested" if !self.asks.contains_key(&id) => {
                let (agent, version) =
                    (Tag::of(event.actor.as_ref()?), Version::requested(id, event, at, policy)?);
                self.asks.insert(id, Timeline { agent, versions: vec![version] });
            }
            "ask.mismatch" if self.asks.contains_key(&id) => {}
            "grant.created" => {
                let grant = LoggedGrant {
                    first_ask: id,
                    for_one_session: data.scope.as_ref()? == "session",
                    max_uses: data.max_uses,
                    expires_at: parse_time(data.expires_at.as_ref()?)?,
                    created_seq: *seq,
                    revoked: None,
                };
                self.grants.insert(data.grant_id?, grant).is_none().then_some(())?;
            }
            "grant.revoked" => {
                self.grants.get_mut(&data.grant_id?)?.revoked.replace((*seq, at)).is_none().then_some(())?;
            }
            _ => {
                let timeline = self.asks.get_mut(&id)?;
                timeline.versions.push(timeline.last().step(event, at, policy)?);
            }
        }
        Some(())
    }
}
