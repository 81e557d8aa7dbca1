//! The error code and the message of each refusal.

use super::problem::{Code, Problem};
use crate::model::fields::Invalid;
use crate::model::limits::MAX_GRANTED;
use crate::model::webhook::{MAX_OLD_SECRETS, MAX_PER_WORKSPACE};
use crate::model::{NameError, Refusal, StringEnum as _, WebhookRefusal};
use crate::rules::access::{ChangeRefusal, KeyRefusal};

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (code, detail) = match refusal {
            Refusal::Forbidden(right) => {
                let roles = Vec::from_iter(right.roles().iter().map(|role| role.as_str())).join(", ");
                let detail = format!("This key's role may not do that. Use a key of: {roles}.");
                return Self::new(Code::Forbidden, detail);
            }
            Refusal::OtherWorkspace => {
                return Self::new(Code::Forbidden, "Only the root key may name another workspace.")
                    .at("/workspace");
            }
            Refusal::Invalid(invalid) => return invalid.into(),
            Refusal::TooManyPending(limit) => {
                let detail = format!(
                    "This agent has reached the limit of {limit} pending asks (ASKD_MAX_PENDING). Cancel some, or wait \
                     for answers."
                );
                return Self::new(Code::TooMany, detail);
            }
            Refusal::TooManyGranted => {
                let detail = format!(
                    "This agent has reached the limit of {MAX_GRANTED} unconsumed approvals from grants. Consume or \
                     cancel some."
                );
                return Self::new(Code::TooMany, detail);
            }
            Refusal::NotInGroup(groups) => {
                let detail = format!("This ask is for members of these groups: {}.", groups.join(", "));
                return Self::new(Code::Forbidden, detail);
            }
            Refusal::DeniedByPolicy(reason) => {
                let detail = format!("The edit was not accepted, and the ask is as it was. {reason}");
                return Self::new(Code::DeniedByPolicy, detail);
            }
            Refusal::Suspended => {
                (Code::Suspended, "This principal has been suspended. Do not try again until it is resumed.")
            }
            Refusal::NoAccess => (
                Code::Unauthenticated,
                "This key is unknown, expired or revoked. Ask an admin for a new one.",
            ),
            Refusal::IsRoot => {
                (Code::Conflict, "The root key cannot be suspended. Use `askd root-key reset`.")
            }
            Refusal::TooManyBulk => (
                Code::TooMany,
                "Too many revokes by filter are under way. Nothing was done; try again shortly.",
            ),
            Refusal::IsRequester => (
                Code::Forbidden,
                "This ask was made for you (`binding.user`), so someone else must answer it.",
            ),
            Refusal::NeedsEndUser => (
                Code::Forbidden,
                "This ask is for its end user (`binding.user`) to answer. Staff can only revoke it.",
            ),
            Refusal::NotForEndUsers(field) => {
                let detail = format!("An end user's token cannot send `{field}`. Leave it out.");
                return Self::new(Code::Forbidden, detail).at(format!("/{field}"));
            }
            Refusal::StalePolicy => {
                (Code::Unavailable, "The policy changed meanwhile. Nothing was done; try again.")
            }
            Refusal::NotFound => {
                (Code::NotFound, "Nothing with this id is visible to this key. Check the id and the key.")
            }
            Refusal::OutsideFilter => (
                Code::Forbidden,
                "That reaches beyond this key's `only` filter. Keep each of its entries in the binding.",
            ),
            Refusal::IdConflict => {
                (Code::IdConflict, "This id belongs to a different request. Use a new id.")
            }
            Refusal::AlreadyDecided => {
                (Code::AlreadyDecided, "This ask already has another answer. See `ask.answer`.")
            }
            Refusal::StillPending => {
                (Code::StillPending, "Nobody has answered yet. Do not run the action; wait for an answer.")
            }
            Refusal::Denied => {
                (Code::Denied, "This ask was denied. Do not run the action; `ask.answer` says why.")
            }
            Refusal::Expired => {
                (Code::Expired, "This ask has expired, for the reason in `ask.cause`. Ask again if need be.")
            }
            Refusal::AlreadyConsumed => (
                Code::AlreadyConsumed,
                "This approval has been used. Do not run the action again; make a new ask.",
            ),
            Refusal::DigestMismatch => (
                Code::DigestMismatch,
                "That is not the action and binding of this ask. Compare it with `ask`. After an edit, an approval \
                 must carry the digest in `ask.proposed`.",
            ),
            Refusal::ActionEdited => (
                Code::ActionEdited,
                "The approval is for edited arguments. Consume and run `ask.answer.arguments`.",
            ),
            Refusal::NotConsumed => {
                (Code::Conflict, "This ask has not been consumed. Consume it before running it.")
            }
            Refusal::AlreadyReported => {
                (Code::Conflict, "This ask already has another outcome. See `ask.outcome`.")
            }
            Refusal::Erased => (Code::Conflict, "This ask's text has been erased, so it takes no outcome."),
        };
        Self::new(code, detail)
    }
}

impl From<KeyRefusal> for Problem {
    fn from(refusal: KeyRefusal) -> Self {
        match refusal {
            KeyRefusal::HasRole(role) => {
                let detail = format!(
                    "This name has the role {}. Send that role, change the principal first, or use another name.",
                    role.as_str()
                );
                Self::new(Code::Conflict, detail).at("/role")
            }
            KeyRefusal::HasGroups(groups) => {
                let detail = format!(
                    "This name has the groups {groups:?}. Send those, change the principal first, or use another name."
                );
                Self::new(Code::Conflict, detail).at("/groups")
            }
            KeyRefusal::Name(NameError::Hidden) => {
                Invalid::at("/name", "must have no invisible characters, and no two spaces together").into()
            }
            KeyRefusal::Name(NameError::LooksLike(other)) => {
                let detail =
                    format!("This name looks the same as {other:?}, which is in use. Use that, or another.");
                Self::new(Code::Conflict, detail).at("/name")
            }
            KeyRefusal::IdConflict => Self::from(Refusal::IdConflict).at("/id"),
            KeyRefusal::Root => Self::new(
                Code::Conflict,
                "The root key and its name are not managed here. Use `askd root-key reset`.",
            ),
        }
    }
}

impl From<ChangeRefusal> for Problem {
    fn from(refusal: ChangeRefusal) -> Self {
        let (pointer, detail) = match refusal {
            ChangeRefusal::NotFound => {
                return Self::new(Code::NotFound, "No principal in this workspace has that name.");
            }
            ChangeRefusal::OtherKind => (
                "role",
                "Only a person's role can change, and only to another person's role. Use another name."
                    .to_owned(),
            ),
            ChangeRefusal::OnlyForPeople(field) => {
                (field, format!("This is an agent or a portal, and only a person has {field}."))
            }
            ChangeRefusal::Root => ("role", "The root key's principal is always an admin.".to_owned()),
            ChangeRefusal::AliasTaken(alias, holder) => {
                ("aliases", format!("The alias {alias:?} belongs to {holder:?}. Take it from them first."))
            }
        };
        Self::new(Code::Conflict, detail).at(format!("/{pointer}"))
    }
}

impl From<WebhookRefusal> for Problem {
    fn from(refusal: WebhookRefusal) -> Self {
        match refusal {
            WebhookRefusal::NotFound => Refusal::NotFound.into(),
            WebhookRefusal::IdConflict => Self::from(Refusal::IdConflict).at("/id"),
            WebhookRefusal::TooMany => Self::new(
                Code::Conflict,
                format!(
                    "This workspace has the most webhooks that it may, {MAX_PER_WORKSPACE}. Remove one first."
                ),
            ),
            WebhookRefusal::TooManyOldSecrets => Self::new(
                Code::Conflict,
                format!(
                    "This webhook still signs with {MAX_OLD_SECRETS} old secrets. Wait until they expire, or add a new \
                     webhook."
                ),
            ),
            WebhookRefusal::LogEnds(seq) => Self::new(
                Code::Conflict,
                format!("The log ends at {seq}. Give that `seq` or an earlier one."),
            )
            .at("/after"),
        }
    }
}
