//! `askd policy apply`, `show` and `check`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use askd_core::json::Json;
use askd_core::model::fields::Field;
use askd_core::policy::{Rules, file};
use askd_core::present;

use super::record::Record;
use super::{listing, print_json, print_sentence, write_out};
use crate::client::{self, Client, NOT_ASKD};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// The rules of a file, checked.
pub fn read(path: &Path) -> Result<Rules> {
    let name = path.display();
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?),
    };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{name} is over the limit of {MAX_FILE_BYTES} bytes");
    let text = str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.with_context(|| format!("{name} is not UTF-8 text; save it as UTF-8"))?;
    file::read(text).map_err(|error| anyhow!("{name}:{error}"))
}

pub fn check(path: &Path) -> Result<()> {
    let rules = read(path)?;
    print_sentence(&format!("Valid: {}, {}", present::count(rules.0.len(), "rule"), rules.digest()))
}

fn version_of(reply: &Json<'_>) -> Result<i64> {
    reply.get("version").and_then(Json::as_integer).context(NOT_ASKD)
}

pub async fn apply(client: &Client, rules: &Rules, json: bool) -> Result<()> {
    let body = client.put("/v1/policy", &rules.to_json()).await?;
    let reply = client::parse(&body)?;
    if json {
        return print_json(&reply);
    }
    let (version, count) = (version_of(&reply)?, present::count(rules.0.len(), "rule"));
    print_sentence(&match reply.get("replayed") {
        Some(Json::Bool(true)) => {
            format!("Nothing has changed: version {version} stays in force, with {count}.")
        }
        _ => format!("Version {version} is in force, with {count}."),
    })
}

pub async fn show(client: &Client, version: Option<u32>, json: bool) -> Result<()> {
    let query = listing::parameter("version", version.map(|number| number.to_string()).as_deref());
    let body = client.get_patiently(&format!("/v1/policy?{query}")).await?;
    let reply = client::parse(&body)?;
    if json {
        return print_json(&reply);
    }
    let rules = Json::object([("rules", reply.get("rules").context(NOT_ASKD)?.clone())]);
    let rules = Rules::read(Field::new(rules, ""))
        .map_err(|_| anyhow!("this askd is too old to know the server's rules; use --json"))?;
    let policy = Record(&reply);
    let heading = match version_of(&reply)? {
        0 => "No policy has been applied.".to_owned(),
        version => {
            format!(
                "Version {version}, applied by {} at {}",
                policy.text("created_by")?,
                policy.text("created_at")?
            )
        }
    };
    let toml = file::write(&rules, |text| present::visible(text) == text);
    write_out(&format!("# {}\n{toml}", present::visible(&heading)))
}
