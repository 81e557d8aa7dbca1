//! Getting edited arguments from the person's editor, or from a file.

use std::io::{self, Read as _, Write as _};
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use askd_core::json::{Json, JsonText};
use askd_core::present::{self, Span, View};
use tempfile::NamedTempFile;

use super::ask_view::AskView;
use crate::client::KEY_VARIABLE;

/// The largest body that any server can be set to accept.
const MAX_BYTES: u64 = 64 << 20;

/// The path `-` means standard input.
pub(super) fn read_arguments(path: &Path) -> Result<JsonText> {
    parse(&read(path)?).with_context(|| format!("cannot use {}", path.display()))
}

/// Opens an editor on `start`, which is the ask's arguments or an earlier edit of them. A plan is edited as Markdown.
pub(super) async fn edit(ask: &AskView, start: &JsonText) -> Result<JsonText> {
    ensure!(ask.editable, "the agent does not allow this ask to be edited");
    let parsed = matches!(ask.form, View::Plan { .. }).then(|| start.to_json());
    // A plan with hidden characters is edited as JSON, which spells them out. An editor might not show them.
    let is_plain = |text: &&str| present::spans(text).all(|span| matches!(span, Span::Plain(_)));

    let plan = parsed.as_ref().and_then(|parsed| parsed.get("plan")?.as_str()).filter(is_plain);

    let file = plan.map_or_else(|| json_file(start), |plan| temporary_file(plan, ".md"));
    let file = file.context("cannot write a file to edit")?;
    run_editor(file.path()).await?;

    let edited = read(file.path()).and_then(|text| match (plan, parsed.clone()) {
        (Some(before), Some(Json::Object(mut members))) => {
            // Editors add a final newline, which does not count as an edit.
            let after = if text.strip_suffix('\n') == Some(before) { before } else { &text };
            for (_, value) in members.iter_mut().filter(|(key, _)| key == "plan") {
                *value = Json::string(after.to_owned());
            }
            Ok(Json::Object(members).to_text())
        }
        _ => parse(&text),
    });
    edited.map_err(|error| kept_in(file, &error))
}

/// Saves an edit that could not be sent as a file for `--arguments`, and adds the file's path to the error.
pub(super) fn keep(edited: &JsonText, error: &anyhow::Error) -> anyhow::Error {
    match json_file(edited) {
        Ok(file) => kept_in(file, error),
        Err(cause) => anyhow!("{error:#}; your edit could not be kept: {cause}"),
    }
}

fn kept_in(mut file: NamedTempFile, error: &anyhow::Error) -> anyhow::Error {
    file.disable_cleanup(true);
    let message = format!("{error:#}");
    anyhow!("{}; your edit is kept in {}", message.trim_end_matches('.'), file.path().display())
}

fn json_file(arguments: &JsonText) -> io::Result<NamedTempFile> {
    temporary_file(&(present::pretty(arguments) + "\n"), ".json")
}

/// Only the file's owner can read it.
fn temporary_file(text: &str, suffix: &str) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("askd-").suffix(suffix).tempfile()?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

async fn run_editor(path: &Path) -> Result<()> {
    let chosen =
        ["VISUAL", "EDITOR"].iter().filter_map(|name| std::env::var(name).ok()).find(|it| !it.is_empty());
    // The editor is started through a shell, as git does it, because the variable may include flags.
    let script = format!("{} \"$1\"", chosen.as_deref().unwrap_or("vi"));
    let mut editor = tokio::process::Command::new("/bin/sh");
    editor.args(["-c", &script, "sh"]).arg(path).env_remove(KEY_VARIABLE);
    let status = editor.status().await.context("cannot start an editor")?;
    ensure!(
        status.success(),
        "the editor failed ({status}), so nothing was sent; set EDITOR to choose another"
    );
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read = match path == "-" {
        true => io::stdin().take(MAX_BYTES + 1).read_to_string(&mut text),
        false => {
            std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text))
        }
    };
    let bytes = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes as u64 <= MAX_BYTES, "{} is over the limit of {MAX_BYTES} bytes", path.display());
    Ok(text)
}

fn parse(text: &str) -> Result<JsonText> {
    let arguments: JsonText =
        text.parse().map_err(|error| anyhow!("the arguments are not valid JSON: {error}"))?;
    ensure!(
        arguments.as_str().starts_with('{'),
        "the arguments must be a JSON object, not {}",
        arguments.to_json().type_name()
    );
    Ok(arguments)
}
