//! `askd webhooks`.

use anyhow::{Context as _, Result};
use askd_core::json::Json;
use askd_core::model::event::EventType;
use askd_core::model::string_enum::StringEnum as _;
use askd_core::present;
use reqwest::Url;
use uuid::Uuid;

use super::line::{Line, Style};
use super::listing::{self, ALL_PAGES};
use super::record::{Record, until};
use super::{Sheet, ids, print, print_json, print_sentence, remark, table, write_out};
use crate::client::{self, Client, NOT_ASKD};

const LIST: &str = "/v1/webhooks?";

fn number(webhook: Record<'_>, key: &str) -> Result<i64> {
    webhook.0.get(key).and_then(Json::as_integer).context(NOT_ASKD)
}

/// The rest of a URL can be a secret, so only `--json` prints it.
fn origin(webhook: Record<'_>) -> Result<String> {
    Ok(Url::parse(webhook.text("url")?).context(NOT_ASKD)?.origin().ascii_serialization())
}

async fn resolve(client: &Client, typed: &str) -> Result<Uuid> {
    listing::resolve(client, "webhook", typed, &[(LIST, ALL_PAGES)]).await
}

pub async fn list(client: &Client, json: bool) -> Result<()> {
    if json {
        return listing::print_json(client, LIST).await;
    }
    let mut troubles = Vec::new();
    let row = |webhook: Record<'_>| {
        let (id, failures) = (ids::short(webhook.id()?), number(webhook, "failures")?);
        let state = if webhook.optional("disabled_at").is_some() {
            troubles.push(format!(
                "{id}: the endpoint answered 410. To go on from there: askd webhooks replay {id}"
            ));
            Line::of(Style::Bad, "disabled")
        } else if failures > 0 {
            troubles.push(format!(
                "{id}: {}. Attempt {} is in {}.",
                webhook.text("last_error")?,
                failures.saturating_add(1),
                until(webhook.time("next_attempt_at")?),
            ));
            Line::of(Style::Bad, "failing")
        } else {
            Line::of(Style::Good, "ok")
        };
        let types = webhook.0.get("types").and_then(Json::as_array);
        let types = types.map(|types| Vec::from_iter(types.iter().filter_map(Json::as_str)).join(","));
        let plain = |text: &str| Line::of(Style::Plain, text);
        let cells = vec![
            plain(&origin(webhook)?),
            state,
            plain(&number(webhook, "position")?.to_string()),
            plain(&number(webhook, "backlog")?.to_string()),
            plain(types.as_deref().unwrap_or("all")),
        ];
        Ok((webhook.id()?, cells))
    };
    let webhooks = listing::collect(client, LIST, ALL_PAGES, row).await?;
    table::print(&["ID", "TO", "STATE", "POSITION", "BACKLOG", "TYPES"], webhooks)?;
    troubles.iter().try_for_each(|trouble| print(Sheet::new().line(Line::of(Style::Warning, trouble))))
}

pub async fn add(client: &Client, url: &str, types: &[EventType], json: bool) -> Result<()> {
    let names: Vec<_> = types.iter().map(|kind| Json::string(kind.as_str())).collect();
    let types = if names.is_empty() { Json::Null } else { Json::Array(names) };
    let body =
        client.post("/v1/webhooks", &Json::object([("url", Json::string(url)), ("types", types)])).await?;
    report_secret(&body, json, |id| format!("Added webhook {id}. Its secret is shown only now."))
}

pub async fn rotate(client: &Client, typed: &str, json: bool) -> Result<()> {
    let id = resolve(client, typed).await?;
    let body = client.post(&format!("/v1/webhooks/{id}/rotate"), &Json::object([])).await?;
    report_secret(&body, json, |id| {
        format!("Webhook {id} has a new secret, which is shown only now. The old one also signs for a day.")
    })
}

/// Standard output gets the secret alone, for `$(…)`.
fn report_secret(body: &[u8], json: bool, note: impl FnOnce(String) -> String) -> Result<()> {
    let reply = client::parse(body)?;
    if json {
        return print_json(&reply);
    }
    let webhook = Record(&reply);
    remark(Sheet::new().line(Line::of(Style::Plain, &note(ids::short(webhook.id()?)))));
    write_out(&(present::visible(webhook.text("secret")?) + "\n"))
}

pub async fn replay(client: &Client, typed: &str, after: Option<i64>, json: bool) -> Result<()> {
    let id = resolve(client, typed).await?;
    let after = match after {
        Some(after) => after,
        None => {
            let body = client.get_patiently(&format!("/v1/webhooks/{id}")).await?;
            number(Record(&client::parse(&body)?), "position")?
        }
    };
    let request = Json::object([("after", Json::integer(after))]);
    let body = client.post(&format!("/v1/webhooks/{id}/replay"), &request).await?;
    report(&body, json, &format!("Webhook {} goes on after event {after}.", ids::short(id)))
}

pub async fn remove(client: &Client, typed: &str, json: bool) -> Result<()> {
    let id = resolve(client, typed).await?;
    let body = client.delete(&format!("/v1/webhooks/{id}")).await?;
    report(&body, json, &format!("Removed webhook {}.", ids::short(id)))
}

fn report(body: &[u8], json: bool, sentence: &str) -> Result<()> {
    let reply = client::parse(body)?;
    let webhook = Record(&reply).part("webhook").context(NOT_ASKD)?;
    if json { print_json(webhook.0) } else { print_sentence(sentence) }
}
