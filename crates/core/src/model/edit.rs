//! Checking an answer's choices and edited arguments against what was asked.

use std::sync::Arc;

use super::action::Action;
use super::answer::Remarks;
use super::ask::FullAsk;
use super::digest::Digest;
use super::fields::{Field, Invalid, Read};
use super::plan::Plan;
use super::question::Questions;
use super::request::Kind;
use super::route::Route;
use crate::json::JsonText;

/// Arguments to run in place of those that were asked for.
#[derive(Clone, Debug)]
pub struct Edit {
    pub arguments: JsonText,
    pub digest: Digest,
    /// The policy's route for the edited action, or `None` if there is no policy.
    pub route: Option<Arc<Route>>,
}

/// Whether [`check_against`] has anything to check. A plain approval or denial does not need the ask's text.
pub fn depends_on_text(remarks: &Remarks, arguments: Option<&JsonText>) -> bool {
    arguments.is_some() || remarks.answers.is_some() || remarks.mode.is_some()
}

/// Checks an answer's `answers`, `mode` and `arguments` against the request. If there are arguments, it returns them as
/// an edit that has no route yet. A request never changes, so this needs no lock.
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

    // An erased ask has no text to check against. It has ended, so the rules will refuse the answer.
    if asked.ask.erased_at.is_none() {
        let original = || Field::parse(&asked.text.arguments, "/action/arguments");
        match (request.kind, &remarks.answers) {
            (Kind::Question, Some(answers)) => Questions::read(original()?)?.check(answers)?,
            (Kind::Plan, _) => {
                let edited = arguments
                    .as_ref()
                    .map(|text| Plan::read(Field::parse(text, "/arguments")?))
                    .transpose()?;
                Plan::read(original()?)?.check(edited.as_ref(), remarks.mode.as_deref())?;
            }
            _ => {}
        }
    }

    let Some(arguments) = arguments else { return Ok(None) };
    let edited = Field::parse(&arguments, "/arguments")?.value;
    let action = Action { name: request.action_name.clone(), arguments: edited, effect: request.effect };
    let digest = action.canonical().digest(&request.binding);
    Ok(Some(Edit { arguments, digest, route: None }))
}
