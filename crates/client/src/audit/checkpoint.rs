//! Reading a checkpoint, and checking its signature.

use askd_core::json::{self, Json, excerpt};
use askd_core::model::receipt::{CHECKPOINT_KIND, CHECKPOINT_TYP};
use askd_core::model::{Digest, Position, Timestamp};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use time::OffsetDateTime;

use super::keys::PublicKeys;
use super::{MAX_NESTING, integer, text};

/// A checkpoint as it is sent and saved. It holds the token and a readable copy of its claims, both unverified.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Envelope {
    workspace: String,
    pub(super) seq: i64,
    hash: String,
    checkpoint: String,
}

/// What a trusted key has signed.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub(super) workspace: String,
    pub(super) head: Position,
    pub(super) signed_at: Timestamp,
    pub(super) kid: String,
}

/// Each message continues a sentence whose subject is the checkpoint.
#[derive(Debug, thiserror::Error)]
pub(super) enum Invalid {
    #[error("must have the members workspace, seq, hash and checkpoint, and no other")]
    Envelope,
    #[error("is not a compact JWS")]
    Token,
    #[error(
        "is signed by the key {0}, which is not among the trusted keys; if that key is the server's own, from \
         before or after a rotation, give it with --public-key"
    )]
    UnknownKey(String),
    #[error("has a signature that does not match it")]
    Signature,
    #[error("is a token of another kind, such as a receipt")]
    Kind,
    #[error("lacks a claim, or has one of the wrong form")]
    Claims,
    #[error("shows a workspace, seq or hash that differs from what its token signs")]
    Copy,
}

impl Envelope {
    pub(super) fn read(json: &Json<'_>) -> Result<Self, Invalid> {
        // No signature would cover a fifth member.
        let has_four = matches!(json, Json::Object(members) if members.len() == 4);
        let owned = |name| text(json, name).map(str::to_owned).filter(|_| has_four).ok_or(Invalid::Envelope);
        Ok(Self {
            workspace: owned("workspace")?,
            seq: integer(json, "seq").ok_or(Invalid::Envelope)?,
            hash: owned("hash")?,
            checkpoint: owned("checkpoint")?,
        })
    }

    pub fn to_line(&self) -> String {
        json::to_string(self)
    }

    pub(super) fn verify(&self, keys: &PublicKeys) -> Result<Checkpoint, Invalid> {
        let signed = Checkpoint::from_token(&self.checkpoint, keys)?;
        let agrees = self.workspace == signed.workspace
            && self.seq == signed.head.seq
            && self.hash == signed.head.hash.to_string();
        if agrees { Ok(signed) } else { Err(Invalid::Copy) }
    }
}

impl Checkpoint {
    pub(super) fn from_token(token: &str, keys: &PublicKeys) -> Result<Self, Invalid> {
        let decode = |part: &str| URL_SAFE_NO_PAD.decode(part).map_err(|_| Invalid::Token);
        let (signed, signature) = token.rsplit_once('.').ok_or(Invalid::Token)?;
        let (header, claims) = signed.split_once('.').ok_or(Invalid::Token)?;
        let (header, claims, signature) = (decode(header)?, decode(claims)?, decode(signature)?);
        let parse = |bytes| json::parse_bytes(bytes, MAX_NESTING).map_err(|_| Invalid::Token);
        let (header, claims) = (parse(&header)?, parse(&claims)?);

        // The header chooses among the trusted keys. It never supplies a key or an algorithm.
        let kid = text(&header, "kid").ok_or(Invalid::Token)?;
        let key = keys.find(kid).ok_or_else(|| Invalid::UnknownKey(excerpt(kid)))?;
        let signature = ed25519_dalek::Signature::from_slice(&signature).map_err(|_| Invalid::Signature)?;
        key.verify_strict(signed.as_bytes(), &signature).map_err(|_| Invalid::Signature)?;

        let kind = [text(&header, "alg"), text(&header, "typ"), text(&claims, "kind")];
        if kind != ["EdDSA", CHECKPOINT_TYP, CHECKPOINT_KIND].map(Some) {
            return Err(Invalid::Kind);
        }
        Self::from_claims(&claims, kid).ok_or(Invalid::Claims)
    }

    fn from_claims(claims: &Json<'_>, kid: &str) -> Option<Self> {
        let head = Position { seq: integer(claims, "seq")?, hash: Digest::parse(text(claims, "hash")?)? };
        Some(Self {
            workspace: text(claims, "workspace")?.to_owned(),
            head: Some(head).filter(|head| head.seq > 0 || *head == Position::START)?,
            signed_at: OffsetDateTime::from_unix_timestamp(integer(claims, "iat")?).ok()?.into(),
            kid: kid.to_owned(),
        })
    }
}
