//! The log: the event that each change records, and the hash that chains it to the previous event.

use super::bulk::{Actor, Bulk, Target};
use super::digest::Digest;
use super::id::{AskId, KeyId};
use super::string_enum::{StringEnum, string_enum};
use super::time::Timestamp;
use crate::json::{Json, JsonText};

string_enum! {
    EventType {
        AskRequested = "ask.requested",
        AskVoted = "ask.voted",
        AskVoteVoided = "ask.vote_voided",
        AskReminded = "ask.reminded",
        AskEscalated = "ask.escalated",
        AskApproved = "ask.approved",
        AskDenied = "ask.denied",
        AskConsumed = "ask.consumed",
        AskExpired = "ask.expired",
        AskMismatch = "ask.mismatch",
        AskOutcome = "ask.outcome",
        AskErased = "ask.erased",
        GrantCreated = "grant.created",
        GrantRevoked = "grant.revoked",
        GrantErased = "grant.erased",
        PrincipalChanged = "principal.changed",
        PrincipalSuspended =  "principal.suspended",
        PrincipalResumed = "principal.resumed",
        DatabaseRestored = "database.restored",
        DatabaseRestoreDismissed = "database.restore_dismissed",
        KeyCreated = "key.created",
        KeyRevoked = "key.revoked",
        KeySignedIn = "key.signed_in",
        KeySignedOut = "key.signed_out",
        DeviceAdded = "device.added",
        DeviceRemoved = "device.removed",
        WebhookCreated =  "webhook.created",
        WebhookReplayed = "webhook.replayed",
        WebhookRotated = "webhook.rotated",
        WebhookDisabled = "webhook.disabled",
        WebhookRemoved = "webhook.removed",
        PolicyApplied = "policy.applied",
        AccountSignedIn = "account.signed_in",
        AccountSignedOut = "account.signed_out",
        AccountRemoved = "account.removed",
    }
}

/// A position in one workspace's log. The hash distinguishes this log from a restored copy that has since diverged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub seq: i64,
    pub hash: Digest,
}

impl Position {
    /// The position before the first event.
    pub const START: Self = Self { seq: 0, hash: Digest::ZERO };

    /// The position after `event`, which is the event as the API shows it, without its `hash`.
    pub fn after(self, event: &Json<'_>) -> Self {
        Self { seq: self.seq + 1, hash: Digest::of(&[&self.hash.0, event.canonical().as_bytes()]) }
    }
}

/// An event that is about to be appended. It holds names and digests but no free text, because retention must be able
/// to erase that.
pub struct NewEvent<'a> {
    pub kind: EventType,
    pub actor: Option<&'a str>,
    pub ask_id: Option<AskId>,
    pub digest: Option<Digest>,
    pub data: Json<'a>,
}

/// An event together with its position in the log.
#[derive(Clone, Debug)]
pub struct Event {
    pub position: Position,
    /// The event's type. It is a string, so that an older replica can read a newer replica's events during an upgrade.
    pub kind: String,
    pub at: Timestamp,
    pub actor: Option<String>,
    pub ask_id: Option<AskId>,
    pub digest: Option<Digest>,
    pub data: JsonText,
}

/// The end of a workspace's log, locked for one transaction. All the events that it appends have the same time.
#[derive(Clone, Debug)]
pub struct Log {
    pub workspace_name: String,
    pub head: Position,
    pub now: Timestamp,
    /// The version of the workspace's policy at this head, or 0 if it has none.
    pub policy_version: i64,
    pub policy_digest: Option<Digest>,
    pub appended: Vec<Event>,
    /// The bulk changes in force, oldest first.
    pub bulk: Vec<Bulk>,
    pub is_bulk_changed: bool,
    /// The principal whose request is being run, and their key. Each event with that actor names the key.
    pub acting: Option<(String, KeyId)>,
}

impl Log {
    pub fn new(workspace_name: String, head: Position, now: Timestamp) -> Self {
        Self {
            workspace_name,
            head,
            now,
            policy_version: 0,
            policy_digest: None,
            appended: Vec::new(),
            bulk: Vec::new(),
            is_bulk_changed: false,
            acting: None,
        }
    }

    /// Starts a bulk change that affects everything recorded in the log so far.
    pub fn begin_bulk(&mut self, target: Target, actor: Actor) -> Bulk {
        let bulk = Bulk::new(target, actor, self.next_seq(), self.now);
        self.bulk.push(bulk.clone());
        self.is_bulk_changed = true;
        bulk
    }

    pub fn next_seq(&self) -> i64 {
        self.head.seq + 1
    }

    pub fn act_as(&mut self, name: Option<&str>, key: Option<KeyId>) {
        self.acting = key.and_then(|key| Some((name?.to_owned(), key)));
    }

    pub fn append(&mut self, mut event: NewEvent<'_>) {
        if let (Json::Object(data), Some((name, key))) = (&mut event.data, &self.acting)
            && event.actor == Some(name)
        {
            data.push(("actor_key".into(), Json::string(key.0.to_string())));
        }
        let data = event.data.to_text();
        // The hash covers exactly these members, so they must never change. Anything new goes inside `data`.
        self.head = self.head.after(&Json::object([
            ("actor", event.actor.map_or(Json::Null, Json::string)),
            ("ask_id", Json::string_or_null(event.ask_id.map(|id| id.0))),
            ("at", Json::string(self.now.to_string())),
            ("data", event.data),
            ("digest", Json::string_or_null(event.digest)),
            ("seq", Json::integer(self.next_seq())),
            ("type", Json::string(event.kind.as_str())),
            ("workspace", Json::string(self.workspace_name.as_str())),
        ]));
        self.appended.push(Event {
            position: self.head,
            kind: event.kind.as_str().to_owned(),
            at: self.now,
            actor: event.actor.map(str::to_owned),
            ask_id: event.ask_id,
            digest: event.digest,
            data,
        });
    }
}
