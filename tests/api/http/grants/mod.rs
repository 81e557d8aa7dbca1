//! Grants: how they are given, matched, listed and revoked.

mod denials;
mod giving;
mod listing;
mod matching;
mod patterns;
mod races;
mod revoking;

use askd_testkit::*;

use crate::fixtures::*;

fn session() -> Value {
    json!({"scope": "session"})
}

fn always() -> Value {
    json!({"scope": "always"})
}
