//! `askd workspaces`.

use anyhow::Result;
use askd_core::api::Workspace;

use super::line::Line;
use super::{print_json_list, table};
use crate::client::{ALL_PAGES, Client};

pub async fn list(client: &Client, json: bool) -> Result<()> {
    if json {
        return print_json_list(client.workspaces()).await;
    }
    let row = |it: Workspace| {
        [it.name, it.principals.to_string(), it.pending.to_string()].map(|cell| Line::plain(&cell)).to_vec()
    };
    table::print_whole(
        &["NAME", "PRINCIPALS", "PENDING"],
        client.workspaces().collect(ALL_PAGES, row).await?.items,
    )
}
