//! Renders everything that an approval would cover as labelled texts, or says why the ask cannot be approved in Slack.

use askd_core::json::Json;
use askd_core::model::StringEnum as _;
use askd_core::present::{self, Diff, Field, Masked, Question, Span, Value, View};

/// The most text shown of an action. It is well inside Slack's limit for one message, which leaves room for the
/// message's other parts.
const MAX_CHARS: usize = 3_000;
const MAX_LINES: usize = 60;

const TOO_LONG: &str = "This action is too long to show whole here, so approve it in the inbox.";
const HAS_SECRETS: &str = "Part of this ask is masked here, so approve it in the inbox.";
const HAS_CHOICES: &str = "This needs a choice, so answer it in the inbox.";

#[derive(Default)]
pub(super) struct ActionView {
    /// The labelled texts, with hidden characters spelt out. This is empty if the whole action does not fit, because a
    /// part of it could mislead.
    pub(super) parts: Vec<(&'static str, String)>,
    pub(super) warnings: Vec<String>,
    /// Why there is no Approve button.
    pub(super) needs_inbox: Option<&'static str>,
}

impl ActionView {
    pub(super) fn of(masked: &Masked) -> Self {
        Self::whole(masked).filter(Self::fits).unwrap_or_else(Self::too_long)
    }

    pub(super) fn too_long() -> Self {
        Self { needs_inbox: Some(TOO_LONG), ..Self::default() }
    }

    fn fits(&self) -> bool {
        let texts = || self.parts.iter().map(|(_, text)| text);
        // A label takes a line too.
        texts().map(|text| text.chars().count()).sum::<usize>() <= MAX_CHARS
            && texts().map(|text| 1 + text.split('\n').count()).sum::<usize>() <= MAX_LINES
    }

    fn whole(masked: &Masked) -> Option<Self> {
        let request = &masked.ask.request;
        let shown = present::action(request.kind, &request.action_name, masked.arguments.as_ref()?);
        let needs_inbox = masked.has_secrets.then_some(HAS_SECRETS);
        let mut view = Self { parts: Vec::new(), warnings: shown.size.warnings(), needs_inbox };
        view.line("Action", Some(&request.action_name));
        match &shown.view {
            View::Command { line, cwd } => {
                view.parts.push(("Command", spelt_out(line)));
                view.line("Directory", cwd.as_deref());
            }
            View::Edit { path, diffs } => {
                view.line("File", path.as_deref());
                for diff in diffs {
                    view.parts.push(("Change", change(diff)));
                    view.fields("With", &diff.fields);
                }
            }
            View::Plan { markdown, modes } => {
                view.parts.push(("Plan", spelt_out(markdown)));
                if !modes.is_empty() {
                    view.parts.push(("Modes", bullets(modes.iter())));
                    view.needs_inbox = Some(HAS_CHOICES);
                }
            }
            View::Questions(questions) => {
                view.parts.extend(questions.iter().map(|one| ("Question", question(one))));
                view.needs_inbox = Some(HAS_CHOICES);
            }
            View::Fields => {}
        }
        view.fields("Arguments", &shown.fields);
        view.fields("Binding", &present::fields(&request.binding.to_json()));
        view.line("Effect, as the agent claims", request.effect.map(|effect| effect.as_str()));
        Some(view)
    }

    fn line(&mut self, label: &'static str, text: Option<&str>) {
        self.parts.extend(text.map(|text| (label, present::visible(text))));
    }

    fn fields(&mut self, label: &'static str, fields: &[Field]) {
        let mut lines = Vec::new();
        members(&mut lines, fields, "");
        if !lines.is_empty() {
            self.parts.push((label, lines.join("\n")));
        }
    }
}

/// Returns a text of any number of lines with its hidden characters written as `<U+202E>`.
pub(super) fn spelt_out(text: &str) -> String {
    let spell = |span| match span {
        Span::Plain(plain) => str::to_owned(plain),
        Span::Hidden(character) => format!("<{}>", present::code_point(character)),
    };
    present::escape_lookalikes(present::spans(text)).map(spell).collect()
}

fn bullets<'a>(items: impl Iterator<Item = &'a String>) -> String {
    items.map(|item| format!("- {}", present::visible(item))).collect::<Vec<_>>().join("\n")
}

fn question(question: &Question) -> String {
    let options = bullets(question.options.iter().map(|option| &option.label));
    format!("{}\n{options}", spelt_out(&question.question)).trim_end().to_owned()
}

fn change(diff: &Diff) -> String {
    let lines = diff.lines.iter().map(|line| {
        let remark = if line.no_newline { "\n\\ no newline at the end" } else { "" };
        format!("{}{}{remark}", line.change.sign(), spelt_out(line.text))
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn members(lines: &mut Vec<String>, fields: &[Field], margin: &str) {
    for field in fields {
        member(lines, format!("{margin}{}:", present::key(field.key)), field.value, margin);
    }
}

/// Adds the lines for one value. A string is quoted, or has each line behind a bar, so that it cannot pass for a number
/// or another field.
fn member(lines: &mut Vec<String>, start: String, value: &Json<'_>, margin: &str) {
    let (value, inner) = (&Value::of(value), format!("{margin}  "));
    lines.push(match value {
        Value::Literal(literal) => format!("{start} {literal}"),
        Value::Text(text) if !text.contains('\n') => {
            format!("{start} {}", present::compact(&Json::string(*text)))
        }
        Value::Text(text) => {
            format!("{start}{}", format!("\n{}", spelt_out(text)).replace('\n', &format!("\n{inner}| ")))
        }
        Value::List(_) | Value::Fields(_) => start,
    });
    match value {
        Value::List(items) => items.iter().for_each(|item| member(lines, format!("{inner}-"), item, &inner)),
        Value::Fields(fields) => members(lines, fields, &inner),
        Value::Literal(_) | Value::Text(_) => {}
    }
}
