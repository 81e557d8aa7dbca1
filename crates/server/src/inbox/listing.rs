//! The filters that the history and the grants share.

use askd_core::json::Json;
use askd_core::model::fields::{Field, Invalid, Read};
use askd_core::model::{Filter, StringEnum, Term};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::paging::Paging;
use crate::web::Query;

pub(super) const PARAMS: [&str; 5] = ["state", "agent", "action", "binding", "cursor"];

/// The values of the filter form. A field that was left empty selects everything.
pub(super) struct Listing<S> {
    path: &'static str,
    pub(super) state: Option<S>,
    agent: Option<String>,
    action: Option<String>,
    /// A binding entry, written as `key=value`.
    binding: Option<String>,
    has_others: bool,
    pub(super) paging: Paging,
}

impl<S: StringEnum + PartialEq> Listing<S> {
    /// Reads the filters from the query. `default` is the state to show until the form has been sent. `others` are
    /// the form's other fields that are filled in, which the links to other pages keep.
    pub(super) fn read(
        path: &'static str,
        query: &mut Query,
        default: Option<S>,
        others: &[(&str, String)],
    ) -> Read<Self> {
        let state = query.fields.optional("state", |state| match state.as_str()?.trim() {
            "" => Ok(None),
            word => Field::new(Json::string(word.to_lowercase()), "/state").variant().map(Some),
        })?;
        let state: Option<S> = state.unwrap_or(default);
        let mut first = format!("{path}?state={}", state.map_or("", StringEnum::as_str));
        let mut keep = |name: &str, text: &str| {
            first += &format!("&{name}={}", utf8_percent_encode(text, NON_ALPHANUMERIC))
        };
        others.iter().for_each(|(name, text)| keep(name, text));
        let mut typed = |name| -> Read<_> {
            let text = query.fields.note(name, usize::MAX)?.map(|text| text.trim().to_owned());
            let text = text.filter(|text| !text.is_empty());
            text.iter().for_each(|text| keep(name, text));
            Ok(text)
        };
        let (agent, action, binding) = (typed("agent")?, typed("action")?, typed("binding")?);
        Ok(Self {
            path,
            state,
            agent,
            action,
            binding,
            has_others: !others.is_empty(),
            paging: Paging::read(first, query)?,
        })
    }

    pub(super) fn filter(&self) -> Read<Filter> {
        let entry = self.binding.as_deref().map(|text| entry(text, "/binding")).transpose()?;
        let terms = [
            self.agent.clone().map(Term::Agent),
            self.action.clone().map(Term::Action),
            entry.map(|(key, value)| Term::Binding(key.to_owned(), value.to_owned())),
        ];
        Ok(Filter::default().and(terms.into_iter().flatten()))
    }

    pub(super) fn has_terms(&self) -> bool {
        self.agent.is_some() || self.action.is_some() || self.binding.is_some() || self.has_others
    }

    /// Renders the form, with the fields `others` before the shared ones.
    pub(super) fn form(&self, others: Markup) -> Markup {
        html! {
            form.filters method="get" action=(self.path) role="search" {
                (others)
                label.field {
                    span { "State" }
                    select name="state" {
                        option value="" { "Any" }
                        @for state in S::ALL {
                            option value=(state.as_str()) selected[self.state == Some(*state)] { (label(*state)) }
                        }
                    }
                }
                label.field { span { "Agent" } input name="agent" value=[&self.agent] autocapitalize="off"; }
                label.field { span { "Action" } input name="action" value=[&self.action] autocapitalize="off"; }
                label.field {
                    span { "Binding" }
                    input name="binding" value=[&self.binding] placeholder="user=u-7" pattern=".*=.*"
                        title="key=value" autocapitalize="off";
                }
                button.button { "Filter" }
                @if self.has_terms() { a.button.quiet href=(self.path) { "Clear" } }
            }
        }
    }
}

/// A state as its badge spells it.
pub(super) fn label(state: impl StringEnum) -> String {
    let (initial, rest) = state.as_str().split_at(1);
    initial.to_uppercase() + rest
}

/// Parses a binding entry as a person types it, ignoring spaces around the `=`.
pub(super) fn entry<'a>(text: &'a str, pointer: &str) -> Read<(&'a str, &'a str)> {
    let parts = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
    parts.ok_or_else(|| Invalid::at(pointer, "must be written as key=value, such as user=u-7"))
}
