//! Listing and removing the devices that get a person's Web Push messages.

use anyhow::Result;
use askd_core::api::Device;

use super::ids::{self, IdArgument};
use super::line::{Line, Style};
use super::{print_json_reply, print_sentence, table, time_since};
use crate::client::Client;

/// Prints a table after a blank line, or nothing if there are no devices.
pub(super) fn print(devices: &[Device]) -> Result<()> {
    if devices.is_empty() {
        return Ok(());
    }
    let row = |device: &Device| {
        let added = format!("{} ago", time_since(device.created_at));
        let state =
            device.error.as_ref().map_or(Line::of(Style::Good, "ok"), |error| Line::of(Style::Bad, error));
        let cells = [device.label.as_deref().unwrap_or_default(), &device.service, &added].map(Line::plain);
        (device.id, cells.into_iter().chain([state]).collect())
    };
    print_sentence("")?;
    table::print_whole(
        &["DEVICE", "LABEL", "SERVICE", "ADDED", "STATE"],
        table::with_ids(devices.iter().map(row).collect()),
    )
}

pub async fn remove(
    client: &Client,
    workspace: Option<&str>,
    name: &str,
    id: &str,
    json: bool,
) -> Result<()> {
    let digits = match IdArgument::parse(id)? {
        IdArgument::Whole(id) => id.simple().to_string(),
        IdArgument::Suffix(digits) => digits,
    };
    let theirs = client.devices(Some(name), workspace).send().await?.items;
    let id = ids::only_match(&format!("device of {name}"), &digits, theirs.iter().map(|it| it.id).collect())?;
    let call = client.remove_device(id);
    if json {
        return print_json_reply(call).await;
    }
    print_sentence(&format!("Removed device {} of {}.", ids::short(id), call.send().await?.name))
}
