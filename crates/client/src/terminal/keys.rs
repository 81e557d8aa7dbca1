//! `askd keys`.

use anyhow::Result;
use askd_core::api::{Key, KeyCreated, NewKey};
use askd_core::json::JsonText;
use askd_core::model::StringEnum as _;
use askd_core::present;
use serde::Deserialize;

use super::line::{Line, Style};
use super::{
    ids, now, print_json, print_json_list, print_json_reply, print_secret, print_sentence, table, time_until,
};
use crate::client::{ALL_PAGES, Client};

pub async fn list(client: &Client, workspace: Option<&str>, json: bool) -> Result<()> {
    let list = client.keys(workspace);
    if json {
        return print_json_list(list).await;
    }
    let row = |key: Key| {
        let state = match key.expires_at {
            _ if key.revoked_at.is_some() => Line::of(Style::Bad, "revoked"),
            Some(end) if end <= now() => Line::of(Style::Bad, "expired"),
            _ if key.suspended => Line::of(Style::Bad, "suspended"),
            Some(end) => Line::of(Style::Good, &format!("{} left", time_until(end))),
            None => Line::of(Style::Good, "active"),
        };
        let groups = if key.groups.is_empty() { "-".to_owned() } else { key.groups.join(",") };
        let only = key.only.map_or("-".to_owned(), |only| present::compact(&only.to_json()));
        let [name, role, groups, only] = [&key.name, key.role.as_str(), &groups, &only].map(Line::plain);
        (key.id, vec![name, role, groups, state, only])
    };
    table::print(
        &["ID", "NAME", "ROLE", "GROUPS", "STATE", "ONLY"],
        list.collect(ALL_PAGES, row).await?.items,
    )
}

pub async fn create(client: &Client, new: &NewKey, json: bool) -> Result<()> {
    let call = client.create_key(new);
    if json {
        return print_json_reply(call).await;
    }
    let KeyCreated { key, secret } = call.send().await?;
    let (id, role) = (ids::short(key.id), key.role.as_str());
    print_secret(
        &format!("Made key {id} for the {role} {}. Its secret is shown only now.", key.name),
        &secret.unwrap_or_default(),
    )
}

pub async fn revoke(client: &Client, workspace: Option<&str>, id: &str, json: bool) -> Result<()> {
    #[derive(Deserialize)]
    struct Exact {
        key: JsonText,
    }

    let call = client.revoke_key(ids::resolve("key", id, &[(client.keys(workspace), ALL_PAGES)]).await?);
    if json {
        return print_json(&call.read_as::<Exact>().send().await?.key.to_json());
    }
    let key = call.send().await?.key;
    print_sentence(&format!("Revoked key {} of the {} {}.", ids::short(key.id), key.role.as_str(), key.name))
}
