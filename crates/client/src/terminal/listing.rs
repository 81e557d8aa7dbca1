//! The API's lists, page by page.

use anyhow::{Context as _, Result};
use askd_core::json::Json;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use uuid::Uuid;

use super::ids::{self, Typed};
use super::record::Record;
use crate::client::{self, Client, NOT_ASKD};

pub(super) const ALL_PAGES: usize = usize::MAX;

/// Which asks or grants to list. Each part must match exactly.
pub struct Filter {
    pub agent: Option<String>,
    pub action: Option<String>,
    pub binding: Vec<(String, String)>,
}

impl Filter {
    /// Each parameter ends in `&`.
    pub(super) fn query(&self) -> String {
        let binding =
            self.binding.iter().map(|(key, value)| parameter(&format!("binding.{key}"), Some(value)));
        [parameter("agent", self.agent.as_deref()), parameter("action", self.action.as_deref())]
            .into_iter()
            .chain(binding)
            .collect()
    }
}

/// `name=value&`, or nothing.
pub(super) fn parameter(name: &str, value: Option<&str>) -> String {
    let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    value.map(|value| format!("{}={}&", encoded(name), encoded(value))).unwrap_or_default()
}

/// What `keep` makes of each item, so that a list of large asks is never held whole. `path` ends in `?` or `&`.
pub(super) async fn collect<T>(
    client: &Client,
    path: &str,
    max_pages: usize,
    keep: impl FnMut(Record<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    Ok(collect_some(client, path, max_pages, keep).await?.0)
}

/// [`collect`], and whether that was the whole list.
pub(super) async fn collect_some<T>(
    client: &Client,
    path: &str,
    max_pages: usize,
    mut keep: impl FnMut(Record<'_>) -> Result<T>,
) -> Result<(Vec<T>, bool)> {
    let (mut kept, mut cursor) = (Vec::new(), String::new());
    for _ in 0..max_pages {
        let body = client.get_patiently(&format!("{path}{cursor}limit=1000")).await?;
        let page = client::parse(&body)?;
        for item in page.get("items").and_then(Json::as_array).context(NOT_ASKD)? {
            kept.push(keep(Record(item))?);
        }
        cursor = parameter("cursor", Record(&page).optional("next_cursor"));
        if cursor.is_empty() {
            break;
        }
    }
    Ok((kept, cursor.is_empty()))
}

pub(super) async fn print_json(client: &Client, path: &str) -> Result<()> {
    let items = collect(client, path, ALL_PAGES, |item| Ok(item.0.clone().into_owned())).await?;
    super::print_json(&Json::Array(items))
}

/// The id that `typed` stands for in `lists`, each of which is a path and how many of its pages to read.
pub(super) async fn resolve(
    client: &Client,
    what: &str,
    typed: &str,
    lists: &[(&str, usize)],
) -> Result<Uuid> {
    let digits = match Typed::read(typed)? {
        Typed::Whole(id) => return Ok(id),
        Typed::Ending(digits) => digits,
    };
    let mut all = Vec::new();
    for (path, max_pages) in lists {
        all.extend(collect(client, path, *max_pages, |item| item.id()).await?);
    }
    ids::only_match(what, &digits, all)
}
