//! Masks the secrets in an ask. Whatever goes to a chat or a notification is built from a [`Masked`]. It is shortened
//! only after masking, because a truncated secret cannot be recognised.

mod secrets;

use std::ops::Range;
use std::sync::Arc;

use secrets::is_secret_name;

use crate::json::Json;
use crate::model::{Ask, Binding, FullAsk, Remarks};

/// The text that replaces a secret.
pub const MASK: &str = "[masked]";
/// The most text that is searched for secrets. No message holds this much, so anything beyond it is left out.
const MAX_BYTES: usize = 64 << 10;

pub struct Masked {
    /// The ask, with its action's name, its binding and its answer's reason masked. The other remarks are removed.
    pub ask: Ask,
    /// The masked arguments, which are the edited ones if there is an edit. It is `None` if they and the binding are
    /// too long to search.
    pub arguments: Option<Json<'static>>,
    pub title: Option<String>,
    pub detail: Option<String>,
    /// Whether anything was masked. If so, a reader has not seen all that they would approve.
    pub has_secrets: bool,
}

impl Masked {
    pub fn of(full: &FullAsk) -> Self {
        let (mut masker, mut ask) = (Masker::default(), full.ask.clone());
        let request = Arc::make_mut(&mut ask.request);
        let arguments = full.proposed_arguments().or(full.approved_edit()).unwrap_or(&full.text.arguments);
        let arguments = Some(arguments)
            .filter(|arguments| arguments.as_str().len() + request.binding.size_bytes() <= MAX_BYTES)
            .and_then(|arguments| Some(masker.json(&arguments.parse().ok()?, false)));
        request.action_name = masker.text(&request.action_name);
        request.binding =
            Binding::from_json(masker.json(&request.binding.to_json(), false)).unwrap_or_default();
        ask.votes.iter_mut().for_each(|vote| vote.remarks = Remarks::default());
        if let Some(remarks) = ask.answer.as_mut().map(|answer| &mut answer.remarks) {
            let reason = remarks.reason.as_deref().map(|reason| masker.text(reason));
            remarks.erase();
            (remarks.reason, remarks.on_behalf_of) = (reason, None);
        }
        let [title, detail] =
            [&full.text.title, &full.text.detail].map(|text| text.as_deref().map(|text| masker.text(text)));
        Self { ask, arguments, title, detail, has_secrets: masker.has_masked }
    }
}

#[derive(Default)]
pub(super) struct Masker {
    pub(super) has_masked: bool,
}

impl Masker {
    pub(super) fn text(&mut self, text: &str) -> String {
        if text.len() <= MAX_BYTES {
            return self.replace(text, secrets::find(text));
        }
        // Cut between words, so that no token is split.
        let end = text.as_bytes()[..MAX_BYTES].iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);
        self.text(&text[..end]) + "…"
    }

    /// Masks a JSON value. `is_secret` says that it is stored under a secret's name, so every string and number in it
    /// is masked.
    pub(super) fn json(&mut self, json: &Json<'_>, is_secret: bool) -> Json<'static> {
        match json {
            Json::String(text) | Json::Number(text) if is_secret && !text.is_empty() => {
                self.has_masked = true;
                Json::string(MASK)
            }
            Json::String(text) => Json::string(self.text(text)),
            Json::Array(items) => Json::Array(self.items(items, is_secret)),
            Json::Object(members) => {
                // Look for an object such as {"name": "DB_PASSWORD", "value": …}.
                let names_a_secret = members.iter().any(|(key, value)| {
                    ["name", "key"].iter().any(|word| key.eq_ignore_ascii_case(word))
                        && value.as_str().is_some_and(is_secret_name)
                });
                let masked = members.iter().map(|(key, value)| {
                    let is_its_value = names_a_secret && key.eq_ignore_ascii_case("value");
                    (
                        self.text(key).into(),
                        self.json(value, is_secret || is_its_value || is_secret_name(key)),
                    )
                });
                Json::Object(masked.collect())
            }
            Json::Null | Json::Bool(_) | Json::Number(_) => json.clone().into_owned(),
        }
    }

    /// Masks the items of a list. A list can be a name and its value, or the words of a command, so one item can make
    /// the next a secret.
    fn items(&mut self, items: &[Json<'_>], is_secret: bool) -> Vec<Json<'static>> {
        let is_pair =
            matches!(items, [Json::String(name), _] if is_secret_name(name) && !name.contains([' ', '=']));
        let (mut line, mut places) = (String::new(), Vec::new());
        for word in items.iter().map(|item| item.as_str().unwrap_or_default()) {
            let quote = if word.contains(char::is_whitespace) { "'" } else { "" };
            places.push(line.len() + quote.len());
            line.extend([quote, word, quote, " "]);
        }
        let in_line = if line.trim().is_empty() { Vec::new() } else { secrets::find(&line) };
        let mask = |(at, (item, start)): (usize, (&Json<'_>, usize))| {
            let is_secret = is_secret || (is_pair && at == 1);
            let Some(word) = item.as_str().filter(|_| !is_secret) else { return self.json(item, is_secret) };
            let end = start + word.len();
            let within = in_line[in_line.partition_point(|secret| secret.end <= start)..]
                .iter()
                .take_while(|secret| secret.start < end)
                // If a secret starts at the beginning of a word, mask the whole word, whatever quotes it holds.
                .map(|secret| {
                    if secret.start <= start {
                        0..word.len()
                    } else {
                        secret.start - start..secret.end.min(end) - start
                    }
                });
            // The quotes that were added for the line can end a value early, so the word is also searched alone.
            Json::string(self.replace(word, within.chain(secrets::find(word)).collect()))
        };
        items.iter().zip(places).enumerate().map(mask).collect()
    }

    fn replace(&mut self, text: &str, secrets: Vec<Range<usize>>) -> String {
        let (mut masked, mut shown_from) = (String::new(), 0);
        for secret in secrets::merged(secrets) {
            masked.extend([&text[shown_from..secret.start], MASK]);
            shown_from = secret.end;
            self.has_masked = true;
        }
        masked + &text[shown_from..]
    }
}
