//! The settings of `askd serve`. Each has a flag and an environment variable.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use askd_core::json::NESTING_CEILING;
use askd_core::model::Limits;
use askd_core::model::limits::DAY_SECONDS;
use askd_core::public_url::PublicUrl;
use axum::http::{HeaderValue, Uri};
use clap::builder::RangedI64ValueParser;

use super::database::DatabaseArgs;
use super::sign_on::SignOnArgs;
use crate::feed::FeedSettings;
use crate::notify::email::EmailArgs;
use crate::slack::SlackArgs;
use crate::store::{Capacity, Maintenance};
use crate::web::ServerSettings;

fn within(min: i64, max: i64) -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(min..=max)
}

fn positive() -> RangedI64ValueParser<u32> {
    within(1, i32::MAX.into())
}

fn days(text: &str) -> Result<Duration, &'static str> {
    let days = text.parse().ok().filter(|days: &f64| *days > 0.0 && *days <= 36_500.0);
    days.map(|days| Duration::from_secs(DAY_SECONDS.into()).mul_f64(days))
        .ok_or("must be a number of days above 0 and up to 36500; leave it unset to keep text for ever")
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Settings {
    /// Listen on this address
    #[arg(long, env = "ASKD_LISTEN", default_value = "127.0.0.1:8080", value_name = "HOST:PORT")]
    pub(super) listen: String,
    /// Serve only /metrics on this second address, without requiring a key [default: none]
    #[arg(long, env = "ASKD_METRICS_LISTEN", value_name = "HOST:PORT")]
    pub(super) metrics_listen: Option<String>,
    /// Use this public address of askd in links and for the inbox's cookie [default: the listening address]
    #[arg(long, env = "ASKD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// Set the root key, which must have 32 characters or more [default: generated on the first start]
    #[arg(
        long,
        env = "ASKD_ROOT_KEY",
        hide_env_values = true,
        allow_hyphen_values = true,
        value_name = "KEY"
    )]
    pub(super) root_key: Option<String>,
    /// Sign receipts with this Ed25519 key, given as PEM or base64 [default: a key kept in the database]
    #[arg(
        long,
        env = "ASKD_SIGNING_KEY",
        hide_env_values = true,
        allow_hyphen_values = true,
        value_name = "KEY"
    )]
    pub(super) signing_key: Option<String>,
    /// Read the signing key from this file
    #[arg(long, env = "ASKD_SIGNING_KEY_FILE", value_name = "FILE")]
    pub(super) signing_key_file: Option<PathBuf>,
    /// Put this name in the `iss` claim of receipts and checkpoints
    #[arg(long, env = "ASKD_ISSUER", default_value = "askd", value_name = "NAME")]
    pub(super) issuer: String,
    /// Let web pages from these origins call the API. Separate the origins with commas
    #[arg(long, env = "ASKD_CORS_ORIGINS", value_delimiter = ',', value_name = "ORIGINS")]
    cors_origins: Vec<String>,
    /// Let webhooks and push messages be sent to these private or loopback ranges, such as 10.1.0.0/16. Separate the
    /// ranges with commas
    #[arg(long, env = "ASKD_WEBHOOK_ALLOW", value_delimiter = ',', value_name = "CIDRS")]
    pub(super) webhook_allow: Vec<String>,
    /// Erase the text of an ask this many days after it ends [default: never]
    #[arg(long, env = "ASKD_RETENTION_DAYS", value_parser = days, value_name = "DAYS")]
    retention_days: Option<Duration>,
    /// Log at this level or with this filter, such as `warn` or `info,askd=debug`
    #[arg(long, env = "ASKD_LOG", default_value = "info", value_name = "FILTER")]
    pub log: String,
    /// Write the log in this format
    #[arg(long, env = "ASKD_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    pub log_format: LogFormat,

    #[command(flatten)]
    pub(super) database: DatabaseArgs,
    /// Use this many database connections for reads. A replica opens up to seven more for other work
    #[arg(long, env = "ASKD_DATABASE_READERS", default_value_t = 4, value_parser = within(1, 64), value_name = "N")]
    database_readers: u32,

    #[command(flatten)]
    pub(super) limits: LimitArgs,
    #[command(flatten)]
    pub(super) times: TimeArgs,
    #[command(flatten)]
    pub(super) sign_on: SignOnArgs,
    #[command(flatten)]
    pub(super) slack: SlackArgs,
    #[command(flatten)]
    pub(super) email: EmailArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub(super) struct LimitArgs {
    /// Limit a request's body to this many bytes
    #[arg(long, env = "ASKD_MAX_BODY_BYTES", default_value_t = 4 << 20, value_parser = within(256, 64 << 20), value_name = "N")]
    max_body_bytes: u32,
    /// Limit the JSON in a request's body to this many levels of nesting
    #[arg(long, env = "ASKD_MAX_NESTING", default_value_t = 64, value_parser = within(4, NESTING_CEILING as i64), value_name = "N")]
    max_nesting: u32,
    /// Limit an ask's title to this many characters
    #[arg(long, env = "ASKD_MAX_TITLE_CHARS", default_value_t = 1_000, value_parser = positive(), value_name = "N")]
    max_title_chars: u32,
    /// Limit a binding or a filter to this many entries
    #[arg(long, env = "ASKD_MAX_BINDING_ENTRIES", default_value_t = 32, value_parser = within(1, 1024), value_name = "N")]
    max_binding_entries: u32,
    /// Limit each key and each value in a binding to this many bytes
    #[arg(long, env = "ASKD_MAX_BINDING_BYTES", default_value_t = 4_096, value_parser = positive(), value_name = "N")]
    max_binding_bytes: u32,
    /// Limit an ask's ttl_seconds and use_within_seconds to this many seconds
    #[arg(long, env = "ASKD_MAX_TTL_SECONDS", default_value_t = 30 * DAY_SECONDS, value_parser = positive(), value_name = "N")]
    max_ttl_seconds: u32,
    /// Limit a request's `wait` parameter to this many seconds
    #[arg(long, env = "ASKD_MAX_WAIT_SECONDS", default_value_t = 300, value_parser = positive(), value_name = "N")]
    max_wait_seconds: u32,
    /// Limit each agent to this many pending asks
    #[arg(long, env = "ASKD_MAX_PENDING", default_value_t = 10_000, value_parser = positive(), value_name = "N")]
    max_pending: u32,
    /// Keep at most this many client connections open
    #[arg(long, env = "ASKD_MAX_CONNECTIONS", default_value_t = 20_000, value_parser = positive(), value_name = "N")]
    max_connections: u32,
    /// Let at most this many of one workspace's changes wait to be written
    #[arg(long, env = "ASKD_MAX_QUEUE", default_value_t = 2_048, value_parser = positive(), value_name = "N")]
    max_queue: u32,
    /// Let a stream resume if it is at most this many events behind. Otherwise it starts again from a snapshot
    #[arg(long, env = "ASKD_MAX_REPLAY", default_value_t = 100_000, value_parser = positive(), value_name = "N")]
    max_replay: u32,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Times")]
pub(super) struct TimeArgs {
    /// Give a client this many seconds to send a request's headers. An idle connection also closes after this time
    #[arg(long, env = "ASKD_HEADER_TIMEOUT_SECONDS", default_value_t = 10, value_parser = positive(), value_name = "N")]
    header_timeout_seconds: u32,
    /// Give a client this many seconds to send a request's body
    #[arg(long, env = "ASKD_BODY_TIMEOUT_SECONDS", default_value_t = 30, value_parser = positive(), value_name = "N")]
    body_timeout_seconds: u32,
    /// Drop a client that reads nothing of a response or stream for this many seconds
    #[arg(long, env = "ASKD_SEND_TIMEOUT_SECONDS", default_value_t = 30, value_parser = positive(), value_name = "N")]
    send_timeout_seconds: u32,
    /// Send a heartbeat on each stream at this interval, in seconds
    #[arg(long, env = "ASKD_HEARTBEAT_SECONDS", default_value_t = 15, value_parser = positive(), value_name = "N")]
    heartbeat_seconds: u32,
    /// Let a stream ticket be used to connect for this many seconds
    #[arg(long, env = "ASKD_TICKET_SECONDS", default_value_t = 60, value_parser = positive(), value_name = "N")]
    pub(super) ticket_seconds: u32,
    /// Wait at least this many milliseconds between checks for overdue asks
    #[arg(long, env = "ASKD_SWEEP_MILLIS", default_value_t = 250, value_parser = positive(), value_name = "N")]
    sweep_millis: u32,
}

impl Settings {
    pub(super) fn limits(&self) -> Limits {
        let limits = &self.limits;
        Limits {
            body_bytes: limits.max_body_bytes as usize,
            nesting: limits.max_nesting as usize,
            title_chars: limits.max_title_chars as usize,
            binding_entries: limits.max_binding_entries as usize,
            binding_bytes: limits.max_binding_bytes as usize,
            ttl_seconds: limits.max_ttl_seconds,
            wait_seconds: limits.max_wait_seconds,
        }
    }

    pub(super) fn capacity(&self) -> Capacity {
        let LimitArgs { max_queue, max_pending, .. } = self.limits;
        Capacity { readers: self.database_readers as usize, max_queue: max_queue as usize, max_pending }
    }

    pub(super) fn maintenance(&self) -> Maintenance {
        Maintenance {
            sweep_every: Duration::from_millis(self.times.sweep_millis.into()),
            retention: self.retention_days,
        }
    }

    pub(super) fn feed(&self) -> FeedSettings {
        FeedSettings {
            heartbeat: seconds(self.times.heartbeat_seconds),
            max_replay: self.limits.max_replay.into(),
        }
    }

    pub(super) fn server(&self) -> ServerSettings {
        ServerSettings {
            max_connections: self.limits.max_connections as usize,
            header_timeout: seconds(self.times.header_timeout_seconds),
            send_timeout: seconds(self.times.send_timeout_seconds),
        }
    }

    pub(super) fn body_timeout(&self) -> Duration {
        seconds(self.times.body_timeout_seconds)
    }

    pub(super) fn public_url(&self) -> anyhow::Result<Option<PublicUrl>> {
        let given = self.public_url.as_deref().map(str::trim).filter(|given| !given.is_empty());
        given
            .map(|given| {
                PublicUrl::parse(given).map_err(|why| anyhow::anyhow!("ASKD_PUBLIC_URL is not valid: {why}"))
            })
            .transpose()
    }

    /// Returns the CORS origins in the form that browsers send. Any other form would silently match no page.
    pub(super) fn origins(&self) -> anyhow::Result<Vec<HeaderValue>> {
        let origin = |given: &str| {
            let advice = || {
                format!(
                    "ASKD_CORS_ORIGINS has {given:?}, which is not an origin such as https://portal.example.com"
                )
            };
            let uri: Uri = given.to_ascii_lowercase().parse().with_context(advice)?;
            let (scheme, host) = uri.scheme_str().zip(uri.authority()).with_context(advice)?;
            ensure!(uri.path() == "/" && uri.query().is_none() && !given.contains(['*', '@', '#']), advice());
            let default_port = if scheme == "https" { ":443" } else { ":80" };
            let host = host.as_str().strip_suffix(default_port).unwrap_or(host.as_str());
            Ok(HeaderValue::try_from(format!("{scheme}://{host}"))?)
        };
        self.cors_origins
            .iter()
            .map(|given| given.trim())
            .filter(|given| !given.is_empty())
            .map(origin)
            .collect()
    }
}
