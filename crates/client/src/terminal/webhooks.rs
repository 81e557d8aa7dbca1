//! `askd webhooks`.

use anyhow::{Context as _, Result};
use askd_core::api::{NewWebhook, WebhookChanged, WebhookCreated, WebhookReplay};
use askd_core::json::JsonText;
use askd_core::model::EventType;
use reqwest::Url;
use serde::Deserialize;
use uuid::Uuid;

use super::layout::Layout;
use super::line::{Line, Style};
use super::{
    ids, print, print_exists, print_json, print_json_list, print_json_reply, print_secret, print_sentence,
    table, time_until,
};
use crate::client::{ALL_PAGES, Call, Client};

pub async fn list(client: &Client, json: bool) -> Result<()> {
    if json {
        return print_json_list(client.webhooks()).await;
    }
    let (mut rows, mut warnings) = (Vec::new(), Layout::new());
    for webhook in client.webhooks().all().await? {
        let id = ids::short(webhook.id);
        let state = if webhook.disabled_at.is_some() {
            let warning =
                format!("{id}: the endpoint answered 410. To resume, run: askd webhooks replay {id}");
            warnings.line(Line::of(Style::Warning, &warning));
            Line::of(Style::Bad, "disabled")
        } else if webhook.failures > 0 {
            if let (Some(error), Some(next)) = (&webhook.last_error, webhook.next_attempt_at) {
                let attempt = webhook.failures.saturating_add(1);
                let warning = format!("{id}: {error}. Attempt {attempt} is in {}.", time_until(next));
                warnings.line(Line::of(Style::Warning, &warning));
            }
            Line::of(Style::Bad, "failing")
        } else {
            Line::of(Style::Good, "ok")
        };
        // The rest of the URL can be a secret, so only `--json` prints it.
        let origin = Url::parse(&webhook.url).context("the server sent a malformed URL")?.origin();
        let cells = vec![
            Line::plain(&origin.ascii_serialization()),
            state,
            Line::plain(&webhook.position.to_string()),
            Line::plain(&webhook.backlog.to_string()),
            Line::plain(&webhook.types.map_or("all".to_owned(), |types| types.join(","))),
        ];
        rows.push((webhook.id, cells));
    }
    table::print(&["ID", "TO", "STATE", "POSITION", "BACKLOG", "TYPES"], rows)?;
    print(&warnings)
}

pub async fn add(
    client: &Client,
    url: &str,
    types: Vec<EventType>,
    id: Option<Uuid>,
    json: bool,
) -> Result<()> {
    // The error does not repeat the URL, because it may hold a token.
    let url = Url::parse(url).context("the webhook's address must be an https:// or http:// URL")?;
    let call = client.create_webhook(&NewWebhook { url, types: (!types.is_empty()).then_some(types), id });
    print_new_secret(call, json, |id| format!("Added webhook {id}. Its secret is shown only now.")).await
}

pub async fn rotate(client: &Client, id: &str, json: bool) -> Result<()> {
    let note = |id| {
        format!("Webhook {id} has a new secret, which is shown only now. The old one also signs for a day.")
    };
    print_new_secret(client.rotate_webhook(resolve(client, id).await?), json, note).await
}

pub async fn replay(client: &Client, id: &str, after: Option<i64>, json: bool) -> Result<()> {
    let id = resolve(client, id).await?;
    let after = match after {
        Some(after) => after,
        None => client.webhook(id).send().await?.position,
    };
    let sentence = format!("Webhook {} resumes after event {after}.", ids::short(id));
    print_change(client.replay_webhook(id, &WebhookReplay { after }), json, &sentence).await
}

pub async fn remove(client: &Client, id: &str, json: bool) -> Result<()> {
    let id = resolve(client, id).await?;
    print_change(client.remove_webhook(id), json, &format!("Removed webhook {}.", ids::short(id))).await
}

async fn resolve(client: &Client, id: &str) -> Result<Uuid> {
    ids::resolve("webhook", id, &[(client.webhooks(), ALL_PAGES)]).await
}

async fn print_new_secret(call: Call<WebhookCreated>, json: bool, note: fn(String) -> String) -> Result<()> {
    if json {
        return print_json_reply(call).await;
    }
    let WebhookCreated { webhook, secret } = call.send().await?;
    let id = ids::short(webhook.id);
    match secret {
        Some(secret) => print_secret(&note(id), &secret),
        None => print_exists(&format!("Webhook {id}")),
    }
}

async fn print_change(call: Call<WebhookChanged>, json: bool, sentence: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Exact {
        webhook: JsonText,
    }

    let reply = call.read_as::<Exact>().send().await?;
    if json { print_json(&reply.webhook) } else { print_sentence(sentence) }
}
