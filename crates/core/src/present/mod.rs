//! What a person reads of an ask, with no I/O and no markup. The inbox and the terminal both render this.
//!
//! Each string in the model is the agent's own text, as it was sent. Show it through [`spans`], [`line_spans`] or
//! [`visible`], which distinguish hidden characters from ordinary ones.

mod diff;
mod ending;
mod export;
mod json;
mod mask;
mod notification;
mod policy;
mod routing;
mod sentences;
mod shape;
mod size;
mod summary;
#[cfg(test)]
mod tests;
mod text;

pub use diff::{Change, Diff, DiffLine, DiffLines, edit_diff};
pub use ending::{
    AnswerSummary, Stage, circumstances, denial, ending, ending_of_frame, ending_of_reply, expiry,
    expiry_label, expiry_reason,
};
pub use export::ExportFormat;
pub use json::{Printer, compact, key, pretty};
pub use mask::{MASK, Masked};
pub use notification::{Notification, NotificationItem};
pub use policy::{backtest_totals, empty_groups, finding, policy_file, suggested_rule};
pub use routing::{Tally, agreement, names, routed, unevaluated};
pub use sentences::{count, denied_before, duration, grant_covers, grant_lasts, pattern_covers};
use shape::Shape;
pub use shape::shell_line;
pub use size::Size;
pub use summary::summary;
pub use text::{Span, code_point, escape_lookalikes, hidden_name, line_spans, spans, visible};

use crate::json::Json;
use crate::model::Kind;

/// An action's arguments, prepared for display. Each argument is either in `view` or in `fields`.
#[derive(Debug, PartialEq)]
pub struct Shown<'a> {
    pub view: View<'a>,
    pub fields: Vec<Field<'a>>,
    pub size: Size,
}

#[derive(Debug, PartialEq)]
pub enum View<'a> {
    /// A shell command. If it came as an argv, `line` has its words quoted as a shell needs them.
    Command {
        line: String,
        cwd: Option<String>,
    },
    Edit {
        path: Option<String>,
        diffs: Vec<Diff<'a>>,
    },
    Plan {
        markdown: String,
        modes: Vec<String>,
    },
    Questions(Vec<Question>),
    /// There is no special view, and all the arguments are in the fields.
    Fields,
}

#[derive(Debug, PartialEq)]
pub struct Question {
    pub header: String,
    pub question: String,
    pub options: Vec<Choice>,
    pub multi_select: bool,
    pub allow_other: bool,
}

#[derive(Debug, PartialEq)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Field<'a> {
    pub key: &'a str,
    /// Show it through [`Value::of`].
    pub value: &'a Json<'a>,
}

/// One level of a field's value. Render `Text` so that it cannot be mistaken for a `Literal`: `"1"` is not `1`.
#[derive(Debug, PartialEq)]
pub enum Value<'a> {
    Text(&'a str),
    /// A number as it was written, or `true`, `false`, `null`, `[]` or `{}`.
    Literal(String),
    List(&'a [Json<'a>]),
    Fields(Vec<Field<'a>>),
}

pub fn action<'a>(kind: Kind, name: &str, arguments: &'a Json<'a>) -> Shown<'a> {
    let (shape, rest) = shape::recognise(kind, name, arguments);
    let view = match shape {
        Shape::Edit { path, pieces } => {
            View::Edit { path: path.map(str::to_owned), diffs: diff::all(pieces) }
        }
        Shape::Ready(view) => view,
    };
    Shown { view, fields: rest.fields(), size: Size::of(arguments) }
}

/// Converts an object's members to fields.
pub fn fields<'a>(object: &'a Json<'a>) -> Vec<Field<'a>> {
    shape::Rest::of(object).fields()
}

impl<'a> Value<'a> {
    pub fn of(json: &'a Json<'a>) -> Self {
        match json {
            Json::String(text) => Self::Text(text),
            Json::Array(items) if !items.is_empty() => Self::List(items),
            Json::Object(members) if !members.is_empty() => Self::Fields(fields(json)),
            _ => Self::Literal(compact(json)),
        }
    }
}
