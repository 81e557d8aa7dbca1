//! Two versions of askd run side by side during an upgrade, so each must read the JSON that the other stores.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::bulk::Bulk;
use super::route::Route;
use super::vote::{Proposal, VoidVote};
use crate::policy::Rule;

/// Adds a field to each of the objects at these pointers, and checks that the value still reads the same.
fn ignores_new_fields<T: DeserializeOwned + Serialize>(stored: Value, objects: &[&str]) {
    let mut newer = stored.clone();
    for pointer in objects {
        newer.pointer_mut(pointer).unwrap()["from_a_newer_askd"] = json!({"a": [1]});
    }
    let read: T = serde_json::from_value(newer).unwrap();
    assert_eq!(serde_json::to_value(read).unwrap(), stored);
}

#[test]
fn stored_types_accept_fields_that_they_do_not_know() {
    let (at, digest) = ("2026-03-01T09:30:00.000000Z", format!("sha256:{}", "0".repeat(64)));
    let remarks = json!({
        "answers": [{"header": "Region", "selected": ["Europe"]}],
        "grant": {"scope": "always", "ttl_seconds": 60, "max_uses": null},
    });
    let vote = json!({"by": "ops", "at": at, "seq": 2, "remarks": remarks});
    ignores_new_fields::<VoidVote>(
        json!({"vote": vote, "digest": digest, "cause": "edited", "seq": 3}),
        &["", "/vote", "/vote/remarks", "/vote/remarks/answers/0", "/vote/remarks/grant"],
    );
    ignores_new_fields::<Proposal>(json!({"digest": digest, "by": "ops", "seq": 3}), &[""]);
    ignores_new_fields::<Route>(json!({"v": 1, "then": {"ask": {"approvals": 2}}}), &["", "/then/ask"]);
    ignores_new_fields::<Vec<Rule>>(json!([{"name": "all", "when": "true", "then": "deny"}]), &["/0"]);
    ignores_new_fields::<Bulk>(
        json!({
            "target": "restored", "actor": {"name": null, "sees": []}, "before_seq": 9, "began_at": at,
            "asks_ended": 0, "grants_ended": 0,
        }),
        &["", "/actor"],
    );
}
