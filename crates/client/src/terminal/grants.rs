//! `askd grants`.

use anyhow::Result;
use askd_core::api::Grant;
use askd_core::json::JsonText;
use askd_core::model::{Decision, Filter, GrantState, Kind, StringEnum as _};
use askd_core::present;
use serde::Deserialize;
use uuid::Uuid;

use super::ask_view::summary;
use super::layout::{Layout, Stream};
use super::line::{Line, Style};
use super::{
    drawing, eprint_sentence, ids, print, print_json, print_json_list, print_json_reply, print_sentence,
    table, time_since, time_until,
};
use crate::client::{ALL_PAGES, Client};

pub async fn list(client: &Client, filter: &Filter, all: bool, json: bool) -> Result<()> {
    let list = client.grants(filter, (!all).then_some(GrantState::Active));
    if json {
        return print_json_list(list).await;
    }
    let row = |grant: Grant| {
        let cells = vec![
            Line::plain(&grant.agent).clip(16),
            Line::plain(if grant.decision == Decision::Deny { "denial" } else { grant.scope.as_str() }),
            Line::plain(&uses(&grant)),
            match grant.state {
                GrantState::Active => Line::plain(&time_until(grant.expires_at)),
                ended => Line::plain(ended.as_str()),
            },
            Line::of(Style::Strong, &grant.action.name).clip(20),
            match grant.pattern.is_wide() {
                true => Line::plain(&present::pattern_covers(&grant.pattern, &grant.action.name)),
                false => summary(Kind::Approval, &grant.action.name, &grant.action.arguments),
            },
        ];
        (grant.id, cells)
    };
    let rows = list.collect(ALL_PAGES, row).await?.items;
    if rows.is_empty() {
        eprint_sentence(
            Style::Plain,
            if all { "There are no grants." } else { "There are no active grants." },
        );
        return Ok(());
    }
    table::print(&["ID", "AGENT", "SCOPE", "USES", "LEFT", "ACTION", "SUMMARY"], rows)
}

fn uses(grant: &Grant) -> String {
    format!("{}{}", grant.uses, grant.max_uses.map(|limit| format!("/{limit}")).unwrap_or_default())
}

async fn resolve(client: &Client, id: &str) -> Result<Uuid> {
    ids::resolve("grant", id, &[(client.grants(&Filter::default(), None), ALL_PAGES)]).await
}

pub async fn show(client: &Client, id: &str, json: bool) -> Result<()> {
    let call = client.grant(resolve(client, id).await?);
    if json {
        return print_json_reply(call).await;
    }
    let grant = call.send().await?;
    let state = match grant.state {
        GrantState::Active => format!("active, {} left", time_until(grant.expires_at)),
        ended => ended.as_str().to_owned(),
    };
    let heading = Line::of(Style::Strong, &format!("Grant {}", ids::short(grant.id))).and(
        Style::Plain,
        &format!(" from {}, {} ago: {state}", grant.granted_by, time_since(grant.created_at)),
    );
    let name = &grant.action.name;
    let covers = present::grant_covers(
        grant.decision,
        grant.scope,
        &grant.pattern,
        &grant.agent,
        name,
        &grant.binding,
    );

    let mut layout = Layout::streaming(Stream::Stdout);
    layout.line(heading).gap().section("covers", [Line::plain(&covers)]);
    drawing::action(
        &mut layout,
        name,
        &present::action(Kind::Approval, name, &grant.action.arguments.to_json()),
    );
    layout.section("uses", [Line::plain(&uses(&grant))]);
    print(layout.section("first ask", [Line::plain(&grant.ask_id.to_string())]))
}

pub async fn revoke(client: &Client, id: &str, json: bool) -> Result<()> {
    #[derive(Deserialize)]
    struct Exact {
        grant: JsonText,
    }

    let id = resolve(client, id).await?;
    let call = client.revoke_grant(id);
    if json {
        return print_json(&call.read_as::<Exact>().send().await?.grant);
    }
    let approvals = present::count(call.send().await?.revoked, "unconsumed approval");
    print_sentence(&format!("Revoked grant {}, and {approvals} with it.", ids::short(id)))
}
