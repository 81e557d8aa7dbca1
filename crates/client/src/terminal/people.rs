//! `askd people` and `askd whoami`.

use anyhow::Result;
use askd_core::api::{Me, NewInvitation, Page, Principal, PrincipalUpdate, PrincipalUpdated};
use askd_core::json::{Json, JsonText};
use askd_core::model::StringEnum as _;
use askd_core::present::{self, count};

use super::layout::Layout;
use super::line::{Line, Style};
use super::{
    devices, ids, keys, print, print_json, print_json_list, print_json_reply, print_secret, print_sentence,
    table, time_until,
};
use crate::client::{ALL_PAGES, Client};

pub async fn list(client: &Client, workspace: Option<&str>, json: bool) -> Result<()> {
    let list = client.principals(workspace);
    if json {
        return print_json_list(list).await;
    }
    let row = |it: Principal| {
        let (groups, email) = (it.groups.join(","), it.email.as_deref().unwrap_or_default());
        [&it.name, it.role.as_str(), &groups, email]
            .map(Line::plain)
            .into_iter()
            .chain([access(&it)])
            .collect()
    };
    table::print_whole(
        &["NAME", "ROLE", "GROUPS", "EMAIL", "ACCESS"],
        list.collect(ALL_PAGES, row).await?.items,
    )
}

pub async fn show(client: &Client, workspace: Option<&str>, name: &str, json: bool) -> Result<()> {
    let principal = client.principal(name, workspace);
    let (keys, devices) = (client.keys_of(name, workspace), client.devices(Some(name), workspace));
    if json {
        let principal = principal.read_as::<JsonText>().send().await?;
        let (keys, devices) =
            (keys.all_json().await?, devices.read_as::<Page<JsonText>>().send().await?.items);
        let [keys, devices] =
            [&keys, &devices].map(|items| Json::Array(items.iter().map(JsonText::to_json).collect()));
        return print_json(&Json::object([
            ("principal", principal.to_json()),
            ("keys", keys),
            ("devices", devices),
        ]));
    }
    print(&describe(&principal.send().await?))?;
    let keys = keys.all().await?;
    if !keys.is_empty() {
        print_sentence("")?;
        keys::print_of_one(&keys)?;
    }
    devices::print(&devices.send().await?.items)
}

pub async fn whoami(client: &Client, json: bool) -> Result<()> {
    if json {
        return print_json_reply(client.me()).await;
    }
    let Me { principal, only, key, .. } = client.me().send().await?;
    let key = key.map(|key| {
        [Some(ids::short(key.id)), key.label].into_iter().flatten().collect::<Vec<_>>().join(", ")
    });
    let mut layout = describe(&principal);
    layout
        .section("key", key.as_deref().map(Line::plain))
        .section("only", only.map(|only| Line::plain(&present::compact(&only.to_json()))))
        .section("server", [Line::plain(&client.address())]);
    print(&layout)
}

pub async fn invite(client: &Client, new: &NewInvitation, json: bool) -> Result<()> {
    let call = client.invite(new);
    if json {
        return print_json_reply(call).await;
    }
    let invitation = call.send().await?;
    let (left, id) = (time_until(invitation.expires_at), ids::short(invitation.key_id));
    let note = format!(
        "Send this link to {} only. It is shown only now, and works once in the next {left}. To withdraw it, revoke key \
         {id}.",
        new.name
    );
    print_secret(&note, &invitation.url)
}

pub async fn set(
    client: &Client,
    workspace: Option<&str>,
    name: &str,
    update: &PrincipalUpdate,
    json: bool,
) -> Result<()> {
    let call = client.update_principal(name, workspace, update);
    if json {
        return print_json_reply(call).await;
    }
    let PrincipalUpdated { principal, replayed, revoked, grants_revoked } = call.send().await?;
    print_sentence(&match (replayed, revoked + grants_revoked) {
        (true, _) => "Nothing has changed.".to_owned(),
        (false, 0) => format!("Changed {name}."),
        (false, _) => {
            format!(
                "Changed {name}, and ended {} and {}.",
                count(revoked, "approval"),
                count(grants_revoked, "grant")
            )
        }
    })?;
    print(&describe(&principal))
}

fn describe(it: &Principal) -> Layout {
    let list = |items: &[String]| (!items.is_empty()).then(|| Line::plain(&items.join(", ")));
    let muted: Vec<_> = it.muted.iter().map(|channel| channel.as_str().to_owned()).collect();
    let mut layout = Layout::new();
    layout
        .section("name", [Line::of(Style::Strong, &it.name)])
        .section("role", [Line::plain(it.role.as_str())])
        .section("workspace", [Line::plain(&it.workspace)])
        .section("groups", list(&it.groups))
        .section("email", list(it.email.as_slice()))
        .section("aliases", list(&it.aliases))
        .section("muted", list(&muted))
        .section("access", [access(it)]);
    layout
}

/// The ways in which the principal can come in.
fn access(it: &Principal) -> Line {
    let keys = (it.keys > 0).then(|| count(it.keys as usize, "key"));
    let ways: Vec<_> = it.account_id.map(|_| "sign-on".to_owned()).into_iter().chain(keys).collect();
    match (it.suspended, ways.is_empty()) {
        (true, _) => Line::of(Style::Bad, "suspended"),
        (false, true) => Line::of(Style::Faint, if it.invited { "invited" } else { "none" }),
        (false, false) => Line::of(Style::Good, &ways.join(", ")),
    }
}
