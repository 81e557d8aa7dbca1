//! libpq's connection parameters: which askd applies, which it can do without, and which it must refuse.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};

use super::syntax::{self, ENCODING_ADVICE};

enum Support {
    Applied,
    /// The parameter demands nothing of the connection, so askd can ignore it.
    Unused,
    /// Only these values are accepted, because they describe what askd does anyway. The text advises the user about any
    /// other value.
    Only(&'static [&'static str], &'static str),
}

use Support::{Applied, Only, Unused};

const REMOVE: &str = "remove it";
const VERIFY_INSTEAD: &str = "remove it, and set sslmode=verify-full so that the server is authenticated by its \
    certificate (with sslrootcert=FILE if its authority is not a public one)";

/// Each parameter's keyword, the environment variable that can supply it, and how far askd supports it.
const PARAMETERS: &[(&str, Option<&str>, Support)] = &[
    ("host", Some("PGHOST"), Applied),
    ("hostaddr", Some("PGHOSTADDR"), Applied),
    ("port", Some("PGPORT"), Applied),
    ("dbname", Some("PGDATABASE"), Applied),
    ("user", Some("PGUSER"), Applied),
    ("password", Some("PGPASSWORD"), Applied),
    ("passfile", Some("PGPASSFILE"), Applied),
    ("options", Some("PGOPTIONS"), Applied),
    ("application_name", Some("PGAPPNAME"), Applied),
    ("sslmode", Some("PGSSLMODE"), Applied),
    ("sslrootcert", Some("PGSSLROOTCERT"), Applied),
    ("sslcert", Some("PGSSLCERT"), Applied),
    ("sslkey", Some("PGSSLKEY"), Applied),
    ("channel_binding", Some("PGCHANNELBINDING"), Only(&["disable", "prefer"], VERIFY_INSTEAD)),
    ("require_auth", Some("PGREQUIREAUTH"), Only(&[], VERIFY_INSTEAD)),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"], VERIFY_INSTEAD)),
    (
        "requirepeer",
        Some("PGREQUIREPEER"),
        Only(&[], "remove it, and let only the server write to the socket's folder"),
    ),
    ("service", Some("PGSERVICE"), Only(&[], "remove it, and put the service's parameters in DATABASE_URL")),
    ("sslcrl", Some("PGSSLCRL"), Only(&[], REMOVE)),
    ("sslcrldir", Some("PGSSLCRLDIR"), Only(&[], REMOVE)),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow"], REMOVE)),
    ("sslsni", Some("PGSSLSNI"), Only(&["1"], REMOVE)),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Only(&["postgres"], REMOVE)),
    (
        "ssl_min_protocol_version",
        Some("PGSSLMINPROTOCOLVERSION"),
        Only(&["TLSv1", "TLSv1.1", "TLSv1.2"], "remove it, and set it on the server"),
    ),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Only(&["TLSv1.3"], REMOVE)),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"], REMOVE)),
    ("replication", None, Only(&["false", "off", "no", "0"], REMOVE)),
    (
        "target_session_attrs",
        Some("PGTARGETSESSIONATTRS"),
        // These values hold anyway, because askd fails to start on a server that takes no writes.
        Only(&["any", "read-write", "primary"], "remove it, since askd needs the primary"),
    ),
    ("max_protocol_version", None, Unused),
    ("load_balance_hosts", None, Unused),
    ("connect_timeout", None, Unused),
    ("client_encoding", None, Unused),
    ("fallback_application_name", None, Unused),
    ("keepalives", None, Unused),
    ("keepalives_idle", None, Unused),
    ("keepalives_interval", None, Unused),
    ("keepalives_count", None, Unused),
    ("tcp_user_timeout", None, Unused),
    ("sslcompression", None, Unused),
    ("sslpassword", None, Unused),
    ("sslkeylogfile", None, Unused),
    ("krbsrvname", None, Unused),
    ("gsslib", None, Unused),
    ("gssdelegation", None, Unused),
    ("servicefile", None, Unused),
];

pub(super) fn variables() -> impl Iterator<Item = &'static str> {
    PARAMETERS.iter().filter_map(|(_, variable, _)| *variable)
}

/// The parameters that askd applies, each from the URL or else from its variable. None is empty.
pub(super) fn resolve(url: &str) -> Result<BTreeMap<&'static str, String>> {
    let mut given = syntax::parse(url)?;
    let mut applied = BTreeMap::new();
    for (name, variable, support) in PARAMETERS {
        // libpq refuses an empty sslmode, which is likely to be a stricter one that was not filled in.
        let from_url = given.remove(*name).filter(|value| !value.is_empty() || *name == "sslmode");
        let (source, value) = match (from_url, variable) {
            (Some(value), _) => (format!("{name} in DATABASE_URL"), value),
            (None, Some(variable)) => match read_variable(variable)? {
                Some(value) => (variable.to_string(), value),
                None => continue,
            },
            (None, None) => continue,
        };
        match support {
            Applied => {
                check(name, &value, &source)?;
                applied.insert(*name, value);
            }
            Unused => tracing::warn!("askd does not use {source}"),
            Only(values, advice) => {
                ensure!(values.contains(&value.as_str()), "askd cannot do what {source} asks for; {advice}")
            }
        }
    }
    if let Some(name) = given.keys().next() {
        bail!(
            "DATABASE_URL has {name:?}, which is not a PostgreSQL connection parameter; correct it or remove it"
        );
    }
    if read_variable("PGREQUIRESSL")?.is_some_and(|value| value.starts_with('1')) {
        applied.entry("sslmode").or_insert("require".into());
    }
    Ok(applied)
}

fn read_variable(name: &str) -> Result<Option<String>> {
    let Some(value) = std::env::var_os(name) else { return Ok(None) };
    let value = value.into_string().ok().with_context(|| format!("{name} is not UTF-8"))?;
    Ok(Some(value).filter(|value| !value.trim().is_empty()))
}

fn check(name: &str, value: &str, source: &str) -> Result<()> {
    match name {
        "host" | "hostaddr" | "port" if value.contains(',') => bail!(
            "{source} is a list, and askd connects to one host; give the address that always leads to the primary"
        ),
        "hostaddr" => ensure!(value.parse::<std::net::IpAddr>().is_ok(), "{source} is not an IP address"),
        "port" => ensure!(
            value.parse::<std::num::NonZeroU16>().is_ok(),
            "{source} is not a number from 1 to 65535; correct it, or {ENCODING_ADVICE}"
        ),
        "sslmode" => ensure!(
            value.parse::<sqlx::postgres::PgSslMode>().is_ok(),
            "{source} must be disable, allow, prefer, require, verify-ca or verify-full"
        ),
        _ => {}
    }
    Ok(())
}
