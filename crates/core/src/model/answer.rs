//! What a person says to an ask.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::ask::{FullAsk, Kind};
use super::digest::Digest;
use super::fields::{Field, Invalid, Read};
use super::grant::{GrantId, GrantTerms};
use super::plan::Plan;
use super::question::{Questions, Selection};
use super::route::Route;
use super::time::Timestamp;
use super::word::words;
use crate::json::JsonText;

words! {
    Decision { Approve = "approve", Deny = "deny" }
}

words! {
    /// What decided: a person, a grant that a person gave earlier, or a policy.
    Via { Operator = "operator", Grant = "grant", Policy = "policy" }
}

/// What comes with a decision. It is stored as this JSON.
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
}

impl Remarks {
    /// Of the parts that can be long.
    pub fn size_bytes(&self) -> usize {
        let chosen = self.answers.iter().flatten().flat_map(|one| one.selected.iter().chain(&one.note));
        chosen.chain(&self.reason).map(String::len).sum()
    }

    /// The parts in which the votes for one approval may differ.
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

/// Arguments to run in place of those that were asked for.
#[derive(Clone, Debug)]
pub struct Edit {
    pub arguments: JsonText,
    pub digest: Digest,
    /// What the policy makes of the edited action. `None` if there is no policy.
    pub route: Option<Arc<Route>>,
}

/// Whether [`check_against`] has anything to check. A plain yes or no needs no look at the ask's text.
pub fn depends_on_text(remarks: &Remarks, arguments: Option<&JsonText>) -> bool {
    arguments.is_some() || remarks.answers.is_some() || remarks.mode.is_some()
}

/// Checks an answer's `answers`, `mode` and `arguments` against what was asked, and gives the edit, not yet
/// routed, if there are arguments. What was asked never changes, so this needs no lock.
pub fn check_against(asked: &FullAsk, remarks: &Remarks, arguments: Option<JsonText>) -> Read<Option<Edit>> {
    let request = &asked.ask.request;
    if remarks.answers.is_some() && request.kind != Kind::Question {
        return Err(Invalid::at("/answers", "can only be given to a question"));
    }
    if remarks.mode.is_some() && request.kind != Kind::Plan {
        return Err(Invalid::at("/mode", "can only be given to a plan"));
    }
    if arguments.is_some() && !request.editable {
        return Err(Invalid::at("/arguments", "cannot be given: this ask is not editable"));
    }

    // An erased ask has ended, and the rules will say how.
    if asked.ask.erased_at.is_none() {
        let original = || field(&asked.text.arguments, "/action/arguments");
        match (request.kind, &remarks.answers) {
            (Kind::Question, Some(answers)) => Questions::read(original()?)?.check(answers)?,
            (Kind::Plan, _) => {
                let edited =
                    arguments.as_ref().map(|text| Plan::read(field(text, "/arguments")?)).transpose()?;
                Plan::read(original()?)?.check(edited.as_ref(), remarks.mode.as_deref())?;
            }
            _ => {}
        }
    }

    let Some(arguments) = arguments else { return Ok(None) };
    let edited = field(&arguments, "/arguments")?.value;
    let action = Action { name: request.action_name.clone(), arguments: edited, effect: request.effect };
    let digest = action.canonical().digest(&request.binding);
    Ok(Some(Edit { arguments, digest, route: None }))
}

fn field<'a>(text: &'a JsonText, pointer: &str) -> Read<Field<'a>> {
    let json = text.parse().map_err(|error| Invalid::at(pointer, format!("cannot be read: {error}")))?;
    Ok(Field::new(json, pointer))
}
