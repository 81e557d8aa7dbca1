//! What the clients of one workspace sent and got, and what the service held at the end.
//!
//! Ids, names and digests are kept as 64-bit tags and bodies not at all, so that a million operations fit in memory.

mod ask;

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::sync::atomic::{AtomicI64, Ordering};

pub use ask::{Answer, Ask, Route, Tally, Vote};
use askd_testkit::Random;
use serde::{Deserialize, Serialize, Serializer};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use uuid::Uuid;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(pub u64);

impl Tag {
    pub fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }

    pub fn of_digest(digest: &str) -> Option<Self> {
        u64::from_str_radix(digest.strip_prefix("sha256:")?.get(..16)?, 16).ok().map(Self)
    }

    /// The hash of a set of tags, which does not depend on their order.
    pub fn of_all(tags: impl IntoIterator<Item = Self>) -> Self {
        let mut tags = Vec::from_iter(tags);
        tags.sort_unstable();
        Self::of(tags)
    }

    pub fn of_id(id: Uuid) -> Self {
        Self(id.as_u64_pair().0)
    }

    /// The id of the ask that this tag stands for.
    pub fn id(self) -> Uuid {
        Uuid::from_u64_pair(self.0, self.0)
    }
}

pub trait RandomExt {
    fn tag(&self) -> Tag;
}

impl RandomExt for Random {
    fn tag(&self) -> Tag {
        Tag(self.next_u64())
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

impl Serialize for Tag {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{self:?}"))
    }
}

/// Microseconds since 1970. The database shares this machine's clock.
pub type Micros = i64;
pub const SECOND: Micros = 1_000_000;

/// The time, which never repeats or goes backwards, so comparing two readings says which came first.
pub fn now() -> Micros {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let wall = (OffsetDateTime::now_utc().unix_timestamp_nanos() / 1_000) as Micros;
    LAST.fetch_max(wall, Ordering::SeqCst);
    LAST.fetch_add(1, Ordering::SeqCst)
}

pub fn parse_time(text: &str) -> Option<Micros> {
    OffsetDateTime::parse(text, &Rfc3339).ok().map(|time| (time.unix_timestamp_nanos() / 1_000) as Micros)
}

macro_rules! string_enums {
    ($($name:ident { $($word:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($word),* }
    )*};
}

string_enums! {
    State { Pending, Approved, Denied, Consumed, Expired }
    Cause { Deadline, Cancelled, Revoked, Restored }
    Outcome { Succeeded, Failed }
    Via { Operator, Grant, Policy }
    Conflict {
        StillPending, Denied, Expired, AlreadyConsumed, AlreadyDecided, DigestMismatch, ActionEdited, DeniedByPolicy
    }
}

impl State {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }
}

/// The parts of an action and its binding that the policies look at.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Shell,
    Payment { amount: Option<u32>, requester: Option<Tag> },
}

/// The fields of a request. The client computes every digest here itself.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct AskFields {
    pub id: Tag,
    pub agent: Tag,
    pub digest: Tag,
    pub action: Tag,
    pub subject: Subject,
    pub session: Tag,
    pub ttl_seconds: u32,
    pub use_within_seconds: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Request(AskFields),
    Answer {
        id: Tag,
        by: Tag,
        approves: bool,
        runs: Tag,
        /// Whether it sent `runs` as its `digest`.
        names_digest: bool,
        /// The action after its edit.
        edit: Option<Subject>,
        max_uses: Option<u32>,
    },
    /// The ids, with the digest presented for each. Several are consumed all together or not at all.
    Consume {
        items: Box<[(Tag, Tag)]>,
        attempt: Tag,
    },
    Report {
        id: Tag,
        outcome: Outcome,
    },
    Withdraw {
        id: Tag,
        cause: Cause,
    },
    WithdrawSession {
        session: Tag,
        cause: Cause,
    },
    RevokeGrant(Uuid),
    /// `PUT /v1/policy`.
    ApplyPolicy {
        variant: usize,
    },
    Read(Tag),
    ListPending {
        agent: Tag,
    },
    ListNewest,
}

impl Call {
    /// The asks that it names.
    pub fn ids(&self) -> Vec<Tag> {
        match self {
            Self::Request(AskFields { id, .. })
            | Self::Answer { id, .. }
            | Self::Report { id, .. }
            | Self::Withdraw { id, .. }
            | Self::Read(id) => vec![*id],
            Self::Consume { items, .. } => items.iter().map(|(id, _)| *id).collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Receipt {
    pub id: Tag,
    pub digest: Tag,
    /// The hash of `approved_by`.
    pub approvers: Tag,
    /// The hash of the whole token.
    pub text: Tag,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// A 2xx. `fresh` is a 201, or `replayed: false`. `more` is a list's `next_cursor`.
    Done {
        fresh: bool,
        more: bool,
    },
    Conflict(Conflict),
    Forbidden,
    /// A 400 for an answer's `grant`.
    NoGrant,
    NotFound,
    /// A 429 or a 408: nothing was done.
    Rejected,
    /// A 503, or nginx's 502 or 504: the outcome is unknown.
    Unavailable,
    /// No whole response came: the outcome is unknown.
    Lost,
    /// Any response that the API's contract does not allow.
    Wrong(Box<str>),
}

/// One request and its response.
#[derive(Clone, Debug, Serialize)]
pub struct Op {
    pub sent: Micros,
    pub ended: Micros,
    /// This is `None` if the request went through nginx.
    pub replica: Option<u8>,
    pub call: Call,
    pub reply: Reply,
    /// Every ask in the response.
    pub asks: Box<[Ask]>,
    pub receipts: Box<[Receipt]>,
    /// The version of the policy in the response.
    pub policy: Option<usize>,
}

impl Op {
    pub fn is_done(&self) -> bool {
        matches!(self.reply, Reply::Done { .. })
    }

    pub fn is_fresh(&self) -> bool {
        matches!(self.reply, Reply::Done { fresh: true, .. })
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.reply, Reply::Unavailable | Reply::Lost | Reply::Wrong(_))
    }

    /// Whether it can have made a change at that time. One whose outcome is unknown may take effect much later.
    pub fn can_have_acted(&self, at: Micros) -> bool {
        self.sent <= at && (self.is_unknown() || (self.is_done() && at <= self.ended))
    }

    pub fn needs_retry(&self) -> bool {
        matches!(self.reply, Reply::Unavailable | Reply::Lost | Reply::Rejected)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FrameKind {
    /// This is not a frame. It marks a new connection, and says whether the client sent an id to resume from.
    Connected {
        resumes: bool,
    },
    Reset,
    Pending(Tag, Tally),
    Resolved(Tag, State),
    Ready,
    Heartbeat,
    Wrong(Box<str>),
}

#[derive(Clone, Debug, Serialize)]
pub struct Frame {
    pub at: Micros,
    /// The position in the log that the frame's id stands for.
    pub seq: Option<u64>,
    pub kind: FrameKind,
}

/// All that one watcher got, over all its connections.
#[derive(Clone, Debug)]
pub struct Watch {
    /// Its filter lets only this agent's asks through.
    pub agent: Option<Tag>,
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub id: Uuid,
    pub max_uses: Option<u32>,
    pub uses: u32,
    pub revoked_at: Option<String>,
}

/// What the service held once all work had stopped.
#[derive(Clone, Debug, Default)]
pub struct EndState {
    /// Each ask, with the digest of the action and binding that came with it.
    pub asks: Vec<(Ask, Tag)>,
    /// What `state=pending` lists.
    pub pending: Vec<Tag>,
    pub grants: Vec<Grant>,
    /// The events' JSON, as it was received.
    pub events: Vec<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct History {
    pub workspace: String,
    pub ops: Vec<Op>,
    pub watches: Vec<Watch>,
    pub end_state: EndState,
}

impl History {
    /// One line for each record: the workspace, the record's kind, and JSON.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut line = |kind: &str, json: &str| writeln!(out, "{} {kind} {json}", self.workspace);
        for op in &self.ops {
            line("op", &serde_json::to_string(op)?)?;
        }
        for (number, watch) in self.watches.iter().enumerate() {
            for frame in &watch.frames {
                line(&format!("watcher-{number}"), &serde_json::to_string(frame)?)?;
            }
        }
        for (ask, _) in &self.end_state.asks {
            line("ask", &serde_json::to_string(ask)?)?;
        }
        line("pending", &serde_json::to_string(&self.end_state.pending)?)?;
        for grant in &self.end_state.grants {
            line("grant", &serde_json::to_string(grant)?)?;
        }
        self.end_state.events.iter().try_for_each(|event| line("event", event))
    }
}
