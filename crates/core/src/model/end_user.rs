//! End users: the tokens that a portal issues to them, and how much of an ask they may read.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use uuid::Uuid;

use super::answer::{Answer, Remarks};
use super::ask::{Ask, FullAsk, Outcome};
use super::digest::Digest;
use super::id::KeyId;
use super::key::{Key, Secret};
use super::name::END_USER;
use super::request::Text;
use super::route::{Needs, Route, Then};
use super::signing::PublicKey;
use super::time::Timestamp;
use super::vote::{Proposal, Vote};
use crate::json::Json;

const PREFIX: &str = "askd_user_";
/// What an end user reads in place of the name of a member of staff.
const STAFF: &str = "staff";

/// A portal key's id, a deadline and an end user's id, signed with a key pair that is derived from the portal key's
/// secret. askd stores only the public half, so a copy of the database cannot make a token.
pub struct Token {
    pub key: KeyId,
    pub user: String,
    pub expires_micros: i64,
    signature: Signature,
    signed: Vec<u8>,
}

fn signing_key(portal: &Secret) -> SigningKey {
    SigningKey::from_bytes(&Digest::of_list([b"askd end user tokens", portal.expose().as_bytes()]).0)
}

impl Token {
    pub const DEFAULT_SECONDS: u32 = 900;
    pub const MAX_SECONDS: u32 = 3600;

    /// The key that verifies the tokens of the portal key with this secret.
    pub fn public_key(portal: &Secret) -> PublicKey {
        PublicKey(signing_key(portal).verifying_key().to_bytes())
    }

    pub fn issue(key: KeyId, portal: &Secret, user: &str, expires_at: Timestamp) -> String {
        let signed =
            [key.0.as_bytes(), &expires_at.unix_micros().to_be_bytes()[..], user.as_bytes()].concat();
        let signature = signing_key(portal).sign(&signed).to_bytes();
        [PREFIX, &URL_SAFE_NO_PAD.encode([&signature[..], &signed].concat())].concat()
    }

    /// Reads a token without checking it. Returns `None` if the text is not one.
    pub fn parse(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text.strip_prefix(PREFIX)?).ok()?;
        let (signature, signed) = bytes.split_first_chunk()?;
        let (key, rest) = signed.split_first_chunk()?;
        let (expires, user) = rest.split_first_chunk()?;
        Some(Self {
            key: KeyId(Uuid::from_bytes(*key)),
            user: str::from_utf8(user).ok()?.to_owned(),
            expires_micros: i64::from_be_bytes(*expires),
            signature: Signature::from_bytes(signature),
            signed: signed.to_vec(),
        })
    }

    pub fn admits(&self, key: &Key, now: Timestamp) -> bool {
        let verifier = key.token_key.and_then(|public| VerifyingKey::from_bytes(&public.0).ok());
        now.unix_micros() < self.expires_micros
            && verifier.is_some_and(|it| it.verify_strict(&self.signed, &self.signature).is_ok())
    }
}

/// A name and remarks as an end user reads them. Of another person's, only the choices are left, which the end user's
/// own must agree with.
fn anonymous(by: &str, remarks: &Remarks) -> (String, Remarks) {
    if by == END_USER {
        return (by.to_owned(), remarks.clone());
    }
    let choices =
        Remarks { answers: remarks.answers.clone(), mode: remarks.mode.clone(), ..Remarks::default() };
    (STAFF.to_owned(), choices)
}

impl FullAsk {
    /// The ask without its metadata, the policy's details, and staff's names and reasons.
    pub fn for_end_user(&self) -> Self {
        let Self { ask, text, as_of } = self;
        let route = |route: &Route| Route {
            rule: None,
            error: None,
            is_over_limit: false,
            then: Then::Ask(Needs { approvals: ask.needs().approvals, user: true, ..Needs::default() }),
            ..*route
        };
        let vote = |vote: &Vote| {
            let (by, remarks) = anonymous(&vote.by, &vote.remarks);
            Vote { by, remarks, ..*vote }
        };
        let answer = |answer: &Answer| {
            let (by, remarks) = anonymous(&answer.by, &answer.remarks);
            Answer { by, remarks, grant_id: None, ..*answer }
        };
        let ask = Ask {
            route: ask.route.as_deref().map(route).map(Arc::new),
            context: None,
            votes: ask.votes.iter().map(vote).collect(),
            void_votes: Vec::new(),
            proposal: ask.proposal.as_ref().map(|it| Proposal { by: STAFF.to_owned(), ..*it }),
            is_escalated: false,
            answer: ask.answer.as_ref().map(answer),
            outcome: ask.outcome.as_ref().map(|it| Outcome { note: None, ..*it }),
            ..ask.clone()
        };
        let text = Text { metadata: Json::object([]).to_text(), ..Text::clone(text) };
        Self { ask, text: Arc::new(text), as_of: *as_of }
    }
}
