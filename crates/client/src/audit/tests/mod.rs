//! The verifier on exports made in memory.

mod checkpoints;
mod events;
mod properties;

use std::io::BufReader;

use askd_core::json;
use askd_core::model::{Digest, KeyPair, Position, receipt};
use serde_json::{Value, json};
use time::macros::datetime;

use super::chain::{Expected, Outcome};
use super::checkpoint::Checkpoint;
use super::finding::Fault;
use super::keys::PublicKeys;
use super::verify::check_export;

fn signer() -> KeyPair {
    KeyPair::from_seed(&[7; 32])
}

fn keys() -> PublicKeys {
    PublicKeys::parse(signer().public_key().x().as_bytes()).unwrap()
}

fn token(signer: &KeyPair, workspace: &str, head: Position) -> String {
    receipt::checkpoint(signer, "askd", workspace, head, datetime!(2030-01-01 0:00 UTC).into())
}

fn envelope(workspace: &str, head: Position, token: &str) -> String {
    json!({"workspace": workspace, "seq": head.seq, "hash": head.hash, "checkpoint": token}).to_string()
}

/// An export's lines. Each event's index is its seq.
#[derive(Clone, Debug)]
struct Export(Vec<String>);

impl Export {
    fn new(workspace: &str, length: usize) -> Self {
        let event = |seq| {
            let data = json!({"n": 60, "text": "é \"}{\\ \u{0}\u{1f600}", "list": [{}]});
            json!({"seq": seq, "workspace": workspace, "actor": "ops", "digest": null, "data": data})
                .to_string()
        };
        let mut export = Self((0..=length).map(event).collect());
        export.rehash(1..=length);
        export.sign(workspace);
        export
    }

    fn position(&self, seq: usize) -> Position {
        let event: Value = serde_json::from_str(&self.0[seq]).unwrap();
        let hash =
            if seq == 0 { Digest::ZERO } else { Digest::parse(event["hash"].as_str().unwrap()).unwrap() };
        Position { seq: seq as i64, hash }
    }

    fn sign(&mut self, workspace: &str) {
        let head = self.position(self.0.len() - 1);
        self.0[0] = envelope(workspace, head, &token(&signer(), workspace, head));
    }

    fn rehash(&mut self, seqs: impl Iterator<Item = usize>) {
        for seq in seqs {
            let mut event: Value = serde_json::from_str(&self.0[seq]).unwrap();
            event.as_object_mut().unwrap().remove("hash");
            event["seq"] = json!(seq);
            let next = self.position(seq - 1).after(&json::parse(&event.to_string(), 8).unwrap());
            event["hash"] = json!(next.hash);
            self.0[seq] = event.to_string();
        }
    }

    fn replace(&mut self, index: usize, old: &str, new: &str) {
        assert!(self.0[index].contains(old), "no {old} in {}", self.0[index]);
        self.0[index] = self.0[index].replacen(old, new, 1);
    }

    /// What an auditor would have saved when the log was this long.
    fn as_of(&self, seq: usize) -> Expected {
        let earlier = Checkpoint::from_token(&token(&signer(), "w", self.position(seq)), &keys()).unwrap();
        Expected { earlier: Some(earlier), workspace: None }
    }

    fn text(&self) -> String {
        self.0.join("\n") + "\n"
    }

    fn fault_against(&self, expected: Expected) -> Option<Fault> {
        check(self.text().as_bytes(), expected).err().map(|finding| finding.fault)
    }

    fn fault(&self) -> Option<Fault> {
        self.fault_against(Expected::default())
    }
}

/// The buffer is small so that records straddle its refills.
fn check(bytes: &[u8], expected: Expected) -> Outcome {
    check_export(BufReader::with_capacity(61, bytes), &keys(), expected, false).unwrap()
}

/// A log of eight events after `change`.
fn tampered(change: impl FnOnce(&mut Export)) -> Export {
    let mut export = Export::new("w", 8);
    change(&mut export);
    export
}
