//! The tokens that askd signs: a receipt for a consume, and a checkpoint of a log's head.

use serde::Serialize;

use super::ask::Ask;
use super::decision::Via;
use super::digest::Digest;
use super::event::Position;
use super::id::AskId;
use super::request::Kind;
use super::signing::KeyPair;
use super::time::Timestamp;

const RECEIPT_SECONDS: u32 = 300;
/// A checkpoint's JWT type. Together with its own `kind`, this keeps a checkpoint from passing for a receipt.
pub const CHECKPOINT_TYP: &str = "askd-checkpoint+jwt";
pub const CHECKPOINT_KIND: &str = "checkpoint";

/// The receipt's `exp` claim. After this time, the consume can no longer be replayed either.
pub fn expires_at(consumed_at: Timestamp) -> Timestamp {
    consumed_at.whole_seconds().plus_seconds(RECEIPT_SECONDS)
}

/// Signs the receipt of a consumed ask. Returns `None` if the ask has not been consumed.
pub fn receipt(signer: &KeyPair, issuer: &str, workspace: &str, ask: &Ask) -> Option<String> {
    #[derive(Serialize)]
    struct Claims<'a> {
        jti: AskId,
        iss: &'a str,
        workspace: &'a str,
        kind: Kind,
        digest: Digest,
        via: Via,
        sub: &'a str,
        approved_by: Vec<&'a str>,
        iat: i64,
        exp: i64,
    }

    let (answer, consumed_at) = (ask.answer.as_ref()?, ask.consumed_at()?);
    let claims = Claims {
        jti: ask.id,
        iss: issuer,
        workspace,
        kind: ask.request.kind,
        digest: ask.digest_to_run(),
        via: answer.via,
        sub: &ask.request.agent,
        approved_by: ask.approvers(),
        iat: consumed_at.unix_seconds(),
        exp: expires_at(consumed_at).unix_seconds(),
    };
    Some(signer.sign("JWT", &claims))
}

pub fn checkpoint(signer: &KeyPair, issuer: &str, workspace: &str, head: Position, now: Timestamp) -> String {
    #[derive(Serialize)]
    struct Claims<'a> {
        iss: &'a str,
        workspace: &'a str,
        kind: &'a str,
        seq: i64,
        hash: Digest,
        iat: i64,
    }

    let Position { seq, hash } = head;
    let claims = Claims { iss: issuer, workspace, kind: CHECKPOINT_KIND, seq, hash, iat: now.unix_seconds() };
    signer.sign(CHECKPOINT_TYP, &claims)
}
