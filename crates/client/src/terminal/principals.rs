//! `askd suspend` and `askd resume`.

use anyhow::{Context as _, Result};
use askd_core::json::Json;
use askd_core::present;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{listing, print_json, print_sentence};
use crate::client::{self, Client, NOT_ASKD};

pub async fn set_suspended(
    client: &Client,
    workspace: Option<&str>,
    name: &str,
    suspended: bool,
    json: bool,
) -> Result<()> {
    let (encoded, verb) =
        (utf8_percent_encode(name, NON_ALPHANUMERIC), if suspended { "suspend" } else { "resume" });
    let path = format!("/v1/principals/{encoded}/{verb}?{}", listing::parameter("workspace", workspace));
    let body = client.post(&path, &Json::object([])).await?;
    let reply = client::parse(&body)?;
    if json {
        return print_json(&reply);
    }
    let count = |key, noun| {
        let number = reply.get(key).and_then(Json::as_integer).and_then(|it| it.try_into().ok());
        anyhow::Ok(present::count(number.context(NOT_ASKD)?, noun))
    };
    print_sentence(&match (suspended, reply.get("replayed") == Some(&Json::Bool(true))) {
        (true, false) => {
            let (asks, grants) = (count("revoked", "ask")?, count("grants_revoked", "grant")?);
            format!("Suspended {name}, and ended {asks} and {grants}.")
        }
        (true, true) => format!("{name} was suspended already."),
        (false, false) => format!("Resumed {name}."),
        (false, true) => format!("{name} was not suspended."),
    })
}
