//! `askd suspend` and `askd resume`.

use anyhow::Result;
use askd_core::present::count;

use super::{print_json_reply, print_sentence};
use crate::client::Client;

pub async fn set_suspended(
    client: &Client,
    workspace: Option<&str>,
    name: &str,
    suspended: bool,
    json: bool,
) -> Result<()> {
    let call = if suspended { client.suspend(name, workspace) } else { client.resume(name, workspace) };
    if json {
        return print_json_reply(call).await;
    }
    let reply = call.send().await?;
    print_sentence(&match (suspended, reply.replayed) {
        (true, false) => {
            let (asks, grants) = (count(reply.revoked, "ask"), count(reply.grants_revoked, "grant"));
            format!("Suspended {name}, and ended {asks} and {grants}.")
        }
        (true, true) => format!("{name} was suspended already."),
        (false, false) => format!("Resumed {name}."),
        (false, true) => format!("{name} was not suspended."),
    })
}
