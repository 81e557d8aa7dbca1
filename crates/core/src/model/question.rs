//! Questions that an agent puts to a person, and whether an answer fits them.

use serde::{Deserialize, Serialize};

use super::fields::{Field, Invalid, Read};
use super::limits::NOTE_CHARS;
use crate::json::excerpt;

pub const MAX_QUESTIONS: usize = 32;
const MAX_OPTIONS: usize = 64;
/// The most characters in a header or a label. An answer repeats both.
const LABEL_CHARS: usize = 1_000;

/// The answer to one question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Selection {
    /// The header of the question that this answers.
    #[schema(min_length = 1, max_length = 1000)]
    pub header: String,
    /// Labels of the chosen options. With `allow_other`, one entry may be free text instead.
    #[schema(required = false, nullable, max_items = 65)]
    pub selected: Vec<String>,
    /// A remark. With `allow_other` it may be the whole answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_length = 10000)]
    pub note: Option<String>,
}

impl Selection {
    pub fn read(field: Field<'_>) -> Read<Self> {
        let mut fields = field.object(&["header", "selected", "note"])?;
        let choices = |all: Field<'_>| all.list(0..=MAX_OPTIONS + 1, |one| one.text(1..=NOTE_CHARS));
        Ok(Self {
            header: fields.required("header", |header| header.text(1..=LABEL_CHARS))?,
            selected: fields.optional("selected", choices)?.unwrap_or_default(),
            note: fields.note("note", NOTE_CHARS)?,
        })
    }

    /// Whether both give the same answer. Their notes may differ, unless the note is the whole answer.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.header == other.header
            && self.selected.len() == other.selected.len()
            && self.selected.iter().all(|choice| other.selected.contains(choice))
            && (!self.selected.is_empty() || self.note == other.note)
    }
}

struct Question {
    header: String,
    labels: Vec<String>,
    multi_select: bool,
    allow_other: bool,
}

impl Question {
    fn read(field: Field<'_>, earlier: &[Self]) -> Read<Self> {
        let mut fields = field.object(&["header", "question", "options", "multi_select", "allow_other"])?;
        let header = fields.required("header", |header| header.text(1..=LABEL_CHARS))?;
        if earlier.iter().any(|question| question.header == header) {
            return Err(fields.invalid("header", "is used twice; answers find their question by it"));
        }
        fields.required("question", |question| question.text(1..=usize::MAX))?;

        let mut labels = Vec::new();
        for option in
            fields.optional("options", |options| options.items(0..=MAX_OPTIONS))?.unwrap_or_default()
        {
            let mut option = option.object(&["label", "description"])?;
            let label = option.required("label", |label| label.text(1..=LABEL_CHARS))?;
            option.note("description", usize::MAX)?;
            if labels.contains(&label) {
                return Err(option.invalid("label", "is used twice in one question"));
            }
            labels.push(label);
        }
        let multi_select = fields.optional("multi_select", Field::boolean)?.unwrap_or(false);
        let allow_other = fields.optional("allow_other", Field::boolean)?.unwrap_or(false);
        if labels.is_empty() && !allow_other {
            return Err(
                fields.invalid("options", "needs an option, unless allow_other is true for free text")
            );
        }
        Ok(Self { header, labels, multi_select, allow_other })
    }

    fn check(&self, answer: &Selection, pointer: &str) -> Read<()> {
        let selected = format!("{pointer}/selected");
        match answer.selected.len() {
            0 if self.allow_other && answer.note.is_some() => {}
            0 => return Err(Invalid::at(&selected, "needs a choice")),
            2.. if !self.multi_select => return Err(Invalid::at(&selected, "takes one choice, not several")),
            _ => {}
        }
        let mut free_text_left = self.allow_other;
        for (index, choice) in answer.selected.iter().enumerate() {
            let reason = if answer.selected[..index].contains(choice) {
                "is chosen twice"
            } else if self.labels.contains(choice) || std::mem::take(&mut free_text_left) {
                continue;
            } else if self.allow_other {
                "is a second choice that is not an option; only one choice may be free text"
            } else {
                "is not one of the question's options"
            };
            return Err(Invalid::at(&format!("{selected}/{index}"), reason));
        }
        Ok(())
    }
}

/// The arguments of an ask of kind `question`.
pub struct Questions(Vec<Question>);

impl Questions {
    pub fn read(arguments: Field<'_>) -> Read<Self> {
        let mut questions = Vec::new();
        for question in
            arguments.object(&["questions"])?.required("questions", |q| q.items(1..=MAX_QUESTIONS))?
        {
            questions.push(Question::read(question, &questions)?);
        }
        Ok(Self(questions))
    }

    /// Checks that each question has exactly one answer, and that the answer fits it.
    pub fn check(&self, answers: &[Selection]) -> Read<()> {
        for (index, answer) in answers.iter().enumerate() {
            let pointer = format!("/answers/{index}");
            let wrong_header = |reason| Invalid::at(&format!("{pointer}/header"), reason);
            if answers[..index].iter().any(|earlier| earlier.header == answer.header) {
                return Err(wrong_header("is answered twice"));
            }
            let question = self.0.iter().find(|question| question.header == answer.header);
            question
                .ok_or_else(|| wrong_header("is not the header of a question"))?
                .check(answer, &pointer)?;
        }
        match self.0.iter().find(|question| answers.iter().all(|answer| answer.header != question.header)) {
            Some(question) => {
                Err(Invalid::at("/answers", format!("has no answer to {}", excerpt(&question.header))))
            }
            None => Ok(()),
        }
    }
}
