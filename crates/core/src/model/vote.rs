//! Votes on an ask, and the edit that they may be for.

use serde::{Deserialize, Serialize};

use super::answer::{Answer, Remarks};
use super::decision::Decision;
use super::digest::Digest;
use super::string_enum::string_enum;
use super::time::Timestamp;

/// One principal's approval of an ask's current action. It is stored as JSON in this shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vote {
    pub by: String,
    pub at: Timestamp,
    /// The `seq` of its `ask.voted` event. The deciding vote has none.
    pub seq: Option<i64>,
    /// The voter's remarks. Only the first of several votes keeps `answers` and `mode`, because the others agreed with
    /// it.
    pub remarks: Remarks,
}

impl Vote {
    /// Returns the answer as a vote, if it is a person's approval.
    pub fn deciding(answer: &Answer) -> Option<Self> {
        (answer.decision == Decision::Approve && answer.via.is_person()).then(|| Self {
            by: answer.by.clone(),
            at: answer.at,
            seq: None,
            remarks: answer.remarks.personal(),
        })
    }
}

/// An edit that needed more approvals than its editor's. Its arguments are the ask's `edited_arguments`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub digest: Digest,
    pub by: String,
    /// The `seq` of its `ask.voted` event.
    pub seq: i64,
}

string_enum! {
    /// Why a vote no longer counts: the action was edited, a later vote chose another mode or other answers, or the
    /// voter lost access or could no longer cast the vote.
    VoidCause { Edited = "edited", OtherChoice = "other_choice", AccessLost = "access_lost" }
}

/// A vote that no longer counts, kept for the record. It is stored as JSON in this shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VoidVote {
    pub vote: Vote,
    /// The digest of the action that the vote was for.
    pub digest: Digest,
    pub cause: VoidCause,
    /// The `seq` of the event that made it void.
    pub seq: i64,
}
