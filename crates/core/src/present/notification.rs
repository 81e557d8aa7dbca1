//! What a person is told, by push or by email, of the asks that wait for them.
//!
//! A notification shows on a locked screen and passes through other people's servers, so it never has an ask's
//! arguments. The little that it quotes is masked.

use super::{Masked, count, visible};
use crate::model::Kind;
use crate::public_url::PublicUrl;

/// The most that is quoted of a name or a title.
const EXCERPT_CHARS: usize = 80;

#[derive(Debug)]
pub struct Notification {
    pub title: String,
    /// The first few of the asks.
    pub items: Vec<NotificationItem>,
    /// How many more there are.
    pub others: usize,
    /// The ask's page if there is one ask, and otherwise the inbox.
    pub url: String,
}

#[derive(Debug)]
pub struct NotificationItem {
    /// Who asks for what.
    pub heading: String,
    /// The ask's title, in quotes.
    pub title: Option<String>,
    pub url: String,
}

impl Notification {
    /// How many asks a notification describes.
    pub const MAX_ITEMS: usize = 10;

    /// `first` are the first of `total` asks.
    pub fn new(first: &[Masked], total: usize, public_url: &PublicUrl) -> Self {
        let items = Vec::from_iter(first.iter().map(|masked| NotificationItem::new(masked, public_url)));
        let (title, url) = match &items[..] {
            [only] if total == 1 => (only.heading.clone(), only.url.clone()),
            _ => (format!("{} are waiting for you", count(total, "new ask")), format!("{public_url}/")),
        };
        Self { title, url, others: total - items.len(), items }
    }
}

impl NotificationItem {
    fn new(Masked { ask, title, .. }: &Masked, public_url: &PublicUrl) -> Self {
        let stage = match (ask.is_escalated, ask.is_reminded) {
            (true, _) => "Escalated: ",
            (_, true) => "Reminder: ",
            _ => "",
        };
        let what = match ask.request.kind {
            Kind::Approval => format!("asks to run {}", excerpt(&ask.request.action_name)),
            Kind::Question => "has a question".to_owned(),
            Kind::Plan => "has a plan to review".to_owned(),
        };
        Self {
            heading: format!("{stage}{} {what}", excerpt(&ask.request.agent)),
            title: title.as_deref().map(|title| format!("“{}”", excerpt(title))),
            url: public_url.ask(ask.id),
        }
    }
}

/// Shortens text to one line. A mail program would make a link of a URL, which could pass for askd's own.
fn excerpt(text: &str) -> String {
    let line = visible(&text.chars().take(EXCERPT_CHARS + 1).collect::<String>()).replace("://", ": //");
    let line = String::from_iter(
        line.split_inclusive('.')
            .flat_map(|piece| [piece, if piece.to_lowercase().ends_with("www.") { " " } else { "" }]),
    );
    match line.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
