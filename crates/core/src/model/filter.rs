//! Selecting asks and grants by agent, action and binding.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::binding::Binding;
use super::digest::Digest;
use super::string_enum::string_enum;

/// One thing that must be true of an ask or a grant. Lists and streams select by a set of them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    Agent(String),
    Action(String),
    Binding(String, String),
}

/// A filter for a list or a stream. It selects whatever matches all of its terms.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter(BTreeSet<Term>);

impl Filter {
    pub fn and(mut self, terms: impl IntoIterator<Item = Term>) -> Self {
        self.0.extend(terms);
        self
    }

    pub fn and_binding(self, binding: &Binding) -> Self {
        self.and(binding.entries().map(|(key, value)| Term::Binding(key.to_owned(), value.to_owned())))
    }

    /// Returns the terms in a fixed order, however the filter was built.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.0.iter()
    }

    pub fn selects(&self, agent: &str, action: &str, binding: &Binding) -> bool {
        self.terms().all(|term| match term {
            Term::Agent(name) => name == agent,
            Term::Action(name) => name == action,
            Term::Binding(key, value) => binding.get(key) == Some(value),
        })
    }
}

/// The digest of each term that is true of an ask or a grant.
pub fn term_digests<'a>(
    agent: &str,
    action: &str,
    binding: &'a Binding,
) -> impl Iterator<Item = Digest> + use<'a> {
    let own = [digest(&["agent", agent]), digest(&["action", action])];
    own.into_iter().chain(binding.entries().map(|(key, value)| digest(&["binding", key, value])))
}

impl Term {
    /// The term's digest. It is stored in the index that lists use, so the way it is computed must never change.
    pub fn digest(&self) -> Digest {
        match self {
            Self::Agent(name) => digest(&["agent", name]),
            Self::Action(name) => digest(&["action", name]),
            Self::Binding(key, value) => digest(&["binding", key, value]),
        }
    }
}

fn digest(parts: &[&str]) -> Digest {
    Digest::of_list(parts.iter().map(|part| part.as_bytes()))
}

string_enum! {
    /// Which asks come first in a list.
    Order { Oldest = "oldest", Newest = "newest" }
}
