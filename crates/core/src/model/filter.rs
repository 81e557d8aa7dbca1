//! Selecting asks and grants by agent, action and binding.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::binding::{Binding, USER};
use super::digest::Digest;
use super::request::Request;
use super::string_enum::string_enum;

/// One thing that must be true of an ask or a grant. Lists and streams select by a set of them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    Agent(String),
    Action(String),
    Binding(String, String),
    /// The ask is routed to this end user.
    EndUser(String),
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

    /// Whether the filter is an end user's, who reads less of an ask than others do.
    pub fn has_end_user(&self) -> bool {
        self.terms().any(|term| matches!(term, Term::EndUser(_)))
    }

    /// Whether the filter depends on `binding.user`.
    pub fn has_user(&self) -> bool {
        self.has_end_user() || self.terms().any(|term| matches!(term, Term::Binding(key, _) if key == USER))
    }

    pub fn selects(&self, agent: &str, action: &str, binding: &Binding) -> bool {
        self.terms().all(|term| term.holds(agent, action, binding, None))
    }

    /// `end_user` is the one to whom the request's ask is routed.
    pub fn selects_request(&self, request: &Request, end_user: Option<&str>) -> bool {
        self.terms().all(|term| term.holds(&request.agent, &request.action_name, &request.binding, end_user))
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
    fn holds(&self, agent: &str, action: &str, binding: &Binding, end_user: Option<&str>) -> bool {
        match self {
            Self::Agent(name) => name == agent,
            Self::Action(name) => name == action,
            Self::Binding(key, value) => binding.get(key) == Some(value),
            Self::EndUser(id) => end_user == Some(id),
        }
    }

    /// The term's digest. It is stored in the index that lists use, so the way it is computed must never change.
    pub fn digest(&self) -> Digest {
        match self {
            Self::Agent(name) => digest(&["agent", name]),
            Self::Action(name) => digest(&["action", name]),
            Self::Binding(key, value) => digest(&["binding", key, value]),
            Self::EndUser(id) => digest(&["end_user", id]),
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
