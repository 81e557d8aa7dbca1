//! A bulk change affects more asks and grants than one batch can hold.
//!
//! It is committed as one entry in the workspace's row, and takes effect at once, because the rules apply it to every
//! row that they load. It is then applied to the remaining rows in steps, and the last step removes the entry.

use serde::{Deserialize, Serialize};

use super::ask::{Ask, Cause, State};
use super::digest::Digest;
use super::filter::Filter;
use super::grant::Grant;
use super::id::{AskId, GrantId, KeyId};
use super::principal::Caller;
use super::request::Request;
use super::time::Timestamp;
use super::vote::Vote;

/// A bulk change in progress. It is stored as JSON in this shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bulk {
    pub target: Target,
    pub actor: Actor,
    /// The change affects only the asks, grants and votes that were created before this `seq` in the log.
    pub before_seq: i64,
    pub began_at: Timestamp,
    /// How many asks it has ended so far, over all batches. `grants_ended` counts grants in the same way.
    pub asks_ended: usize,
    pub grants_ended: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// Revokes the live asks and the grants that match, and the grants that those asks made or used.
    Matching(Filter),
    /// Ends a suspended agent's live asks and its grants.
    Agent(String),
    /// Ends the grants and approvals of a person who has lost access, and voids their votes.
    Person(String),
    /// Ends the approvals and voids the votes that a person could not give with these new groups and other names.
    Voter { name: String, other_names: Vec<String>, groups: Vec<String> },
    /// Ends every approval and grant, after a restore.
    Restored,
    /// Ends the approvals that these revoked grants gave.
    RevokedGrants(Vec<GrantId>),
    /// Lets a new grant approve the asks that were already pending with its subject.
    NewGrant(GrantId, Digest),
}

/// The principal whom a change's events name as their actor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    /// The principal's name, or `None` if askd itself made the change.
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<KeyId>,
    /// What the actor's key can see. A revoke can affect more than that, and the counts in its reply leave the rest
    /// out.
    pub sees: Filter,
}

impl From<&Caller> for Actor {
    fn from(caller: &Caller) -> Self {
        Self { name: Some(caller.name.clone()), key: caller.key, sees: caller.narrow(Filter::default()) }
    }
}

/// The next rows that a bulk change is to be applied to.
#[derive(Clone, Debug)]
pub struct Step {
    pub bulk: Bulk,
    pub asks: Vec<AskId>,
    pub grants: Vec<GrantId>,
    pub is_last: bool,
}

impl Bulk {
    pub fn new(target: Target, actor: Actor, before_seq: i64, began_at: Timestamp) -> Self {
        Self { target, actor, before_seq, began_at, asks_ended: 0, grants_ended: 0 }
    }

    /// Whether both are the same change, regardless of their progress.
    pub fn is(&self, other: &Self) -> bool {
        (self.before_seq, self.began_at, &self.target, &self.actor)
            == (other.before_seq, other.began_at, &other.target, &other.actor)
    }

    pub fn cause(&self) -> Cause {
        match self.target {
            Target::Agent(_) => Cause::Suspended,
            Target::Restored => Cause::Restored,
            _ => Cause::Revoked,
        }
    }

    pub fn ends_ask(&self, ask: &Ask) -> bool {
        let (request, is_approved) = (&ask.request, ask.state == State::Approved);
        let is_target = || match &self.target {
            Target::Matching(filter) => {
                filter.selects(&request.agent, &request.action_name, &request.binding)
            }
            Target::Agent(name) => request.agent == *name,
            Target::Person(_) | Target::Voter { .. } => {
                is_approved && ask.approvers().iter().any(|name| self.bars(ask, name))
            }
            Target::Restored => is_approved,
            Target::RevokedGrants(ids) => ask.grant_ids().any(|id| ids.contains(&id)),
            Target::NewGrant(..) => false,
        };
        ask.state.is_live() && ask.seq < self.before_seq && is_target()
    }

    pub fn ends_grant(&self, grant: &Grant) -> bool {
        let is_target = || match &self.target {
            Target::Matching(filter) => filter.selects(&grant.agent, &grant.action_name, &grant.binding),
            Target::Agent(name) => grant.agent == *name,
            Target::Person(name) => grant.granted_by == *name,
            Target::Restored => true,
            Target::Voter { .. } | Target::RevokedGrants(_) | Target::NewGrant(..) => false,
        };
        grant.seq < self.before_seq && is_target()
    }

    /// Whether this change may still revoke `grant`, through an ask like `request` that it has not processed yet.
    pub fn may_end_grant_for(&self, grant: &Grant, request: &Request) -> bool {
        let selects =
            |filter: &Filter| filter.selects(&request.agent, &request.action_name, &request.binding);
        grant.seq < self.before_seq && matches!(&self.target, Target::Matching(filter) if selects(filter))
    }

    /// Whether this change voids `vote` on a pending ask.
    pub fn voids(&self, ask: &Ask, vote: &Vote) -> bool {
        self.bars(ask, &vote.by) && vote.seq < Some(self.before_seq)
    }

    /// Whether this change takes away a person's right to approve the ask.
    fn bars(&self, ask: &Ask, person: &str) -> bool {
        match &self.target {
            Target::Person(name) => name == person,
            Target::Voter { name, other_names, groups } => {
                name == person && ask.needs().check(&ask.request.binding, name, other_names, groups).is_err()
            }
            _ => false,
        }
    }
}
