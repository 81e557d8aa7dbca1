//! The form that creates a key. It reads the fields as people type them, and shows each error beside its field.

use askd_core::api::{Code, NewKey, Problem, RequestBody as _};
use askd_core::json::{self, Json, excerpt};
use askd_core::model::fields::{Field, Invalid, Read};
use askd_core::model::limits::DAY_SECONDS;
use askd_core::model::{Key, NameError, Role, Secret, StringEnum as _};
use askd_core::present;
use askd_core::rules::access::KeyRefusal;
use axum::http::StatusCode;
use maud::{Markup, html};

use super::listing;
use crate::service::access::Admin;
use crate::service::{PrincipalQuery, Service, Session};
use crate::web::Params;

const LIFETIMES: [(u32, &str); 4] =
    [(1, "in a day"), (30, "in 30 days"), (90, "in 90 days"), (365, "in a year")];
/// Each field's name, and what an error message calls it.
const SUBJECTS: [(&str, &str); 6] = [
    ("name", "The name"),
    ("role", "The role"),
    ("ttl_seconds", "The lifetime"),
    ("workspace", "A workspace's name"),
    ("groups", "The groups"),
    ("only", "Bindings"),
];

/// Why no key was made.
pub(super) struct FormError {
    pub(super) status: StatusCode,
    /// The field that the error is about, or `None` if it is about the whole form.
    field: Option<&'static str>,
    message: String,
    /// A workspace that does not exist, which the form now offers to create.
    new_workspace: Option<String>,
}

impl FormError {
    fn conflict(field: &'static str, message: String) -> Self {
        Self { status: StatusCode::CONFLICT, field: Some(field), message, new_workspace: None }
    }
}

impl From<Problem> for FormError {
    fn from(problem: Problem) -> Self {
        let message = match problem.code {
            Code::Unavailable => "The database is unavailable. Reload to see whether the key was made.",
            _ => problem.detail.as_str(),
        };
        Self { status: problem.code.status(), field: None, message: message.to_owned(), new_workspace: None }
    }
}

impl From<Invalid> for FormError {
    /// Rewords the API's message, which begins with the field's path, to begin with the form's name for the field.
    fn from(Invalid { pointer, detail, .. }: Invalid) -> Self {
        let path = pointer.strip_prefix('/').unwrap_or_default();
        let found = SUBJECTS.into_iter().find(|(field, _)| path.split('/').next() == Some(*field));
        let message = match found.zip(detail.strip_prefix(&excerpt(path))) {
            Some(((field, _), reason)) if path != field => format!("One of these{reason}"),
            Some(((_, subject), reason)) => format!("{subject}{reason}"),
            None => detail,
        };
        Self {
            status: StatusCode::BAD_REQUEST,
            field: found.map(|(field, _)| field),
            message,
            new_workspace: None,
        }
    }
}

fn explain(refusal: KeyRefusal, name: &str) -> FormError {
    let (field, message) = match refusal {
        KeyRefusal::HasRole(role) => (
            "role",
            format!("{name} already has the role {}. Choose that role, or another name.", role.as_str()),
        ),
        KeyRefusal::HasGroups(groups) if groups.is_empty() => (
            "groups",
            format!("{name} already has a key with no groups. Leave this empty, or use another name."),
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
        other => return FormError { field: Some("name"), ..Problem::from(other).into() },
    };
    FormError::conflict(field, message)
}

fn given<'a>(typed: &'a Params, name: &str) -> Option<&'a str> {
    typed.get(name).map(str::trim).filter(|text| !text.is_empty())
}

pub(super) async fn make(
    service: &Service,
    session: &Admin,
    typed: &Params,
) -> Result<(Key, Secret), FormError> {
    let body = NewKey::read(as_body(typed)?, &service.limits)?;
    if let Some(workspace) = given(typed, "workspace")
        && session.caller.is_root
        && given(typed, "new_workspace") != Some(workspace)
        && service
            .list_principals(session, body.workspace.clone(), &PrincipalQuery::all(1))
            .await?
            .items
            .is_empty()
    {
        let message =
            format!("There is no workspace named {workspace}. Correct the name, or tick the box to make it.");
        return Err(FormError {
            new_workspace: Some(workspace.to_owned()),
            ..FormError::conflict("workspace", message)
        });
    }
    let made = service.create_key(session, body).await?;
    let made = made.and_then(|(key, secret)| Ok((key, secret.ok_or(KeyRefusal::IdConflict)?)));
    made.map_err(|refusal| explain(refusal, given(typed, "name").unwrap_or_default()))
}

/// Parses one line of the bindings. A value may hold a `=` or a separator such as a comma, but one with both is more
/// likely a second entry, and is refused.
fn binding_entry(line: &str) -> Read<(&str, &str)> {
    let (key, value) = listing::entry(line, "/only")?;
    match value.split_once([',', ';', ' ', '\t']) {
        Some((_, rest)) if rest.contains('=') => {
            Err(Invalid::at("/only", "go one to a line. Put each key=value on a line of its own"))
        }
        _ => Ok((key, value)),
    }
}

/// Converts the form to the body of `POST /v1/keys`.
fn as_body(typed: &Params) -> Read<Field<'_>> {
    let given = |name| given(typed, name);
    let lines = given("only").unwrap_or_default().lines().filter(|line| !line.trim().is_empty());
    let entry = |line| binding_entry(line).map(|(key, value)| (key.into(), Json::string(value)));
    let only = lines.map(entry).collect::<Read<Vec<_>>>()?;
    if let Some(key) = json::repeated_key(&only) {
        return Err(Invalid::at("/only", format!("have one value for each key, and {key} is here twice")));
    }
    let seconds = |text| json::parse(text, 0).unwrap_or(Json::string(text));
    let groups = given("groups").unwrap_or_default().split(',').map(str::trim);
    let groups: Vec<_> = groups.filter(|group| !group.is_empty()).map(Json::string).collect();
    let body = Json::object([
        ("name", Json::string_or_null(given("name"))),
        ("role", Json::string_or_null(given("role"))),
        ("groups", if groups.is_empty() { Json::Null } else { Json::Array(groups) }),
        ("workspace", Json::string_or_null(given("workspace"))),
        ("only", if only.is_empty() { Json::Null } else { Json::Object(only) }),
        ("ttl_seconds", given("ttl_seconds").map_or(Json::Null, seconds)),
    ]);
    Ok(Field::new(body, ""))
}

/// Renders the form. After a failed attempt, `refused` holds what was typed and what was wrong with it.
pub(super) fn form(session: &Session, workspace: &str, refused: Option<(&Params, &FormError)>) -> Markup {
    let (typed, error) = refused.unzip();
    let was = |name| typed.and_then(|typed| typed.get(name));
    let error_at = |field| error.filter(|error| error.field == field);
    let invalid = |field| error_at(Some(field)).map(|_| "true");
    let message = |field| {
        html! {
            @if let Some(error) = error_at(field) {
                p.notice.bad role="alert" { (present::visible(&error.message)) }
            }
        }
    };
    html! {
        section.card {
            h2 { "New key" }
            (message(None))
            form.key-form method="post" action="/keys" {
                div.field {
                    label.field {
                        span { "Name" }
                        input name="name" value=[was("name")] placeholder="builder" required autocomplete="off"
                            autocapitalize="off" aria-invalid=[invalid("name")];
                    }
                    (message(Some("name")))
                }
                div.field {
                    label.field {
                        span { "Role" }
                        select name="role" aria-invalid=[invalid("role")] {
                            @for role in Role::ALL.iter().map(|role| role.as_str()) {
                                option selected[was("role") == Some(role)] { (role) }
                            }
                        }
                    }
                    (message(Some("role")))
                }
                div.field {
                    label.field {
                        span { "Expires" }
                        select name="ttl_seconds" aria-invalid=[invalid("ttl_seconds")] {
                            option value="" { "never" }
                            @for (days, label) in LIFETIMES {
                                @let seconds = (days * DAY_SECONDS).to_string();
                                option value=(seconds) selected[was("ttl_seconds") == Some(&seconds)] { (label) }
                            }
                        }
                    }
                    (message(Some("ttl_seconds")))
                }
                @if session.caller.is_root {
                    div.field {
                        label.field {
                            span { "Workspace" }
                            input name="workspace" value=(workspace) required autocapitalize="off"
                                aria-invalid=[invalid("workspace")];
                        }
                        (message(Some("workspace")))
                        @let confirmed = was("new_workspace");
                        @if let Some(name) = error.and_then(|error| error.new_workspace.as_deref()).or(confirmed) {
                            label.who {
                                input type="checkbox" name="new_workspace" value=(name) checked[confirmed == Some(name)];
                                "Make the workspace " (present::visible(name))
                            }
                        }
                    }
                }
                div.field.only {
                    label.field {
                        span { "Groups (optional)" }
                        input name="groups" value=[was("groups")] placeholder="finance, security" autocomplete="off"
                            autocapitalize="off" aria-invalid=[invalid("groups")];
                        small.hint { "With commas between. A policy can send an ask to a group." }
                    }
                    (message(Some("groups")))
                }
                div.field.only {
                    label.field {
                        span { "Only for these bindings (optional)" }
                        textarea name="only" rows="1" placeholder="user=u-7" autocapitalize="off"
                            aria-invalid=[invalid("only")] { (was("only").unwrap_or_default()) }
                        small.hint { "One key=value a line. It reaches only asks that have them all. Not for an admin." }
                    }
                    (message(Some("only")))
                }
                div.buttons { button.button.primary { "Make key" } }
            }
        }
    }
}
