//! What the forms for keys and people share. They read text as people type it, and show each error beside its field.

use askd_core::api::{Code, Problem};
use askd_core::json::{Json, excerpt};
use askd_core::model::fields::Invalid;
use askd_core::model::{NameError, Role, StringEnum as _};
use askd_core::present;
use askd_core::rules::access::KeyRefusal;
use axum::http::StatusCode;
use maud::{Markup, html};

use crate::web::Params;

/// Each field's name, and what an error message calls it.
const SUBJECTS: [(&str, &str); 9] = [
    ("name", "The name"),
    ("role", "The role"),
    ("ttl_seconds", "The lifetime"),
    ("workspace", "A workspace's name"),
    ("groups", "The groups"),
    ("only", "Bindings"),
    ("label", "The label"),
    ("email", "The address"),
    ("aliases", "The aliases"),
];
pub(super) const PEOPLE: [Role; 3] = [Role::Operator, Role::Auditor, Role::Admin];
pub(super) const GROUPS_HINT: &str = "With commas or lines between. A policy can send an ask to a group.";

/// Why a form was refused.
pub(super) struct FormError {
    pub(super) status: StatusCode,
    /// The field that the error is about, or `None` if it is about the whole form.
    pub(super) field: Option<&'static str>,
    message: String,
}

impl FormError {
    pub(super) fn conflict(field: &'static str, message: String) -> Self {
        Self { status: StatusCode::CONFLICT, field: Some(field), message }
    }

    /// Explains why `name` cannot have the key or the invitation.
    pub(super) fn of_key(refusal: KeyRefusal, name: &str) -> Self {
        let (field, message) = match refusal {
            KeyRefusal::HasRole(role) => (
                "role",
                format!("{name} already has the role {}. Choose that role, or another name.", role.as_str()),
            ),
            KeyRefusal::HasGroups(groups) if groups.is_empty() => (
                "groups",
                format!("{name} is in no group. Leave this empty, or change that under People first."),
            ),
            KeyRefusal::HasGroups(groups) => {
                let groups = groups.join(", ");
                ("groups", format!("{name} is already in {groups}. Enter exactly that, or use another name."))
            }
            KeyRefusal::Root => ("name", "This name belongs to the root key. Use another.".to_owned()),
            KeyRefusal::Name(NameError::Hidden) => (
                "name",
                "This name has a character that cannot be seen, or two spaces together. Type it again."
                    .to_owned(),
            ),
            other => return Problem::from(other).into(),
        };
        Self::conflict(field, message)
    }
}

impl From<Problem> for FormError {
    /// Rewords an API message that begins with the field's path, to begin with the form's name for the field.
    fn from(Problem { code, detail, pointer, .. }: Problem) -> Self {
        let path = pointer.as_deref().and_then(|pointer| pointer.strip_prefix('/')).unwrap_or_default();
        let found = SUBJECTS.into_iter().find(|(field, _)| path.split('/').next() == Some(*field));
        let message = match found.zip(detail.strip_prefix(&excerpt(path))) {
            _ if code == Code::Unavailable => {
                "The database is unavailable. Reload to see whether this was done.".to_owned()
            }
            Some(((field, _), reason)) if path != field => format!("One of these{reason}"),
            Some(((_, subject), reason)) => format!("{subject}{reason}"),
            None => detail,
        };
        Self { status: code.status(), field: found.map(|(field, _)| field), message }
    }
}

impl From<Invalid> for FormError {
    fn from(invalid: Invalid) -> Self {
        Problem::from(invalid).into()
    }
}

/// A field's text without the spaces around it, unless it is blank.
pub(super) fn given<'a>(typed: &'a Params, name: &str) -> Option<&'a str> {
    typed.get(name).map(str::trim).filter(|text| !text.is_empty())
}

/// Reads names with commas or lines between them. A line that is one of `known` stays whole, since a name from a
/// provider can have a comma in it.
pub(super) fn list<'a>(text: &'a str, known: &[String]) -> Json<'a> {
    let names = text.lines().flat_map(|line| {
        let is_known = known.iter().any(|name| name == line.trim());
        line.split(move |c| c == ',' && !is_known)
    });
    Json::Array(names.map(str::trim).filter(|name| !name.is_empty()).map(Json::string).collect())
}

/// Renders a form's fields. After a failed attempt, it holds what was typed and what was wrong with it.
#[derive(Clone, Copy, Default)]
pub(super) struct Fields<'a>(pub(super) Option<(&'a Params, &'a FormError)>);

impl<'a> Fields<'a> {
    pub(super) fn typed(self, name: &str) -> Option<&'a str> {
        self.0?.0.get(name)
    }

    pub(super) fn error(self, field: Option<&str>) -> Option<&'a FormError> {
        self.0.map(|(_, error)| error).filter(|error| error.field == field)
    }

    /// The error about this field or, for `None`, about the whole form.
    pub(super) fn message(self, field: Option<&str>) -> Markup {
        html! {
            @if let Some(error) = self.error(field) { p.notice.bad role="alert" { (present::visible(&error.message)) } }
        }
    }

    fn invalid(self, name: &str) -> Option<&'static str> {
        self.error(Some(name)).map(|_| "true")
    }

    fn field(self, name: &str, label: &str, control: Markup) -> Markup {
        html! { div.field { label.field { span { (label) } (control) } (self.message(Some(name))) } }
    }

    pub(super) fn input(self, name: &str, label: &str, initial: &str, placeholder: &str) -> Markup {
        let control = html! {
            input name=(name) value=(self.typed(name).unwrap_or(initial)) placeholder=(placeholder)
                required[matches!(name, "name" | "workspace")] inputmode=[(name == "email").then_some("email")]
                autocomplete="off" autocapitalize="off" aria-invalid=[self.invalid(name)];
        };
        self.field(name, label, control)
    }

    pub(super) fn lines(self, name: &str, label: &str, initial: &str, hint: &str) -> Markup {
        let control = html! {
            textarea name=(name) rows="1" autocapitalize="off" aria-invalid=[self.invalid(name)] {
                (self.typed(name).unwrap_or(initial))
            }
            small.hint { (hint) }
        };
        self.field(name, label, control)
    }

    /// `options` are each option's value and text.
    pub(super) fn select(self, name: &str, label: &str, initial: &str, options: &[(&str, &str)]) -> Markup {
        let chosen = self.typed(name).unwrap_or(initial);
        let control = html! {
            select name=(name) aria-invalid=[self.invalid(name)] {
                @for (value, text) in options { option value=(value) selected[*value == chosen] { (text) } }
            }
        };
        self.field(name, label, control)
    }

    pub(super) fn role(self, initial: Role, roles: &[Role]) -> Markup {
        let options = Vec::from_iter(roles.iter().map(|role| (role.as_str(), role.as_str())));
        self.select("role", "Role", initial.as_str(), &options)
    }
}
