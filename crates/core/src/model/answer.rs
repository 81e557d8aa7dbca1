//! The answer to an ask: an approval or a denial, and what comes with it.

use serde::{Deserialize, Serialize};

use super::decision::{Decision, Via};
use super::digest::Digest;
use super::grant::GrantTerms;
use super::id::GrantId;
use super::pattern::Pattern;
use super::question::Selection;
use super::time::Timestamp;

/// The optional details that come with a decision. They are stored as JSON in this shape.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remarks {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_behalf_of: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<Vec<Selection>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<GrantTerms>,
    /// The grants after the first, if it took several to cover the parts of a command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_grants: Vec<GrantId>,
}

impl Remarks {
    /// The size of the parts that can be long.
    pub fn size_bytes(&self) -> usize {
        let chosen = self.answers.iter().flatten().flat_map(|one| one.selected.iter().chain(&one.note));
        chosen.chain(&self.reason).map(String::len).sum()
    }

    /// Returns only the parts that may differ between the votes for one approval.
    pub fn personal(&self) -> Self {
        Self { reason: self.reason.clone(), on_behalf_of: self.on_behalf_of.clone(), ..Self::default() }
    }

    /// Whether both choose the same mode and give the same answers, in any order.
    pub fn chooses_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|remarks| remarks.answers.as_deref().unwrap_or_default());
        self.mode == other.mode
            && ours.len() == theirs.len()
            && ours.iter().all(|one| theirs.iter().any(|another| one.agrees_with(another)))
    }

    pub fn erase(&mut self) {
        self.reason = None;
        self.mode = None;
        self.grant.iter_mut().flat_map(|terms| &mut terms.pattern).for_each(Pattern::erase);
        self.answers.iter_mut().for_each(Vec::clear);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub decision: Decision,
    pub by: String,
    pub via: Via,
    pub at: Timestamp,
    pub remarks: Remarks,
    /// The digest of the action with the edited arguments.
    pub edited_digest: Option<Digest>,
    /// The grant that this answer made or came from.
    pub grant_id: Option<GrantId>,
}

impl Answer {
    pub fn repeats(&self, earlier: &Self) -> bool {
        (self.decision, &self.by, self.via, &self.remarks, self.edited_digest)
            == (earlier.decision, &earlier.by, earlier.via, &earlier.remarks, earlier.edited_digest)
    }
}
