//! A rule's limit, and what one ask takes from its budget.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::{Json, excerpt};
use crate::model::fields::{Field, Read};
use crate::model::limits::DAY_SECONDS;
use crate::model::time::{parse_seconds, read_duration};
use crate::model::{Amount, Digest};

const MAX_DAYS: u32 = 366;
pub(super) const EXPRESSION_CHARS: usize = 4096;

/// How much an `allow` rule may approve in a rolling window. An ask that would pass it goes to people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Limit {
    /// It can have 15 significant digits, or be any whole number below 2⁶⁴.
    #[schema(value_type = f64, exclusive_minimum = 0)]
    pub max: serde_json::Number,
    /// The window, such as `90s`, `10m`, `24h` or `7d`. It is at most 366 days.
    pub per: String,
    /// A CEL expression for an ask's amount, such as `action.arguments.amount`. Without it, each ask counts as 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(min_length = 1, max_length = 4096)]
    pub sum: Option<String>,
    /// A CEL expression, such as `binding.user`. Each of its values has a budget of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(min_length = 1, max_length = 4096)]
    pub by: Option<String>,
}

impl Limit {
    pub(super) fn read(field: Field<'_>) -> Read<Self> {
        let mut fields = field.object(&["max", "per", "sum", "by"])?;
        let expression = |field: Field<'_>| field.text(1..=EXPRESSION_CHARS);
        Ok(Self {
            max: fields.required("max", |max| {
                let written = max.value.canonical();
                let is_exact = |number: &serde_json::Number| {
                    Json::Number(number.to_string().into()).canonical() == written
                };
                let number = written.parse().ok().filter(|it| is_exact(it) && amount(it) > Amount::ZERO);
                number.ok_or_else(|| {
                    max.invalid("must be a number above 0, with at most 15 significant digits")
                })
            })?,
            per: fields.required("per", |per| read_duration(per, MAX_DAYS))?,
            sum: fields.optional("sum", expression)?,
            by: fields.optional("by", expression)?,
        })
    }

    /// The rule's name and `by` identify a budget, so applying a policy again, or changing its limit, refills nothing.
    pub(super) fn charge(&self, rule: &str, by: Option<String>, amount: Amount) -> Charge {
        let key = [rule].into_iter().chain(by.as_deref());
        let budget = Budget {
            id: Digest::of_list(key.map(str::as_bytes)),
            window_seconds: parse_seconds(&self.per).unwrap_or(MAX_DAYS * DAY_SECONDS),
        };
        Charge {
            budget,
            amount,
            max: self::amount(&self.max),
            per: self.per.clone(),
            rule: rule.to_owned(),
            by,
        }
    }
}

fn amount(number: &serde_json::Number) -> Amount {
    let digits = number.as_u64().map(|whole| whole.to_string()).or(number.as_f64().map(|it| it.to_string()));
    digits.and_then(|digits| Amount::parse(&digits)).unwrap_or_default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Budget {
    pub id: Digest,
    pub window_seconds: u32,
}

/// What approving an ask would take from one budget.
#[derive(Clone, Debug)]
pub struct Charge {
    pub budget: Budget,
    pub amount: Amount,
    pub max: Amount,
    pub per: String,
    pub rule: String,
    pub by: Option<String>,
}

impl Charge {
    /// Says what is left, as in `The rule "refunds" has 20 of 500 per 24h left for "ann"`.
    pub(super) fn describe(&self, left: Amount) -> String {
        let Self { rule, max, per, .. } = self;
        let by = self.by.as_deref().map(|by| format!(" for {}", excerpt(by))).unwrap_or_default();
        format!("The rule {} has {left} of its {max} per {per} left{by}", excerpt(rule))
    }
}
