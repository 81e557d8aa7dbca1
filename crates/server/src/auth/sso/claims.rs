//! What the provider says of a person, in the ID token or else at its userinfo endpoint.

use askd_core::json::Json;
use askd_core::model::fields::Field;
use askd_core::model::key::read_email;
use serde_json::Value;

use super::fetch::Object;

const EMAIL: &str = "email";
const VERIFIED: &str = "email_verified";

/// The sets of claims about one person. Those of the ID token come first.
pub(super) struct Claims(Vec<Object>);

/// Finds a claim. A name with dots means the claim of exactly that name if there is one, and otherwise a path into
/// nested objects.
fn look_up<'a>(source: &'a Object, claim: &str) -> Option<&'a Value> {
    let nested = || {
        let mut steps = claim.split('.');
        let first = source.get(steps.next()?)?;
        steps.try_fold(first, |value, step| value.get(step))
    };
    source.get(claim).or_else(nested).filter(|value| !value.is_null())
}

/// Reads `email_verified`, which some providers send as a string.
fn is_verified(source: &Object) -> Option<bool> {
    look_up(source, VERIFIED).map(|verified| *verified == true || *verified == "true")
}

impl Claims {
    pub(super) fn new(in_token: Object) -> Self {
        Self(vec![in_token])
    }

    pub(super) fn add(&mut self, more: Object) {
        self.0.push(more);
    }

    /// Returns a claim's value. An `email` counts only if the source that has it also says that it is verified.
    pub(super) fn get(&self, claim: &str) -> Option<&Value> {
        let mut trusted = self.0.iter().filter(|source| claim != EMAIL || is_verified(source) == Some(true));
        trusted.find_map(|source| look_up(source, claim))
    }

    /// The person's address, if it is verified and askd can send to it.
    pub(super) fn email(&self) -> Option<String> {
        read_email(Field::new(Json::string(self.get(EMAIL)?.as_str()?), "")).ok()
    }

    /// Whether [`Self::get`] leaves this claim out because it is not verified.
    pub(super) fn is_unverified(&self, claim: &str) -> bool {
        self.get(claim).is_none() && self.0.iter().any(|source| look_up(source, claim).is_some())
    }

    /// Whether the provider points elsewhere for this claim, as Entra ID does for someone in over 200 groups.
    pub(super) fn is_distributed(&self, claim: &str) -> bool {
        self.0.iter().any(|source| source.get("_claim_names").is_some_and(|names| names.get(claim).is_some()))
    }

    /// Whether the provider says that this is an address which it has not verified.
    pub(super) fn is_unverified_email(&self, name: &str) -> bool {
        self.0.iter().any(|source| {
            let email = look_up(source, EMAIL).and_then(Value::as_str);
            is_verified(source) == Some(false) && email.is_some_and(|email| email.eq_ignore_ascii_case(name))
        })
    }

    /// Returns a claim's strings, whether it is a list or a single string.
    pub(super) fn values(&self, claim: &str) -> Vec<&str> {
        match self.get(claim) {
            Some(Value::Array(values)) => values.iter().filter_map(Value::as_str).collect(),
            other => other.and_then(Value::as_str).into_iter().collect(),
        }
    }
}
