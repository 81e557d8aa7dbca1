//! `askd notifications`, with which a person sees and switches their own channels.

use anyhow::Result;
use askd_core::api::{Me, Preferences};
use askd_core::model::{Channel, StringEnum as _};
use askd_core::present::count;

use super::{devices, print_json_reply, print_sentence};
use crate::client::Client;

pub async fn show(client: &Client, json: bool) -> Result<()> {
    if json {
        return print_json_reply(client.me()).await;
    }
    print_channels(client, client.me().send().await?).await
}

/// Switches `channels` off or on, and leaves the others as they are.
pub async fn set_muted(client: &Client, channels: &[Channel], is_muted: bool, json: bool) -> Result<()> {
    let before = client.me().send().await?.principal.muted;
    let ends_muted =
        |channel: &Channel| if channels.contains(channel) { is_muted } else { before.contains(channel) };
    let call = client
        .set_preferences(&Preferences { muted: Channel::ALL.iter().copied().filter(ends_muted).collect() });
    if json {
        return print_json_reply(call).await;
    }
    print_channels(client, call.send().await?).await
}

async fn print_channels(client: &Client, Me { principal: me, .. }: Me) -> Result<()> {
    let state = |channel| if me.muted.contains(&channel) { "off" } else { "on" };
    let address =
        me.email.as_ref().map_or("You have no address; an admin can set one".to_owned(), |address| {
            format!("Your address is {address}")
        });
    print_sentence(&format!("Email is {}. {address}.", state(Channel::Email)))?;
    let devices = client.devices(None, None).send().await?.items;
    let advice = if devices.is_empty() { "; add one in the inbox" } else { "" };
    print_sentence(&format!(
        "Push is {}. You have {}{advice}.",
        state(Channel::Push),
        count(devices.len(), "device")
    ))?;
    devices::print(&devices)
}
