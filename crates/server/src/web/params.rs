//! Extractors for query strings and path ids. A query refuses unknown parameters, as a body does, because a misspelt
//! filter must not select everything.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::time::Duration;

use askd_core::json::{self, Json, Members, pointer_to};
use askd_core::model::fields::{Field, Fields, Invalid, Read};
use askd_core::model::key::read_workspace_name;
use askd_core::model::limits::{ACTION_NAME_CHARS, NAME_CHARS};
use askd_core::model::time::parse_instant;
use askd_core::model::{Filter, Limits, Search, Term};
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use percent_encoding::percent_decode_str;
use uuid::Uuid;

use super::{ErrorReply, Reply};

const BINDING_PREFIX: &str = "binding.";
/// Stands for all the `binding.` parameters in a list of known ones.
pub(crate) const BINDING: &str = "binding.KEY";
/// The parameters that [`Query::search`] reads.
pub(crate) const SEARCH: [&str; 6] = ["q", "answered_by", "decision", "since", "until", "mine"];
const SEARCH_CHARS: usize = 500;
const PAGE_LIMIT: u32 = 1_000;
const DEFAULT_PAGE: u32 = 100;

/// A query string's parameters, decoded.
pub(crate) struct Params(Members<'static>);

impl Params {
    pub(crate) fn parse(query: &str) -> Read<Self> {
        let decode = |text: &str, name: &str| match percent_decode_str(&text.replace('+', " ")).decode_utf8()
        {
            Ok(decoded) => Ok(decoded.into_owned()),
            Err(_) => Err(Invalid::at(&pointer_to("", name), "must be UTF-8, percent-encoded")),
        };
        let mut members = Members::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let name = decode(name, name)?;
            let value = Json::string(decode(value, &name)?);
            members.push((name.into(), value));
        }
        match json::repeated_key(&members) {
            Some(name) => Err(Invalid::at(&pointer_to("", name), "is given twice; give it once")),
            None => Ok(Self(members)),
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|member| match member {
            (key, Json::String(value)) if key == name => Some(value.as_ref()),
            _ => None,
        })
    }

    /// Does the same as [`Self::only`], but drops unknown parameters. The inbox's pages use it, because mail and chat
    /// programs add parameters to a link, and a page shows which filters it used.
    pub(crate) fn ignoring_others(mut self, known: &[&str]) -> Read<Query> {
        self.0.retain(|(name, _)| {
            known.contains(&if name.starts_with(BINDING_PREFIX) { BINDING } else { name.as_ref() })
        });
        self.only(known)
    }

    pub(crate) fn only(self, known: &[&str]) -> Read<Query> {
        let takes_binding = known.contains(&BINDING);
        let (binding, rest) =
            self.0.into_iter().partition(|(name, _)| takes_binding && name.starts_with(BINDING_PREFIX));
        Ok(Query { fields: Field::new(Json::Object(rest), "").object(known)?, binding })
    }
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = ErrorReply;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        Ok(Self::parse(parts.uri.query().unwrap_or_default())?)
    }
}

/// An extractor that refuses every query parameter.
pub(crate) struct NoParams;

impl<S: Sync> FromRequestParts<S> for NoParams {
    type Rejection = ErrorReply;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        Params::from_request_parts(parts, state).await?.only(&[])?;
        Ok(Self)
    }
}

/// Query parameters that have been checked against those that the route knows.
pub(crate) struct Query {
    pub(crate) fields: Fields<'static>,
    binding: Members<'static>,
}

impl Query {
    /// Reads a filter from `agent`, `action` and `binding.*`.
    pub(crate) fn filter(&mut self, limits: &Limits) -> Read<Filter> {
        if self.binding.len() > limits.binding_entries {
            let reason =
                format!("has {} entries, over the limit of {}", self.binding.len(), limits.binding_entries);
            return Err(Invalid::at("/binding", reason));
        }
        let entry = |(name, value): (Cow<'_, str>, Json<'_>)| {
            let value = Field::new(value, "").as_str()?.to_owned();
            Ok(Term::Binding(name[BINDING_PREFIX.len()..].to_owned(), value))
        };
        Ok(Filter::default()
            .and(self.binding.drain(..).map(entry).collect::<Read<Vec<_>>>()?)
            .and(self.fields.optional("agent", |agent| agent.text(1..=NAME_CHARS))?.map(Term::Agent))
            .and(
                self.fields
                    .optional("action", |action| action.text(1..=ACTION_NAME_CHARS))?
                    .map(Term::Action),
            ))
    }

    /// Reads the parameters in [`SEARCH`]. One that is blank is left out, as a form sends it.
    pub(crate) fn search(&mut self) -> Read<Search> {
        let mut typed = |name, max_chars| -> Read<_> {
            let text = self.fields.note(name, max_chars)?.map(|text| text.trim().to_owned());
            Ok(text.filter(|text| !text.is_empty()))
        };
        let mut instant = |name, is_end| {
            let parse = |text: String| {
                parse_instant(&text, is_end).map_err(|why| Invalid::at(&pointer_to("", name), why))
            };
            typed(name, NAME_CHARS)?.map(parse).transpose()
        };
        let (since, until) = (instant("since", false)?, instant("until", true)?);
        let decision = |word: String| Field::new(Json::string(word.to_lowercase()), "/decision").variant();
        Ok(Search {
            text: typed("q", SEARCH_CHARS)?,
            answered_by: typed("answered_by", SEARCH_CHARS)?,
            decision: typed("decision", NAME_CHARS)?.map(decision).transpose()?,
            since,
            until,
            mine: match typed("mine", NAME_CHARS)?.map(|word| word.to_lowercase()).as_deref() {
                Some("true") => true,
                Some("false") | None => false,
                Some(_) => return Err(Invalid::at("/mine", "must be true or false")),
            },
        })
    }

    pub(crate) fn limit(&mut self) -> Read<usize> {
        Ok(self
            .fields
            .optional("limit", |limit| whole_number(&limit, 1..=PAGE_LIMIT))?
            .unwrap_or(DEFAULT_PAGE) as usize)
    }

    pub(crate) fn workspace(&mut self) -> Read<Option<String>> {
        self.fields.optional("workspace", read_workspace_name)
    }

    /// Reads a cursor, which is the `seq` to continue after.
    pub(crate) fn cursor(&mut self, name: &str) -> Read<Option<i64>> {
        self.fields.optional(name, |cursor| {
            let seq = Some(cursor.as_str()?).filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
            seq.and_then(|seq| seq.parse().ok())
                .ok_or_else(|| cursor.invalid("must be a `next_cursor` of an earlier page"))
        })
    }

    pub(crate) fn wait(&mut self, limits: &Limits) -> Read<Duration> {
        let wait = self.fields.optional("wait", |wait| {
            let seconds = wait
                .as_str()?
                .parse()
                .ok()
                .filter(|seconds| (0.0..=f64::from(limits.wait_seconds)).contains(seconds));
            seconds.ok_or_else(|| {
                wait.invalid(format!("must be from 0 to the limit of {} seconds", limits.wait_seconds))
            })
        })?;
        Ok(Duration::from_secs_f64(f64::abs(wait.unwrap_or(0.0))))
    }
}

pub(crate) fn whole_number(field: &Field<'_>, range: RangeInclusive<u32>) -> Read<u32> {
    let text = field.as_str()?;
    Field::new(json::parse(text, 0).unwrap_or(Json::string(text)), &field.pointer).integer(range)
}

/// The one parameter in a route's path, decoded. It is empty if it is not UTF-8.
pub(crate) struct PathText(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for PathText {
    type Rejection = ErrorReply;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let params = RawPathParams::from_request_parts(parts, state).await.ok();
        Ok(Self(params.iter().flatten().next().map_or("", |(_, text)| text).to_owned()))
    }
}

/// The `{id}` in a path.
pub(crate) struct Id(pub(crate) Uuid);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ErrorReply;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let PathText(text) = PathText::from_request_parts(parts, state).await?;
        Ok(Self(Field::new(Json::string(text), "/id").uuid()?))
    }
}
