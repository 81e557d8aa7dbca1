//! Reading all that a workspace holds, once its work has stopped.

use askd_testkit::{WAIT_TIMEOUT, digest_of, escape, wait_for};
use reqwest::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::AUDITOR;
use super::client::Client;
use super::wire::{Page, WireAsk};
use crate::history::{EndState, Tag};

pub async fn read(client: &Client) -> EndState {
    let ask = |ask: Value| {
        let compact = WireAsk::deserialize(&ask).ok().and_then(|wire| wire.compact());
        let digest = digest_of(&json!({"action": ask["action"], "binding": ask["binding"]}));
        (compact.unwrap_or_else(|| panic!("not an ask: {ask}")), Tag::of_digest(&digest).unwrap())
    };
    EndState {
        asks: all(client, "/v1/asks?", ask).await,
        pending: all(client, "/v1/asks?state=pending&", |ask: WireAsk| ask.compact().unwrap().id).await,
        grants: all(client, "/v1/grants?", |grant| grant).await,
        events: all(client, "/v1/events?", |event: Box<RawValue>| event.into()).await,
    }
}

async fn all<T: DeserializeOwned, U>(client: &Client, path: &str, keep: impl Fn(T) -> U) -> Vec<U> {
    let (mut kept, mut cursor) = (Vec::new(), String::new());
    loop {
        let page: Page<T> = page(client, &format!("{path}limit=1000{cursor}")).await;
        kept.extend(page.items.into_iter().map(&keep));
        let Some(next) = page.next_cursor else { return kept };
        cursor = format!("&cursor={}", escape(&next));
    }
}

async fn page<T: DeserializeOwned>(client: &Client, path: &str) -> Page<T> {
    let read = async || {
        let request = client.begin(AUDITOR, Method::GET, path).0.timeout(WAIT_TIMEOUT);
        let body = async { request.send().await?.error_for_status()?.bytes().await };
        body.await.inspect_err(|error| println!("cannot read {path}: {error}")).ok()
    };
    let body = wait_for(&format!("{path} can be read"), read).await;
    serde_json::from_slice(&body).unwrap_or_else(|error| panic!("{path}: {error}"))
}
