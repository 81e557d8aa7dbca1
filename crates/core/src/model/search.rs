//! Searching asks by their text, their answer and their date.
//!
//! The index holds the hashes of [`words_of`] each ask, and only narrows a search down. [`Search::selects`] decides.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization as _;

use super::ask::FullAsk;
use super::binding::{CALL, USER};
use super::decision::Decision;
use super::digest::Digest;
use super::filter::{Filter, Term};
use super::name::is_one_person;
use super::principal::{Caller, WorkspaceId};
use super::string_enum::StringEnum as _;
use super::time::Timestamp;
use crate::json::Json;

/// A run of digits inside a longer word is a word too if it has this many, so that `48213` finds `ORD48213`.
const MIN_DIGITS: usize = 3;

/// The conditions on an ask other than a [`Filter`] and a state. All that are given must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    /// Words that must all be in the title or the arguments, in any letter case.
    pub text: Option<String>,
    /// A person who decided the ask, voted for it or gave its grant, or `policy:` and a rule's name.
    pub answered_by: Option<String>,
    pub decision: Option<Decision>,
    /// The ask was made at this time or later.
    pub since: Option<Timestamp>,
    /// The ask was made before this time.
    pub until: Option<Timestamp>,
    /// The ask is the caller's to answer.
    pub mine: bool,
}

impl Search {
    pub fn selects(&self, full: &FullAsk, caller: &Caller) -> bool {
        let ask = &full.ask;
        self.since.is_none_or(|since| ask.created_at >= since)
            && self.until.is_none_or(|until| ask.created_at < until)
            && (!self.mine || ask.awaits(caller))
            && self.decision.is_none_or(|it| ask.answer.as_ref().is_some_and(|answer| answer.decision == it))
            && self
                .answered_by
                .as_ref()
                .is_none_or(|wanted| answerers(full).any(|name| is_one_person(name, wanted)))
            && self.text.as_ref().is_none_or(|wanted| contains(&text_of(full), &fold(wanted)))
    }

    /// The hashes that the index has for every ask that this search and `filter` select. It is empty if the search
    /// itself has nothing for the index to look up.
    pub fn words(&self, workspace: WorkspaceId, filter: &Filter) -> Vec<i32> {
        let text = self.text.as_deref().map(fold).unwrap_or_default();
        let mut hashes = Vec::from_iter(words(&text).map(|word| hash(workspace, "word", word)));
        hashes.extend(self.answered_by.iter().map(|name| hash(workspace, "by", &lower(name))));
        hashes.extend(self.decision.map(|decision| hash(workspace, "decision", decision.as_str())));
        if !hashes.is_empty() {
            hashes.extend(filter.terms().filter_map(|term| match term {
                Term::Agent(name) => Some(hash(workspace, "agent", name)),
                Term::Action(name) => Some(hash(workspace, "action", name)),
                Term::Binding(key, value) => (key != CALL).then(|| hash(workspace, key, value)),
                Term::EndUser(id) => Some(hash(workspace, USER, id)),
            }));
        }
        hashes
    }
}

/// The hashes that the index holds for these asks. They are stored, so the way they are computed must never change.
pub fn words_of(workspace: WorkspaceId, asks: &[FullAsk]) -> HashSet<i32> {
    let texts = Vec::from_iter(asks.iter().map(text_of));
    let names: HashSet<_> = asks.iter().flat_map(answerers).map(lower).collect();
    let mut distinct: HashSet<_> =
        texts.iter().flat_map(|text| words(text)).map(|word| ("word", word)).collect();
    distinct.extend(names.iter().map(|name| ("by", name.as_str())));
    for FullAsk { ask, .. } in asks {
        distinct.extend([("agent", ask.request.agent.as_str()), ("action", &ask.request.action_name)]);
        distinct.extend(ask.request.binding.entries().filter(|(key, _)| *key != CALL));
        distinct.extend(ask.answer.as_ref().map(|answer| ("decision", answer.decision.as_str())));
    }
    distinct.into_iter().map(|(kind, value)| hash(workspace, kind, value)).collect()
}

/// The hash that stands for all the words of asks that have too many to index.
pub fn overflow(workspace: WorkspaceId) -> i32 {
    hash(workspace, "", "")
}

fn hash(workspace: WorkspaceId, kind: &str, value: &str) -> i32 {
    i32::from_be_bytes(
        Digest::of_list([&workspace.0.to_be_bytes(), kind.as_bytes(), value.as_bytes()]).prefix(),
    )
}

fn answerers(FullAsk { ask, .. }: &FullAsk) -> impl Iterator<Item = &str> {
    ask.answer.iter().map(|answer| answer.by.as_str()).chain(ask.votes.iter().map(|vote| vote.by.as_str()))
}

/// Whether each piece of `wanted` is in `text`, and begins and ends where a word does.
fn contains(text: &str, wanted: &str) -> bool {
    let has_piece = |piece: &str| {
        let inner = piece.trim_matches(|c: char| !c.is_alphanumeric());
        text.contains(if inner.is_empty() { piece } else { inner })
    };
    if !wanted.split_whitespace().all(has_piece) {
        return false;
    }
    let mut missing: HashSet<_> = words(wanted).collect();
    missing.is_empty() || words(text).any(|word| missing.remove(word) && missing.is_empty())
}

/// The title and every key and value of the arguments, folded. What is percent-encoded is there decoded too.
fn text_of(FullAsk { text, .. }: &FullAsk) -> String {
    let mut all = text.title.clone().unwrap_or_default();
    for arguments in [&text.arguments].into_iter().chain(&text.edited_arguments) {
        append(&mut all, &arguments.to_json());
    }
    let decoded = percent_decode_str(&all).decode_utf8_lossy();
    if decoded == all { fold(&all) } else { fold(&format!("{all}\n{decoded}")) }
}

fn append(all: &mut String, json: &Json<'_>) {
    match json {
        Json::String(text) | Json::Number(text) => all.extend(["\n", text]),
        Json::Array(items) => items.iter().for_each(|item| append(all, item)),
        Json::Object(members) => {
            for (key, value) in members {
                all.extend(["\n", key]);
                append(all, value);
            }
        }
        Json::Null | Json::Bool(_) => {}
    }
}

/// Removes the differences of letter case, and between ways to encode one letter.
fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { lower(&text.nfkc().collect::<String>()) }
}

/// Greek has two small sigmas, and the small form of `İ` is `i` with a combining dot.
fn lower(text: &str) -> String {
    text.chars()
        .flat_map(char::to_lowercase)
        .filter(|c| *c != '\u{307}')
        .map(|c| if c == 'ς' { 'σ' } else { c })
        .collect()
}

/// The runs of letters and digits. In the scripts that put no spaces between words, each character is a word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| {
        matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..) && c.is_alphanumeric()
    };
    let runs =
        text.split(move |c: char| !c.is_alphanumeric() || stands_alone(c)).filter(|run| !run.is_empty());
    let digits = text.split(|c: char| !c.is_ascii_digit()).filter(|run| run.len() >= MIN_DIGITS);
    runs.chain(digits).chain(text.matches(stands_alone))
}
