//! Slack's settings. No error quotes a value, since a token may have been put in the wrong one.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use askd_core::json::Json;
use askd_core::model::Secret;
use askd_core::model::fields::Field;
use askd_core::model::key::{DEFAULT_WORKSPACE, read_name, read_workspace_name};
use askd_core::net::is_private;
use reqwest::Url;

const API_URL: &str = "https://slack.com/api";

#[derive(clap::Args)]
#[command(next_help_heading = "Slack")]
pub(crate) struct SlackArgs {
    /// Receive button presses with this app-level token (xapp-…), which needs the scope connections:write
    #[arg(long, env = "ASKD_SLACK_APP_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    slack_app_token: Option<String>,
    /// Post messages with this bot token (xoxb-…)
    #[arg(long, env = "ASKD_SLACK_BOT_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    slack_bot_token: Option<String>,
    /// Post in the channel with this id, such as C0123456789
    #[arg(long, env = "ASKD_SLACK_CHANNEL", value_name = "ID")]
    slack_channel: Option<String>,
    /// Let these Slack members answer as the named operators, such as U0123=alice,U0456=bob
    #[arg(long, env = "ASKD_SLACK_USERS", value_name = "PAIRS")]
    slack_users: Option<String>,
    /// Post the asks of this askd workspace
    #[arg(long, env = "ASKD_SLACK_WORKSPACE", default_value = DEFAULT_WORKSPACE, value_name = "NAME")]
    slack_workspace: String,
    /// Call Slack's Web API at this address
    #[arg(long, env = "ASKD_SLACK_API_URL", default_value = API_URL, value_name = "URL")]
    slack_api_url: String,
    /// Pause this many milliseconds after each post. The pauses after updates and notices scale with it
    #[arg(long, env = "ASKD_SLACK_POST_INTERVAL_MS", default_value_t = 1000, value_name = "MS")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=10_000))]
    slack_post_interval_ms: u64,
}

pub(crate) struct Config {
    pub(super) app_token: Secret,
    pub(super) bot_token: Secret,
    pub(super) channel: String,
    /// Operators' names, by member id.
    pub(super) users: HashMap<String, String>,
    pub(super) workspace_name: String,
    pub(super) api_url: Url,
    pub(super) post_interval: Duration,
}

/// Trims a setting. An empty value counts as unset, because a compose file passes an unset variable on as empty.
fn given(value: &str) -> Option<&str> {
    Some(value.trim()).filter(|value| !value.is_empty())
}

impl SlackArgs {
    /// Returns `None` if Slack is not configured.
    pub(crate) fn config(&self) -> anyhow::Result<Option<Config>> {
        let names = ["ASKD_SLACK_APP_TOKEN", "ASKD_SLACK_BOT_TOKEN", "ASKD_SLACK_CHANNEL"];
        let values = [&self.slack_app_token, &self.slack_bot_token, &self.slack_channel]
            .map(|value| value.as_deref().and_then(given));
        let users = self.slack_users.as_deref().and_then(given);
        let [Some(app_token), Some(bot_token), Some(channel)] = values else {
            let missing: Vec<_> = names
                .into_iter()
                .zip(values)
                .filter(|(_, value)| value.is_none())
                .map(|(name, _)| name)
                .collect();
            ensure!(
                missing.len() == names.len() && users.is_none(),
                "Slack is only partly configured: also set {}, or unset the other ASKD_SLACK_ settings",
                missing.join(" and ")
            );
            return Ok(None);
        };
        ensure!(
            is_id(channel, ['C', 'G']),
            "ASKD_SLACK_CHANNEL must be a channel's id, such as C0123456789, not its name. \
             It is at the bottom of the channel's details in Slack"
        );
        let workspace = given(&self.slack_workspace).unwrap_or(DEFAULT_WORKSPACE);
        Ok(Some(Config {
            app_token: token(app_token, "xapp-")
                .context("ASKD_SLACK_APP_TOKEN must be an app-level token, which begins with xapp-")?,
            bot_token: token(bot_token, "xoxb-")
                .context("ASKD_SLACK_BOT_TOKEN must be a bot token, which begins with xoxb-")?,
            channel: channel.to_owned(),
            users: users.map(read_users).transpose()?.unwrap_or_default(),
            workspace_name: read_workspace_name(Field::new(Json::string(workspace), ""))
                .ok()
                .context("ASKD_SLACK_WORKSPACE must be the name of a workspace in askd, such as default")?,
            api_url: api_url(given(&self.slack_api_url).unwrap_or(API_URL)).context(
                "ASKD_SLACK_API_URL must be an https URL with no query or user; http is only for this machine",
            )?,
            post_interval: Duration::from_millis(self.slack_post_interval_ms),
        }))
    }
}

fn token(text: &str, prefix: &str) -> Option<Secret> {
    (text.starts_with(prefix) && text.bytes().all(|byte| byte.is_ascii_graphic())).then(|| Secret::new(text))
}

fn is_id(text: &str, kinds: [char; 2]) -> bool {
    text.len() > 1
        && text.starts_with(kinds)
        && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

fn api_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_plain = url.username().is_empty() && url.password().or(url.query()).or(url.fragment()).is_none();
    (is_private(&url) && is_plain).then_some(url)
}

fn read_users(text: &str) -> anyhow::Result<HashMap<String, String>> {
    let mut users = HashMap::new();
    for (entry, place) in text.split([',', '\n']).filter_map(given).zip(1..) {
        let pair = entry.split_once('=').and_then(|(id, name)| {
            // A second `=` means that two entries were separated by something other than a comma.
            let name = given(name).filter(|name| !name.contains('='))?;
            let name = read_name(Field::new(Json::string(name), "")).ok()?;
            Some((given(id).filter(|id| is_id(id, ['U', 'W']))?, name))
        });
        let Some((id, name)) = pair else {
            bail!(
                "entry {place} of ASKD_SLACK_USERS must be a Slack member id and an operator's name, such as \
                 U0123=alice, with commas between entries"
            );
        };
        ensure!(users.insert(id.to_owned(), name).is_none(), "ASKD_SLACK_USERS has {id} twice");
    }
    ensure!(!users.is_empty(), "ASKD_SLACK_USERS names nobody; give pairs such as U0123=alice");
    Ok(users)
}
