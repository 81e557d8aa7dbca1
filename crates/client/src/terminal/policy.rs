//! `askd policy apply`, `show`, `check`, `init` and `suggest`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use askd_core::api::PolicyApplied;
use askd_core::json::{self, JsonText};
use askd_core::policy::{Definition, file, preset};
use askd_core::present;

use super::line::Style;
use super::{
    eprint_sentence, print_json, print_json_reply, print_sentence, warn_of_empty_groups, write_stdout,
};
use crate::client::{Client, Error};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// Reads and checks the rules in a file.
pub fn read(path: &Path) -> Result<Definition> {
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

pub fn init_coding(run_project_code: bool) -> Result<()> {
    write_stdout(&preset::coding(run_project_code))
}

pub fn check(path: &Path) -> Result<()> {
    let definition = read(path)?;
    print_sentence(&format!(
        "Valid: {}, {}",
        present::count(definition.rules.len(), "rule"),
        definition.digest()
    ))
}

pub async fn apply(client: &Client, definition: Definition, json: bool) -> Result<()> {
    let reply = client.apply_policy(&definition).read_as::<JsonText>().send().await?;
    let PolicyApplied { policy, replayed, empty_groups } =
        json::from_bytes(reply.as_str().as_bytes()).map_err(Error::unexpected)?;
    let (version, count) = (policy.version, present::count(policy.rules.len(), "rule"));
    match (json, replayed) {
        (true, _) => print_json(&reply),
        (_, true) => {
            print_sentence(&format!("Nothing has changed: version {version} stays in force, with {count}."))
        }
        (_, false) => print_sentence(&format!("Version {version} is in force, with {count}.")),
    }?;
    warn_of_empty_groups(&empty_groups);
    Ok(())
}

pub async fn show(client: &Client, version: Option<u32>, json: bool) -> Result<()> {
    let call = client.policy(version);
    if json {
        return print_json_reply(call).await;
    }
    let policy = call.send().await?;
    let definition = Definition { rules: policy.rules, programs: policy.programs };
    // The digests differ if a rule has a field that this client dropped. Applying such a file would change the policy.
    ensure!(
        policy.digest.is_none_or(|digest| digest == definition.digest()),
        "this askd is too old to show the server's rules; use --json"
    );
    let heading = match policy.created_by.zip(policy.created_at) {
        Some((by, at)) => format!("Version {}, applied by {by} at {at}", policy.version),
        None => "No policy has been applied.".to_owned(),
    };
    let toml = present::policy_file(&definition);
    write_stdout(&format!("# {}\n{toml}", present::visible(&heading)))
}

/// Prints the suggestions as rules that can be added to the end of a policy's file.
pub async fn suggest(client: &Client, json: bool) -> Result<()> {
    let call = client.policy_suggestions();
    if json {
        return print_json_reply(call).await;
    }
    let found = call.send().await?;
    for suggestion in &found.items {
        let (saved, rule) =
            (present::count(suggestion.prompts_saved, "prompt"), present::suggested_rule(suggestion));
        write_stdout(&format!("\n# This would have saved {saved}.{rule}"))?;
    }
    let (suggestions, approvals) =
        (present::count(found.items.len(), "suggestion"), present::count(found.approvals_read, "approval"));
    eprint_sentence(
        Style::Plain,
        &format!("askd has {suggestions}, from the latest {approvals} that people gave."),
    );
    Ok(())
}
