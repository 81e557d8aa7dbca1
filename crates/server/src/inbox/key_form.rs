//! The form that creates a key.

use askd_core::api::{NewKey, RequestBody as _};
use askd_core::json::{self, Json};
use askd_core::model::fields::{Field, Invalid, Read};
use askd_core::model::{Key, Role, Secret, StringEnum as _};
use askd_core::present;
use askd_core::rules::access::KeyRefusal;
use axum::http::StatusCode;
use maud::{Markup, html};

use super::form::{self, Fields, FormError, GROUPS_HINT, given};
use super::listing;
use crate::service::access::Admin;
use crate::service::{PrincipalQuery, Service, Session};
use crate::web::Params;

/// Each lifetime in seconds, and its label.
const LIFETIMES: [(&str, &str); 5] = [
    ("", "never"),
    ("86400", "in a day"),
    ("2592000", "in 30 days"),
    ("7776000", "in 90 days"),
    ("31536000", "in a year"),
];
const ONLY_HINT: &str =
    "One key=value a line, such as user=u-7. It reaches only asks that have them all. Not for an admin.";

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
        return Err(FormError::conflict("workspace", message));
    }
    let made = service.create_key(session, body).await?;
    let made = made.and_then(|(key, secret)| Ok((key, secret.ok_or(KeyRefusal::IdConflict)?)));
    made.map_err(|refusal| FormError::of_key(refusal, given(typed, "name").unwrap_or_default()))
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
    let body = Json::object([
        ("name", Json::string_or_null(given("name"))),
        ("role", Json::string_or_null(given("role"))),
        ("groups", given("groups").map_or(Json::Null, |groups| form::list(groups, &[]))),
        ("label", Json::string_or_null(given("label"))),
        ("workspace", Json::string_or_null(given("workspace"))),
        ("only", if only.is_empty() { Json::Null } else { Json::Object(only) }),
        ("ttl_seconds", given("ttl_seconds").map_or(Json::Null, seconds)),
    ]);
    Ok(Field::new(body, ""))
}

pub(super) fn form(session: &Session, workspace: &str, fields: Fields<'_>) -> Markup {
    let confirmed = fields.typed("new_workspace");
    let is_unknown =
        fields.error(Some("workspace")).is_some_and(|error| error.status == StatusCode::CONFLICT);
    html! {
        section.card {
            h2 { "New key" }
            (fields.message(None))
            form.form-fields method="post" action="/keys" {
                (fields.input("name", "Name", "", "builder"))
                (fields.role(Role::Agent, Role::ALL))
                (fields.input("label", "Label (optional)", "", "laptop"))
                (fields.select("ttl_seconds", "Expires", "", &LIFETIMES))
                @if session.caller.is_root {
                    div.field {
                        (fields.input("workspace", "Workspace", workspace, ""))
                        @if let Some(name) = is_unknown.then_some(workspace.trim()).or(confirmed) {
                            label.who {
                                input type="checkbox" name="new_workspace" value=(name) checked[confirmed == Some(name)];
                                "Make the workspace " (present::visible(name))
                            }
                        }
                    }
                }
                (fields.lines("groups", "Groups (optional)", "", GROUPS_HINT))
                (fields.lines("only", "Only for these bindings (optional)", "", ONLY_HINT))
                div.buttons { button.button.primary { "Make key" } }
            }
        }
    }
}
