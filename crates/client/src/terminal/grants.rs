//! `askd grants`.

use anyhow::{Context as _, Result};
use askd_core::json::Json;
use askd_core::model::request::Kind;
use askd_core::present;

use super::line::{Line, Style};
use super::listing::{self, ALL_PAGES, Filter};
use super::record::{Record, since, until};
use super::{Sheet, drawing, ids, print, print_json, print_sentence, remark, table};
use crate::client::{self, Client, NOT_ASKD};

const EVERY: &str = "/v1/grants?";

pub async fn list(client: &Client, filter: &Filter, all: bool, json: bool) -> Result<()> {
    let path = format!("{EVERY}{}{}", if all { "" } else { "state=active&" }, filter.query());
    if json {
        return listing::print_json(client, &path).await;
    }
    let row = |grant: Record<'_>| {
        let plain = |text: &str| Line::of(Style::Plain, text);
        let cells = vec![
            plain(grant.text("agent")?).clip(16),
            plain(grant.text("scope")?),
            plain(&uses(grant)),
            plain(&match grant.text("state")? {
                "active" => until(grant.time("expires_at")?),
                ended => ended.to_owned(),
            }),
            Line::of(Style::Strong, grant.action()?.0).clip(20),
            grant.summary(Kind::Approval)?,
        ];
        Ok((grant.id()?, cells))
    };
    let grants = listing::collect(client, &path, ALL_PAGES, row).await?;
    if grants.is_empty() {
        remark(
            Sheet::new().line(Line::of(Style::Plain, if all { "No grants." } else { "No active grants." })),
        );
        return Ok(());
    }
    table::print(&["ID", "AGENT", "SCOPE", "USES", "LEFT", "ACTION", "SUMMARY"], grants)
}

fn uses(grant: Record<'_>) -> String {
    let number = |key| grant.0.get(key).and_then(Json::as_integer);
    let limit = number("max_uses").map(|limit| format!("/{limit}"));
    format!("{}{}", number("uses").unwrap_or(0), limit.unwrap_or_default())
}

pub async fn show(client: &Client, typed: &str, json: bool) -> Result<()> {
    let id = listing::resolve(client, "grant", typed, &[(EVERY, ALL_PAGES)]).await?;
    let body = client.get_patiently(&format!("/v1/grants/{id}")).await?;
    let found = client::parse(&body)?;
    if json {
        return print_json(&found);
    }
    let grant = Record(&found);
    let (name, arguments) = grant.action()?;
    let state = match grant.text("state")? {
        "active" => format!("active, {} left", until(grant.time("expires_at")?)),
        ended => ended.to_owned(),
    };
    let heading =
        format!(" from {}, {} ago: {state}", grant.text("granted_by")?, since(grant.time("created_at")?));
    let covers = present::grant_covers(grant.word("scope")?, grant.text("agent")?, name, &grant.binding()?);

    let mut sheet = Sheet::new();
    sheet
        .line(Line::of(Style::Strong, &format!("Grant {}", ids::short(id))).and(Style::Plain, &heading))
        .gap();
    sheet.section("covers", [Line::of(Style::Plain, &covers)]);
    drawing::action(&mut sheet, name, &present::action(Kind::Approval, name, arguments));
    sheet.section("uses", [Line::of(Style::Plain, &uses(grant))]);
    print(sheet.section("first ask", [Line::of(Style::Plain, grant.text("ask_id")?)]))
}

pub async fn revoke(client: &Client, typed: &str, json: bool) -> Result<()> {
    let id = listing::resolve(client, "grant", typed, &[(EVERY, ALL_PAGES)]).await?;
    let body = client.delete(&format!("/v1/grants/{id}")).await?;
    let reply = client::parse(&body)?;
    if json {
        return print_json(reply.get("grant").context(NOT_ASKD)?);
    }
    let approvals = reply.get("revoked").and_then(Json::as_integer).and_then(|it| it.try_into().ok());
    let approvals = present::count(approvals.context(NOT_ASKD)?, "unconsumed approval");
    print_sentence(&format!("Revoked grant {}, and {approvals} with it.", ids::short(id)))
}
