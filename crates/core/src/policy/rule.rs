//! Rules as people write them, in a request's body or a file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::limit::{EXPRESSION_CHARS, Limit};
use crate::call::Program;
use crate::json::{Json, JsonText, excerpt};
use crate::model::fields::{Field, Invalid, Read};
use crate::model::route::MAX_APPROVALS;
use crate::model::string_enum::string_enum;
use crate::model::time::{parse_seconds, read_duration};
use crate::model::{Digest, Escalation, Needs, StringEnum as _, key};

const MAX_RULES: usize = 500;
const MAX_PROGRAMS: usize = 200;
const MAX_WAIT_DAYS: u32 = 366;

string_enum! {
    /// What a rule does with an ask that it matches.
    RuleAction { Allow = "allow", Deny = "deny", Ask = "ask" }
}

// A stored rule may have fields from a newer askd. Dropping them changes the policy's digest, so the writer refuses
// every route that this replica makes from it, and nothing is approved under a rule that was only partly understood.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    /// The rule's name, which asks and events record. It must be unique, with no control or invisible characters and no
    /// space at either end.
    #[schema(min_length = 1, max_length = 200, example = "reads")]
    pub name: String,
    /// The rule's condition, as a CEL expression over `action`, `binding`, `kind`, `agent`, `part`, `project` and
    /// `now`.
    #[schema(min_length = 1, max_length = 4096, example = "action.effect == 'read'")]
    pub when: String,
    #[schema(inline)]
    pub then: RuleAction,
    /// For `ask`: the end user named by `binding.user` must approve, and an ask without one is denied. Staff must
    /// approve too only if `approvals` or `groups` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<bool>,
    /// For `ask`: how many principals must approve. 1 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 16)]
    pub approvals: Option<u8>,
    /// For `ask`: each approver must be in one of these. Any operator by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(max_items = 32)]
    pub groups: Option<Vec<String>>,
    /// For `ask`: bars the principal named by `binding.user`, and denies an ask without one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclude_requester: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// For `ask`: the id of the Slack channel to post in, in place of the default one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(pattern = "^[CG][A-Z0-9]{1,63}$")]
    pub slack_channel: Option<String>,
    /// For `ask`: how long after the request people are notified once more, such as `10m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remind_after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escalate: Option<Escalate>,
}

/// For `ask`: lets more groups answer an ask that is still pending.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Escalate {
    /// How long after the request, such as `15m`.
    pub after: String,
    #[schema(min_items = 1, max_items = 32)]
    pub groups: Vec<String>,
}

impl Escalate {
    fn read(field: Field<'_>) -> Read<Self> {
        let mut fields = field.object(&["after", "groups"])?;
        let after = fields.required("after", |after| read_duration(after, MAX_WAIT_DAYS))?;
        match fields.required("groups", key::read_groups)? {
            groups if groups.is_empty() => Err(fields.invalid("groups", "must name at least one group")),
            groups => Ok(Self { after, groups }),
        }
    }
}

fn read_slack_channel(field: Field<'_>) -> Read<String> {
    let id = field.as_str()?.trim();
    let is_id = (2..=64).contains(&id.len())
        && id.starts_with(['C', 'G'])
        && id.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    if is_id {
        Ok(id.to_owned())
    } else {
        Err(field.invalid("must be a channel's id, such as C0123456789, not its name"))
    }
}

impl Rule {
    fn read(field: Field<'_>) -> Read<Self> {
        let mut fields = field.object(&[
            "name",
            "when",
            "then",
            "user",
            "approvals",
            "groups",
            "exclude_requester",
            "limit",
            "slack_channel",
            "remind_after",
            "escalate",
        ])?;
        let rule = Self {
            name: fields.required("name", key::read_name)?,
            when: fields.required("when", |when| when.text(1..=EXPRESSION_CHARS))?,
            then: fields.required("then", Field::variant)?,
            user: fields.optional("user", Field::boolean)?,
            approvals: fields
                .optional("approvals", |count| Ok(count.integer(1..=MAX_APPROVALS.into())? as u8))?,
            groups: fields.optional("groups", key::read_groups)?,
            exclude_requester: fields.optional("exclude_requester", Field::boolean)?,
            limit: fields.optional("limit", Limit::read)?,
            slack_channel: fields.optional("slack_channel", read_slack_channel)?,
            remind_after: fields.optional("remind_after", |after| read_duration(after, MAX_WAIT_DAYS))?,
            escalate: fields.optional("escalate", Escalate::read)?,
        };
        if rule.needs().approvals == 0 && (rule.escalate.is_some() || rule.slack_channel.is_some()) {
            let name = if rule.escalate.is_some() { "escalate" } else { "slack_channel" };
            return Err(fields.invalid(name, "is for staff, so with `user` it needs `approvals` or `groups`"));
        }
        let options = [
            ("user", rule.user.is_some(), RuleAction::Ask),
            ("approvals", rule.approvals.is_some(), RuleAction::Ask),
            ("groups", rule.groups.is_some(), RuleAction::Ask),
            ("exclude_requester", rule.exclude_requester.is_some(), RuleAction::Ask),
            ("limit", rule.limit.is_some(), RuleAction::Allow),
            ("slack_channel", rule.slack_channel.is_some(), RuleAction::Ask),
            ("remind_after", rule.remind_after.is_some(), RuleAction::Ask),
            ("escalate", rule.escalate.is_some(), RuleAction::Ask),
        ];
        match options.into_iter().find(|(_, is_given, then)| *is_given && *then != rule.then) {
            Some((name, _, then)) => {
                Err(fields.invalid(name, format!("can only be given where `then` is \"{}\"", then.as_str())))
            }
            None => Ok(rule),
        }
    }

    pub(super) fn needs(&self) -> Needs {
        let user = self.user.unwrap_or(false);
        Needs {
            approvals: self.approvals.unwrap_or(u8::from(!user || self.groups.is_some())),
            user,
            groups: self.groups.clone().unwrap_or_default(),
            exclude_requester: self.exclude_requester.unwrap_or(false),
            slack_channel: self.slack_channel.clone(),
            remind_after_seconds: self.remind_after.as_deref().and_then(|after| parse_seconds(after).ok()),
            escalation: self.escalate.as_ref().and_then(|it| {
                Some(Escalation { after_seconds: parse_seconds(&it.after).ok()?, groups: it.groups.clone() })
            }),
        }
    }
}

/// A policy as it is written. Its expressions and its programs are checked by [`super::Policy::compile`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = NewPolicy)]
pub struct Definition {
    /// The first that matches decides. If none does, one operator decides.
    #[schema(max_items = 500)]
    pub rules: Vec<Rule>,
    /// Additions to askd's table of programs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(nullable, max_items = 200)]
    pub programs: Vec<Program>,
}

impl Definition {
    pub fn read(body: Field<'_>) -> Result<Self, PolicyError> {
        let mut fields = body.object(&["rules", "programs"])?;
        let items = fields.required("rules", |rules| rules.items(0..=MAX_RULES))?;
        let mut rules: Vec<Rule> = Vec::with_capacity(items.len());
        for item in items {
            let name = item.value.get("name").and_then(Json::as_str).map(str::to_owned);
            let repeated =
                Invalid::at(&format!("{}/name", item.pointer), "is the name of an earlier rule too");
            let rule = Rule::read(item).and_then(|rule| match rules.iter().any(|it| it.name == rule.name) {
                true => Err(repeated),
                false => Ok(rule),
            });
            rules.push(rule.map_err(|invalid| PolicyError { rule: name, ..invalid.into() })?);
        }
        let programs = fields.optional("programs", |all| all.list(0..=MAX_PROGRAMS, Program::read))?;
        Ok(Self { rules, programs: programs.unwrap_or_default() })
    }

    /// Every group that a rule names, once each.
    pub fn groups(&self) -> Vec<String> {
        let lists = self
            .rules
            .iter()
            .flat_map(|rule| rule.groups.iter().chain(rule.escalate.iter().map(|it| &it.groups)));
        Vec::from_iter(lists.flatten().cloned().collect::<BTreeSet<_>>())
    }

    /// Returns the policy in the form that [`Self::read`] takes.
    pub(super) fn to_text(&self) -> JsonText {
        JsonText::of(self).expect("a policy is plain JSON")
    }

    /// The digest of the policy's canonical JSON.
    pub fn digest(&self) -> Digest {
        Digest::of(&[self.to_text().to_json().canonical().as_bytes()])
    }
}

/// Why a policy is refused.
#[derive(Debug)]
pub struct PolicyError {
    pub(super) invalid: Box<Invalid>,
    /// The name of the rule at fault, if it has one.
    pub(super) rule: Option<String>,
    /// For an error in an expression, its text before the error.
    pub(super) before: Option<String>,
}

impl PolicyError {
    /// An error at `offset` in the expression `source`, which is the rule's `field`.
    pub(super) fn in_expression(
        index: usize,
        rule: &Rule,
        (field, source): (&str, &str),
        offset: usize,
        message: &str,
    ) -> Self {
        let invalid = Invalid {
            pointer: format!("/rules/{index}/{field}"),
            detail: format!("{message}."),
            unknown: false,
        };
        let before = source.get(..offset).unwrap_or_default().to_owned();
        Self { invalid: Box::new(invalid), rule: Some(rule.name.clone()), before: Some(before) }
    }

    pub(super) fn uncompiled() -> Self {
        Invalid::at("/rules", "could not be compiled; try again").into()
    }
}

impl From<Invalid> for PolicyError {
    fn from(invalid: Invalid) -> Self {
        Self { invalid: Box::new(invalid), rule: None, before: None }
    }
}

impl From<PolicyError> for Invalid {
    fn from(PolicyError { invalid, rule, before }: PolicyError) -> Self {
        let Some(rule) = rule else { return *invalid };
        let place = before.map(|before| {
            let (line, column) = line_and_column(&before);
            format!(
                ", at line {line}, column {column} of `{}`",
                invalid.pointer.rsplit('/').next().unwrap_or_default()
            )
        });
        let detail = format!("In rule {}{}: {}", excerpt(&rule), place.unwrap_or_default(), invalid.detail);
        Self { detail, ..*invalid }
    }
}

/// Returns the line and column of the character after this text, counted from 1.
pub(super) fn line_and_column(before: &str) -> (usize, usize) {
    (before.split('\n').count(), before.chars().rev().take_while(|it| *it != '\n').count() + 1)
}
