//! Rules as people write them, in a request's body or a file.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::{self, Json, excerpt};
use crate::model::fields::{Field, Invalid, Read};
use crate::model::route::MAX_APPROVALS;
use crate::model::string_enum::string_enum;
use crate::model::{Digest, Needs, StringEnum as _, Then, key};

const MAX_RULES: usize = 500;
const WHEN_CHARS: usize = 4096;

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
    /// The rule's condition, as a CEL expression over `action`, `binding`, `kind` and `agent`.
    #[schema(min_length = 1, max_length = 4096, example = "action.effect == 'read'")]
    pub when: String,
    #[schema(inline)]
    pub then: RuleAction,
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
}

impl Rule {
    fn read(field: Field<'_>) -> Read<Self> {
        let mut fields =
            field.object(&["name", "when", "then", "approvals", "groups", "exclude_requester"])?;
        let rule = Self {
            name: fields.required("name", key::read_name)?,
            when: fields.required("when", |when| when.text(1..=WHEN_CHARS))?,
            then: fields.required("then", Field::variant)?,
            approvals: fields
                .optional("approvals", |count| Ok(count.integer(1..=MAX_APPROVALS.into())? as u8))?,
            groups: fields.optional("groups", key::read_groups)?,
            exclude_requester: fields.optional("exclude_requester", Field::boolean)?,
        };
        let option = rule.options().next().map(|(name, _)| name);
        match option {
            Some(name) if rule.then != RuleAction::Ask => {
                Err(fields.invalid(name, "can only be given where `then` is \"ask\""))
            }
            _ => Ok(rule),
        }
    }

    /// The optional fields that are given.
    fn options(&self) -> impl Iterator<Item = (&'static str, Json<'_>)> {
        let groups = self.groups.as_deref().map(Json::strings);
        let options = [
            ("approvals", self.approvals.map(Json::integer)),
            ("groups", groups),
            ("exclude_requester", self.exclude_requester.map(Json::Bool)),
        ];
        options.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (&str, Json<'_>)> {
        let required = [("name", self.name.as_str()), ("when", &self.when), ("then", self.then.as_str())];
        let options = self.options().map(|(name, value)| (name as &str, value));
        required.into_iter().map(|(name, text)| (name, Json::string(text))).chain(options)
    }

    pub(super) fn needs(&self) -> Needs {
        Needs {
            approvals: self.approvals.unwrap_or(1),
            groups: self.groups.clone().unwrap_or_default(),
            exclude_requester: self.exclude_requester.unwrap_or(false),
        }
    }

    pub(super) fn then(&self) -> Then {
        match self.then {
            RuleAction::Allow => Then::Allow,
            RuleAction::Deny => Then::Deny,
            RuleAction::Ask => Then::Ask(self.needs()),
        }
    }
}

/// A policy's rules, in order. Their conditions are checked by [`super::Policy::compile`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules(pub Vec<Rule>);

impl Rules {
    /// Reads `{"rules": […]}`.
    pub fn read(body: Field<'_>) -> Result<Self, PolicyError> {
        let items = body.object(&["rules"])?.required("rules", |rules| rules.items(0..=MAX_RULES))?;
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
        Ok(Self(rules))
    }

    /// Returns the rules in the form that [`Self::read`] takes.
    pub fn to_json(&self) -> Json<'_> {
        Json::object([(
            "rules",
            Json::Array(self.0.iter().map(|rule| Json::object(rule.fields())).collect()),
        )])
    }

    /// The digest of the canonical JSON of `{"rules": […]}`.
    pub fn digest(&self) -> Digest {
        Digest::of(&[self.to_json().canonical().as_bytes()])
    }

    pub fn to_text(&self) -> String {
        json::to_string(self)
    }
}

/// Why a policy is refused.
#[derive(Debug)]
pub struct PolicyError {
    pub(super) invalid: Box<Invalid>,
    /// The name of the rule at fault, if it has one.
    pub(super) rule: Option<String>,
    /// For an error in a condition, the condition's text before the error.
    pub(super) before: Option<String>,
}

impl PolicyError {
    pub(super) fn in_condition(index: usize, rule: &Rule, offset: usize, message: String) -> Self {
        let invalid = Invalid {
            pointer: format!("/rules/{index}/when"),
            detail: format!("{message}."),
            unknown: false,
        };
        let before = rule.when.get(..offset).unwrap_or_default().to_owned();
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
            format!(", at line {line}, column {column} of `when`")
        });
        let detail = format!("In rule {}{}: {}", excerpt(&rule), place.unwrap_or_default(), invalid.detail);
        Self { detail, ..*invalid }
    }
}

/// Returns the line and column of the character after this text, counted from 1.
pub(super) fn line_and_column(before: &str) -> (usize, usize) {
    (before.split('\n').count(), before.chars().rev().take_while(|it| *it != '\n').count() + 1)
}
