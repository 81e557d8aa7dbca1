//! The log's hash chain and the digest, computed from their descriptions with none of askd's code.

use serde_json::Value;
use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// The digest of a value whose numbers are all doubles, for which RFC 8785 and askd agree.
pub fn digest_of(value: &Value) -> String {
    sha256(serde_json_canonicalizer::to_vec(value).unwrap())
}

/// The hash that `event` should have after an event with the hash `previous`. Its own `hash` is ignored.
pub fn hash_after(previous: Option<&str>, event: &Value) -> String {
    let mut unhashed = event.clone();
    unhashed.as_object_mut().unwrap().remove("hash");
    let previous = previous.and_then(|hash| hex::decode(hash.strip_prefix("sha256:")?).ok());
    sha256([previous.unwrap_or(vec![0; 32]), serde_json_canonicalizer::to_vec(&unhashed).unwrap()].concat())
}

/// Checks a workspace's log from its first event, and names the first `seq` that is wrong.
pub fn check_chain(events: &[Value]) -> Result<(), String> {
    let mut previous = None;
    for (event, seq) in events.iter().zip(1u64..) {
        if event["seq"] != seq {
            return Err(format!("seq {seq} is missing; found {event}"));
        }
        if event["hash"] != hash_after(previous, event) {
            return Err(format!("seq {seq} has the wrong hash: {event}"));
        }
        previous = event["hash"].as_str();
    }
    Ok(())
}

/// Recomputes every hash of an altered log, as a forger would.
pub fn rehash(events: &mut [Value]) {
    let mut previous = None;
    for event in events {
        event["hash"] = hash_after(previous, event).into();
        previous = event["hash"].as_str();
    }
}
