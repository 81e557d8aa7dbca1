//! Feeding the verifier from a file or a server. An `Err` here means "could not check", never "tampered".

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use anyhow::{Context as _, Result, anyhow};

use super::chain::{Chain, Expected, Outcome};
use super::checkpoint::{Checkpoint, Envelope, Invalid};
use super::finding::{Fault, Finding};
use super::keys::PublicKeys;
use super::progress::Progress;
use super::records::{Record, Records};
use super::remote::{Pages, current_checkpoint};
use crate::client::Client;

/// Reads a checkpoint, a bare token, or the checkpoint of an export.
pub fn saved_checkpoint(path: &Path, keys: &PublicKeys) -> Result<Checkpoint> {
    let read = || {
        let mut records = Records::new(BufReader::new(File::open(path)?))?;
        let record = records.next()?.context("the file is empty")?;
        let checkpoint = if record.bytes.starts_with(b"{") {
            let json = record.parse().map_err(|cause| anyhow!("it {cause}"))?;
            Envelope::read(&json).and_then(|envelope| envelope.verify(keys))
        } else {
            Checkpoint::from_token(String::from_utf8_lossy(record.bytes).trim().trim_matches('"'), keys)
        };
        checkpoint.map_err(|invalid| anyhow!("it {invalid}"))
    };
    read().with_context(|| format!("cannot use the checkpoint in {}", path.display()))
}

pub fn verify_export(path: &Path, keys: &PublicKeys, expected: Expected) -> Result<Outcome> {
    let outcome = if path == "-" {
        check_export(io::stdin().lock(), keys, expected, true)
    } else {
        File::open(path).and_then(|file| check_export(BufReader::new(file), keys, expected, true))
    };
    outcome.with_context(|| format!("cannot read {}", path.display()))
}

pub(super) fn check_export(
    input: impl BufRead,
    keys: &PublicKeys,
    expected: Expected,
    show_progress: bool,
) -> io::Result<Outcome> {
    let mut records = Records::new(input)?;
    let mut chain = match first_line(records.next()?, keys).and_then(|signed| Chain::new(signed, expected)) {
        Ok(chain) => chain,
        Err(finding) => return Ok(Err(finding)),
    };
    let mut progress = Progress::start("Read", chain.length(), show_progress);
    while let Some(record) = records.next()? {
        chain.push(&record);
        progress.advance();
    }
    Ok(chain.finish())
}

fn first_line(record: Option<Record<'_>>, keys: &PublicKeys) -> Result<Checkpoint, Finding> {
    let missing = |cause: &str| {
        Fault::NoCheckpoint.because(format!("An export begins with a signed checkpoint, but {cause}."))
    };
    let record = record.ok_or_else(|| missing("this file is empty"))?;
    let json = record.parse().map_err(|cause| missing(&format!("the first record {cause}")))?;
    json.get("checkpoint").ok_or_else(|| missing("the first record is not one"))?;
    Envelope::read(&json).and_then(|envelope| envelope.verify(keys)).map_err(bad_checkpoint)
}

fn bad_checkpoint(invalid: Invalid) -> Finding {
    Fault::BadCheckpoint.because(format!("The checkpoint {invalid}."))
}

pub async fn verify_server(client: &Client, keys: &PublicKeys, expected: Expected) -> Result<Outcome> {
    let current = current_checkpoint(client).await?.verify(keys).map_err(bad_checkpoint);
    let mut chain = match current.and_then(|signed| Chain::new(signed, expected)) {
        Ok(chain) => chain,
        Err(finding) => return Ok(Err(finding)),
    };
    let length = chain.length();
    let mut progress = Progress::start("Read", length, true);
    let mut pages = Pages::new(client, 0, length);
    // A server sends events in order, so after a mismatch nothing further on could explain it.
    let mut more = true;
    while more && chain.is_valid() {
        let push = |event: &str| {
            chain.push(&Record { bytes: event.as_bytes(), line: None, unfinished: false });
            progress.advance();
            Ok(())
        };
        more = pages.next(push).await?;
    }
    let outcome = chain.finish();
    if outcome.is_ok() && has_rows_past_its_head(client, length).await? {
        let detail =
            format!("The server lists an event after seq {length}, but its log's head is still at that seq.");
        return Ok(Err(Fault::Unsigned(length + 1).because(detail)));
    }
    Ok(outcome)
}

/// Events after the checkpoint are usually just newer. But an event commits together with the head, so if the
/// head has not moved once such an event has been seen, askd did not write it.
async fn has_rows_past_its_head(client: &Client, length: i64) -> Result<bool> {
    let has_more = Pages::new(client, length, i64::MAX).next(|_| Ok(())).await?;
    Ok(has_more && current_checkpoint(client).await?.seq <= length)
}
