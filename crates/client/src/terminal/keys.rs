//! `askd keys`.

use anyhow::{Context as _, Result};
use askd_core::json::Json;
use askd_core::model::binding::Binding;
use askd_core::model::role::Role;
use askd_core::model::string_enum::StringEnum as _;
use askd_core::present;
use time::OffsetDateTime;

use super::line::{Line, Style};
use super::listing::{self, ALL_PAGES};
use super::record::{Record, until};
use super::{Sheet, ids, print_json, print_sentence, remark, table, write_out};
use crate::client::{self, Client, NOT_ASKD};

pub struct NewKey {
    pub name: String,
    pub role: Role,
    pub groups: Vec<String>,
    pub only: Binding,
    pub ttl_seconds: Option<u32>,
}

fn path(workspace: Option<&str>) -> String {
    format!("/v1/keys?{}", listing::parameter("workspace", workspace))
}

pub async fn list(client: &Client, workspace: Option<&str>, json: bool) -> Result<()> {
    if json {
        return listing::print_json(client, &path(workspace)).await;
    }
    let row = |key: Record<'_>| {
        let state = match key.time("expires_at").ok() {
            _ if key.optional("revoked_at").is_some() => Line::of(Style::Bad, "revoked"),
            Some(end) if end <= OffsetDateTime::now_utc() => Line::of(Style::Bad, "expired"),
            _ if key.0.get("suspended") == Some(&Json::Bool(true)) => Line::of(Style::Bad, "suspended"),
            Some(end) => Line::of(Style::Good, &format!("{} left", until(end))),
            None => Line::of(Style::Good, "active"),
        };
        let only = key.part("only").map_or("-".to_owned(), |only| present::compact(only.0));
        let plain = |text: &str| Line::of(Style::Plain, text);
        let groups = key.texts("groups").join(",");
        let groups = plain(if groups.is_empty() { "-" } else { &groups });
        Ok((key.id()?, vec![plain(key.text("name")?), plain(key.text("role")?), groups, state, plain(&only)]))
    };
    let keys = listing::collect(client, &path(workspace), ALL_PAGES, row).await?;
    table::print(&["ID", "NAME", "ROLE", "GROUPS", "STATE", "ONLY"], keys)
}

/// Standard output gets the secret alone, for `$(…)`.
pub async fn create(client: &Client, workspace: Option<&str>, new: NewKey, json: bool) -> Result<()> {
    let groups = Json::Array(new.groups.iter().map(Json::string).collect());
    let request = Json::object([
        ("name", Json::string(new.name.as_str())),
        ("role", Json::string(new.role.as_str())),
        ("groups", if new.groups.is_empty() { Json::Null } else { groups }),
        ("workspace", Json::string_or_null(workspace)),
        ("only", if new.only == Binding::default() { Json::Null } else { new.only.to_json() }),
        ("ttl_seconds", new.ttl_seconds.map_or(Json::Null, Json::integer)),
    ]);
    let body = client.post("/v1/keys", &request).await?;
    let made = client::parse(&body)?;
    if json {
        return print_json(&made);
    }
    let key = Record(&made);
    let (id, role) = (ids::short(key.id()?), new.role.as_str());
    let note = format!("Made key {id} for the {role} {}. Its secret is shown only now.", new.name);
    remark(Sheet::new().line(Line::of(Style::Plain, &note)));
    write_out(&(present::visible(key.text("secret")?) + "\n"))
}

pub async fn revoke(client: &Client, workspace: Option<&str>, typed: &str, json: bool) -> Result<()> {
    let id = listing::resolve(client, "key", typed, &[(&path(workspace), ALL_PAGES)]).await?;
    let body = client.delete(&format!("/v1/keys/{id}")).await?;
    let reply = client::parse(&body)?;
    let key = Record(&reply).part("key").context(NOT_ASKD)?;
    if json {
        return print_json(key.0);
    }
    print_sentence(&format!(
        "Revoked key {} of the {} {}.",
        ids::short(id),
        key.text("role")?,
        key.text("name")?
    ))
}
