//! The `AskUserQuestion` tool, whose prompt needs answers and not just a yes.

use askd_core::json::{Json, repeated_key};
use askd_core::model::Selection;

use super::text;

/// Turns the tool's questions into the arguments of an ask of kind `question`.
pub(super) fn to_arguments(asked: &[Json<'_>]) -> Option<Json<'static>> {
    let option = |(option, label): (&Json<'_>, String)| {
        let about: Vec<_> = ["description", "preview"].iter().filter_map(|name| text(option, name)).collect();
        Json::object([("label", Json::string(label)), ("description", Json::string(about.join("\n\n")))])
    };
    let question = |(question, header): (&Json<'_>, String)| {
        let options = question.get("options")?.as_array()?;
        let options = options.iter().zip(distinct(options, "label")).map(option).collect();
        Some(Json::object([
            ("header", Json::string(header)),
            ("question", Json::string(text(question, "question")?)),
            ("options", Json::Array(options)),
            ("multi_select", Json::Bool(question.get("multiSelect") == Some(&Json::Bool(true)))),
            // The tool tells the model that this choice is always offered.
            ("allow_other", Json::Bool(true)),
        ]))
    };
    let questions = asked.iter().zip(distinct(asked, "header")).map(question).collect::<Option<_>>()?;
    Some(Json::object([("questions", Json::Array(questions))]))
}

/// The tool's input, with the person's answers in place of any that the model gave itself.
pub(super) fn to_input(asked: &[Json<'static>], given: &[Selection]) -> Option<Json<'static>> {
    let (mut answers, mut annotations) = (Vec::new(), Vec::new());
    for (question, header) in asked.iter().zip(distinct(asked, "header")) {
        let question = text(question, "question")?;
        let selection = given.iter().find(|selection| selection.header == header)?;
        let mut note = selection.note.clone();
        let chosen = if selection.selected.is_empty() { note.take()? } else { selection.selected.join(", ") };
        if let Some(note) = note {
            annotations.push((question.clone().into(), Json::object([("notes", Json::string(note))])));
        }
        answers.push((question.into(), Json::string(chosen)));
    }
    repeated_key(&answers).is_none().then_some(())?;
    Some(Json::object([
        ("questions", Json::Array(asked.to_vec())),
        ("answers", Json::Object(answers)),
        ("annotations", Json::Object(annotations)),
    ]))
}

/// An answer names its question by the header and its choice by the label, so these are numbered unless they all
/// differ. The model gets a label with its number, which tells it which option was meant.
fn distinct(items: &[Json<'_>], member: &str) -> Vec<String> {
    let names: Vec<_> = items.iter().map(|item| text(item, member).unwrap_or_default()).collect();
    if names.iter().enumerate().all(|(index, it)| !it.is_empty() && !names[..index].contains(it)) {
        return names;
    }
    names.iter().zip(1..).map(|(name, number)| format!("{number}. {name}")).collect()
}
