//! Builders for Slack's Block Kit. All text goes in the `text` elements of `rich_text` blocks, which Slack does not
//! parse. A mention, a labelled link, a style or an emoji is an element of its own, so no text can turn into one.

use std::fmt::Display;

use askd_core::model::Timestamp;
use serde_json::{Value, json};

/// A paragraph.
#[derive(Default)]
pub(super) struct Section(Vec<Value>);

impl Section {
    pub(super) fn text(self, text: &str) -> Self {
        self.and(json!({"type": "text", "text": text}))
    }

    pub(super) fn bold(self, text: &str) -> Self {
        self.and(json!({"type": "text", "text": text, "style": {"bold": true}}))
    }

    pub(super) fn code(self, text: &str) -> Self {
        self.and(json!({"type": "text", "text": text, "style": {"code": true}}))
    }

    pub(super) fn link(self, url: impl Display, label: &str) -> Self {
        self.and(json!({"type": "link", "url": url.to_string(), "text": label}))
    }

    /// Adds a time, which Slack shows in each reader's own time zone.
    pub(super) fn time(self, at: Timestamp) -> Self {
        let (timestamp, format) = (at.unix_seconds(), "{date_short_pretty} at {time}");
        self.and(json!({"type": "date", "timestamp": timestamp, "format": format, "fallback": at}))
    }

    /// Adds an element, unless its text is empty, which Slack would refuse.
    fn and(mut self, element: Value) -> Self {
        if element["text"] != "" {
            self.0.push(element);
        }
        self
    }
}

impl From<Section> for Value {
    fn from(section: Section) -> Self {
        json!({"type": "rich_text_section", "elements": section.0})
    }
}

/// Someone else's text in a box, under askd's label.
pub(super) fn boxed(label: &str, text: &str) -> [Value; 2] {
    let text = if text.is_empty() { " " } else { text };
    let boxed = json!({"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text}]});
    [Section::default().bold(label).into(), boxed]
}

pub(super) fn rich_text(parts: Vec<Value>) -> Value {
    json!({"type": "rich_text", "elements": parts})
}

pub(super) fn button(action_id: &str, label: &str, style: &str, value: &str) -> Value {
    let text = json!({"type": "plain_text", "text": label});
    json!({"type": "button", "action_id": action_id, "text": text, "style": style, "value": value})
}
