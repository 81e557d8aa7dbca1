//! A grant answers later asks of one agent. It approves what its pattern covers or, as a standing denial, denies one
//! action for a session.

use serde::{Deserialize, Serialize};

use super::action::Effect;
use super::binding::{Binding, CALL, SESSION};
use super::decision::Decision;
use super::digest::Digest;
use super::fields::{Field, Invalid, Read};
use super::id::{AskId, GrantId};
use super::limits::DAY_SECONDS;
use super::pattern::Pattern;
use super::request::{Kind, Request};
use super::route::Route;
use super::string_enum::string_enum;
use super::time::Timestamp;
use crate::json::JsonText;

const MAX_TTL_SECONDS: u32 = 365 * DAY_SECONDS;
const MAX_USES: u32 = 1_000_000_000;

string_enum! {
    /// `session` covers any `binding.call`; `always` covers any `binding.session` as well.
    Scope { Session = "session", Always = "always" }
}

impl Scope {
    pub fn default_ttl_seconds(self) -> u32 {
        match self {
            Self::Session => DAY_SECONDS / 2,
            Self::Always => 30 * DAY_SECONDS,
        }
    }

    /// Checks that a grant of this scope can be made from an ask with this kind, binding and route, whoever answers it.
    pub fn check(self, kind: Kind, binding: &Binding, route: Option<&Route>, is_edited: bool) -> Read<()> {
        let (pointer, reason) = if is_edited {
            ("/grant", "can only come with an approval of the action as it was asked")
        } else if kind != Kind::Approval {
            ("/grant", "cannot be given for a question or a plan")
        } else if !route.is_none_or(Route::is_plain) {
            ("/grant", "cannot be given: the policy does not let just any one operator approve this ask")
        } else if self == Self::Session && binding.get(SESSION).is_none() {
            ("/grant/scope", "cannot be \"session\": this ask has no binding.session")
        } else {
            return Ok(());
        };
        Err(Invalid::at(pointer, reason))
    }

    /// The part of an ask's binding that a grant of this scope keeps.
    pub fn narrow(self, binding: &Binding) -> Binding {
        match self {
            Self::Session => binding.without(&[CALL]),
            Self::Always => binding.without(&[CALL, SESSION]),
        }
    }
}

string_enum! {
    /// Only an `active` grant approves.
    GrantState { Active = "active", Exhausted = "exhausted", Expired = "expired", Revoked = "revoked" }
}

/// Approve the same action, or more, for the same agent and binding from now on, without asking.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct GrantTerms {
    pub scope: Scope,
    /// 12 hours for `session` and 30 days for `always` by default.
    #[schema(required = false, nullable, minimum = 1, maximum = 31536000)]
    pub ttl_seconds: u32,
    /// How many asks it may approve after this one. No limit by default.
    #[schema(minimum = 1, maximum = 1000000000)]
    pub max_uses: Option<u32>,
    /// What it covers. The default is `command` for a shell command, and otherwise `exact`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Pattern>,
}

impl GrantTerms {
    pub fn new(scope: Scope) -> Self {
        Self { scope, ttl_seconds: scope.default_ttl_seconds(), max_uses: None, pattern: None }
    }

    pub fn read(field: Field<'_>) -> Read<Self> {
        let mut fields = field.object(&["scope", "ttl_seconds", "max_uses", "pattern"])?;
        let scope = fields.required("scope", Field::variant)?;
        Ok(Self {
            scope,
            ttl_seconds: fields
                .optional("ttl_seconds", |f| f.integer(1..=MAX_TTL_SECONDS))?
                .unwrap_or(scope.default_ttl_seconds()),
            max_uses: fields.optional("max_uses", |f| f.integer(1..=MAX_USES))?,
            pattern: fields.optional("pattern", Pattern::read)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub id: GrantId,
    /// The `seq` of its `grant.created` event.
    pub seq: i64,
    /// The ask whose answer made it.
    pub ask_id: AskId,
    pub scope: Scope,
    pub agent: String,
    pub action_name: String,
    pub effect: Option<Effect>,
    pub binding: Binding,
    pub decision: Decision,
    pub pattern: Pattern,
    /// The digest by which a request finds the grant. See [`cover`] and [`crate::call::Coverage`].
    pub cover: Digest,
    /// The digest of the values of the arguments that the pattern fixes.
    pub fixed_digest: Option<Digest>,
    pub granted_by: String,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub max_uses: Option<u32>,
    pub uses: i64,
    pub revoked_at: Option<Timestamp>,
    pub revoked_by: Option<String>,
    pub erased_at: Option<Timestamp>,
}

impl Grant {
    pub fn state(&self, now: Timestamp) -> GrantState {
        if self.revoked_at.is_some() {
            GrantState::Revoked
        } else if now >= self.expires_at {
            GrantState::Expired
        } else if self.max_uses.is_some_and(|max| self.uses >= i64::from(max)) {
            GrantState::Exhausted
        } else {
            GrantState::Active
        }
    }

    pub fn is_in_session_of(&self, request: &Request) -> bool {
        self.scope == Scope::Always || self.binding.get(SESSION) == request.binding.get(SESSION)
    }
}

/// The digest that an exact grant of `scope` must hold to cover `request`, if any grant can. Matching is equality of
/// these digests and nothing else, so no character in an action is a wildcard.
pub fn cover(request: &Request, scope: Scope) -> Option<Digest> {
    match (request.kind, scope) {
        (Kind::Question | Kind::Plan, _) => None,
        (Kind::Approval, Scope::Always) => Some(request.subject),
        (Kind::Approval, Scope::Session) => request
            .binding
            .get(SESSION)
            .map(|session| Digest::of_list([&request.subject.0, session.as_bytes()])),
    }
}

/// A grant with the arguments that it covers, and its state when it was read.
pub struct FullGrant {
    pub grant: Grant,
    pub state: GrantState,
    pub arguments: JsonText,
}
