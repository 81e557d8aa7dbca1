//! Summarises an action on one line, for a list.

use super::shape::{Shape, recognise};
use super::{View, compact, key};
use crate::json::{Json, JsonText};
use crate::model::Kind;

const MAX_CHARS: usize = 120;

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub text: String,
    /// Whether the arguments hold more than `text` shows. If so, the reader must be told.
    pub more: bool,
}

pub fn summary(kind: Kind, name: &str, arguments: &JsonText) -> Summary {
    let abridged = arguments.abridged();
    let arguments = abridged.to_json();
    let (shape, rest) = recognise(kind, name, &arguments);
    let has_rest = !rest.0.is_empty();
    match shape {
        Shape::Edit { path, .. } => first_line(path.unwrap_or("a change"), true),
        Shape::Ready(View::Command { line, cwd }) => first_line(&line, has_rest || cwd.is_some()),
        Shape::Ready(View::Plan { markdown, modes }) => {
            first_line(markdown.trim_start_matches(['#', ' ']), has_rest || !modes.is_empty())
        }
        Shape::Ready(View::Questions(questions)) => {
            first_line(questions.first().map_or("", |first| &first.question), true)
        }
        Shape::Ready(_) => {
            let member = |&(name, value): &(&str, &Json<'_>)| format!("{}: {}", key(name), compact(value));
            first_line(&rest.0.iter().take(MAX_CHARS).map(member).collect::<Vec<_>>().join(", "), false)
        }
    }
}

fn first_line(whole: &str, more: bool) -> Summary {
    let text: String = whole.trim_start().chars().take_while(|&c| c != '\n').take(MAX_CHARS).collect();
    Summary { more: more || text.len() < whole.len(), text }
}
