//! `askd keys`.

use anyhow::Result;
use askd_core::api::{Key, KeyCreated, KeyRevoked, NewKey, RevokeSecret};
use askd_core::json::JsonText;
use askd_core::model::{Secret, StringEnum as _};
use askd_core::present;
use serde::Deserialize;

use super::line::{Line, Style};
use super::{
    ids, now, print_exists, print_json, print_json_list, print_json_reply, print_secret, print_sentence,
    table, time_since, time_until,
};
use crate::client::{ALL_PAGES, Call, Client};

const HEADINGS: [&str; 6] = ["LABEL", "PREFIX", "MAKER", "USED", "STATE", "ONLY"];

pub async fn list(client: &Client, workspace: Option<&str>, json: bool) -> Result<()> {
    let list = client.keys(workspace);
    if json {
        return print_json_list(list).await;
    }
    let row = |key: Key| {
        let holder = [&key.name, key.role.as_str(), &key.groups.join(",")].map(Line::plain);
        (key.id, [holder.to_vec(), cells(&key)].concat())
    };
    let rows = table::with_ids(list.collect(ALL_PAGES, row).await?.items);
    table::print_whole(&[&["ID", "NAME", "ROLE", "GROUPS"][..], &HEADINGS].concat(), rows)
}

/// Prints the keys of one principal, without the columns that they share.
pub(super) fn print_of_one(keys: &[Key]) -> Result<()> {
    let rows = table::with_ids(keys.iter().map(|key| (key.id, cells(key))).collect());
    table::print_whole(&[&["KEY"][..], &HEADINGS].concat(), rows)
}

fn cells(key: &Key) -> Vec<Line> {
    let state = match key.expires_at {
        _ if key.revoked_at.is_some() => Line::of(Style::Bad, "revoked"),
        Some(end) if end <= now() => Line::of(Style::Bad, "expired"),
        _ if key.suspended => Line::of(Style::Bad, "suspended"),
        Some(end) => Line::of(Style::Good, &format!("{} left", time_until(end))),
        None => Line::of(Style::Good, "active"),
    };
    let used = Some(key.last_used_at.map_or("never".to_owned(), |at| format!("{} ago", time_since(at))));
    let only = key.only.as_ref().map(|only| present::compact(&only.to_json()));
    let [label, prefix, maker, used, only] = [&key.label, &key.prefix, &key.created_by, &used, &only]
        .map(|text| Line::plain(text.as_deref().unwrap_or_default()));
    vec![label, prefix, maker, used, state, only]
}

pub async fn create(client: &Client, new: &NewKey, json: bool) -> Result<()> {
    let call = client.create_key(new);
    if json {
        return print_json_reply(call).await;
    }
    let KeyCreated { key, secret } = call.send().await?;
    let (id, holder) = (ids::short(key.id), holder(&key));
    match secret {
        Some(secret) => {
            print_secret(&format!("Made key {id} for {holder}. Its secret is shown only now."), &secret)
        }
        None if key.revoked_at.is_some() => print_exists(&format!("The revoked key {id} of {holder}")),
        None => print_exists(&format!("Key {id} of {holder}")),
    }
}

pub async fn revoke(client: &Client, workspace: Option<&str>, id: &str, json: bool) -> Result<()> {
    let id = ids::resolve("key", id, &[(client.keys(workspace), ALL_PAGES)]).await?;
    print_revoked(client.revoke_key(id), json).await
}

pub async fn revoke_secret(client: &Client, secret: &Secret, json: bool) -> Result<()> {
    print_revoked(client.revoke_secret(&RevokeSecret { secret: secret.expose().to_owned() }), json).await
}

async fn print_revoked(call: Call<KeyRevoked>, json: bool) -> Result<()> {
    #[derive(Deserialize)]
    struct Exact {
        key: JsonText,
    }

    if json {
        return print_json(&call.read_as::<Exact>().send().await?.key);
    }
    let key = call.send().await?.key;
    print_sentence(&format!("Revoked key {} of {}.", ids::short(key.id), holder(&key)))
}

fn holder(key: &Key) -> String {
    format!("the {} {}", key.role.as_str(), key.name)
}
