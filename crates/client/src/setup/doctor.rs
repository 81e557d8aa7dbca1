//! `askd doctor`, which checks each link from a coding agent to a person.

use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use askd_core::model::Secret;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use super::files::{Change, Files};
use super::{Record, SavedLogin, Server, key_file, own_folder};
use crate::client::{KEY_VARIABLE, key_from_env};
use crate::gate::hook::Host;

const AGENT_TIMEOUT: Duration = Duration::from_secs(20);

/// Checks each installation that applies in the current folder, gives each line of the report to `print`, and returns
/// whether all is well. With `wait`, a person must approve a test call.
pub async fn doctor(
    only: Option<Host>,
    wait: bool,
    root_key: Option<Secret>,
    print: impl Fn(&str),
) -> Result<bool> {
    let cwd = std::env::current_dir()?;
    let mut files: Vec<_> =
        own_folder()?.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    let (mut checked, mut is_well) = (Vec::new(), true);
    for file in files.iter().filter(|file| file.extension().is_some_and(|it| it == "json")) {
        let Some(record) = Record::load(file)? else { continue };
        let applies = record.project.as_ref().is_none_or(|project| cwd.starts_with(project))
            && key_file(record.host, record.project.as_deref())? == file.with_extension("key");
        if !applies || only.is_some_and(|host| host != record.host) {
            continue;
        }
        let scope =
            record.project.as_ref().map_or("this user".to_owned(), |project| project.display().to_string());
        print(&format!("{}, for {scope}:", record.host.name()));
        let mut report = |result: Result<&str>| {
            is_well &= result.is_ok();
            print(
                &result
                    .map_or_else(|error| format!("  FAILED  {error:#}"), |good| format!("  ok      {good}")),
            );
        };
        if checked.contains(&record.host) {
            report(Err(anyhow!(
                "the hook is installed twice here, so each call is asked about twice; uninstall one"
            )));
        }
        checked.push(record.host);
        report(check_settings(&record).map(|()| "The settings are as they were installed."));
        report(check_host(&record, &cwd).await.map(|()| "Nothing switches the hook off in this folder."));
        report(check_key(&file.with_extension("key")).map(|()| "The key is private."));
        report(match (Server { url: record.url.clone(), root_key: root_key.clone() }).exposure().await {
            Some(_) if record.is_trial => {
                Ok("This is a trial, so the agent may be able to read the root key.")
            }
            Some(exposure) => Err(anyhow!(exposure)),
            None => Ok("The root key is out of this user's reach."),
        });
        report(check_login(record.is_trial));
        report(check_call(&record, &cwd, wait, &print).await);
    }
    ensure!(
        !checked.is_empty(),
        "no hook is installed for this user and folder; run `askd hook install AGENT`"
    );
    Ok(is_well)
}

fn check_settings(record: &Record) -> Result<()> {
    let changed = |Change { file, path, .. }: &Change| {
        let what = if path.is_empty() { String::new() } else { format!("{} in ", path.join(".")) };
        format!(
            "{what}{} has changed; run `askd hook install {}` again, as you did before",
            file.display(),
            record.host.name()
        )
    };
    for it in &record.hooks {
        let groups = Files::default().get(&it.file, &it.path)?;
        ensure!(
            groups.as_ref().and_then(Value::as_array).is_some_and(|all| all.contains(&it.value)),
            changed(it)
        );
    }
    for it in &record.settings {
        ensure!(Files::default().get(&it.file, &it.path)?.as_ref() == Some(&it.value), changed(it));
    }
    Ok(())
}

fn check_key(file: &Path) -> Result<()> {
    let mode =
        file.metadata().with_context(|| format!("cannot read {}", file.display()))?.permissions().mode();
    ensure!(mode & 0o077 == 0, "other users can read {}; run `chmod 600` on it", file.display());
    ensure!(
        key_from_env().is_none(),
        "{KEY_VARIABLE} is set in this shell, and an agent that starts here could find it; unset it"
    );
    Ok(())
}

fn check_login(is_trial: bool) -> Result<&'static str> {
    let file = SavedLogin::file()?;
    if std::fs::File::open(&file).is_err() {
        return Ok("This user has no saved login.");
    }
    ensure!(
        is_trial,
        "a coding agent could read the login in {} and approve its own calls; run `askd logout`, and answer in a \
         browser or as another user",
        file.display()
    );
    Ok("This is a trial, so the agent may be able to read the saved login.")
}

/// Looks for what keeps a coding agent from running its hooks in `cwd`.
async fn check_host(record: &Record, cwd: &Path) -> Result<()> {
    let host = record.host;
    let (files, user) = (Files::default(), host.settings_folder(None)?);
    let forbid = |file: &Path, path: &[&str], is_bad: &dyn Fn(&Value) -> bool| {
        let is_set = files.get(file, path)?.is_some_and(|value| is_bad(&value));
        ensure!(!is_set, "{} in {} switches the hook off", path.join("."), file.display());
        Ok(())
    };
    let mut folders =
        cwd.ancestors().filter_map(|folder| host.settings_folder(Some(folder)).ok()).filter(|it| *it != user);
    match host {
        Host::ClaudeCode => {
            let managed = Path::new("/etc/claude-code/managed-settings.json");
            forbid(managed, &["allowManagedHooksOnly"], &|it| it == true)?;
            let own = folders.flat_map(|it| [it.join("settings.json"), it.join("settings.local.json")]);
            own.chain([managed.to_owned()])
                .try_for_each(|file| forbid(&file, &["disableAllHooks"], &|it| it == true))?;
            check_claude().await
        }
        Host::Codex => {
            timeout(AGENT_TIMEOUT, check_codex(cwd)).await.context("codex did not list its hooks in time")?
        }
        Host::Gemini => {
            let is_top = record.project.as_ref().is_none_or(|project| project == cwd);
            ensure!(
                is_top,
                "Gemini reads a project's settings only if it starts in the project's own folder"
            );
            for file in folders.next().into_iter().chain([user.clone()]).map(|it| it.join("settings.json")) {
                forbid(&file, &["hooksConfig", "enabled"], &|it| it == false)?;
                forbid(&file, &["hooksConfig", "disabled"], &|it| it.to_string().contains("askd"))?;
            }
            ensure!(
                gemini_trusts(&user, cwd)?,
                "Gemini runs no hooks here until you trust this folder in it"
            );
            Ok(())
        }
        Host::Opencode => {
            ensure!(
                std::env::var_os("OPENCODE_PURE").is_none(),
                "OPENCODE_PURE is set, so OpenCode loads no plugin"
            );
            Ok(())
        }
    }
}

/// Claude Code ignores a whole file, and so its hooks, if one of its settings is invalid.
async fn check_claude() -> Result<()> {
    let mut command = Command::new("claude");
    command.arg("doctor").stdin(Stdio::null()).env_remove(KEY_VARIABLE).kill_on_drop(true);
    let output =
        timeout(AGENT_TIMEOUT, command.output()).await.context("`claude doctor` did not end in time")?;
    let output = output.context("cannot run claude to see whether it accepts its settings")?;
    match String::from_utf8_lossy(&output.stdout)
        .lines()
        .skip_while(|line| *line != "Invalid settings")
        .nth(1)
    {
        Some(fault) => bail!("Claude Code rejects its settings: {}", fault.trim_start_matches("- ")),
        None => Ok(()),
    }
}

/// The rule for the nearest folder decides.
fn gemini_trusts(user: &Path, cwd: &Path) -> Result<bool> {
    let files = Files::default();
    let is_checked = files.get(&user.join("settings.json"), &["security", "folderTrust", "enabled"])?
        != Some(json!(false));
    if !is_checked || std::env::var("GEMINI_CLI_TRUST_WORKSPACE").is_ok_and(|it| it == "true") {
        return Ok(true);
    }
    let rules = super::files::read(&user.join("trustedFolders.json"))?;
    let rules: serde_json::Map<_, _> = serde_json::from_str(&rules).unwrap_or_default();
    let applies = |(folder, rule): &(&String, &Value)| {
        Path::new(folder)
            .ancestors()
            .nth(usize::from(*rule == "TRUST_PARENT"))
            .is_some_and(|it| cwd.starts_with(it))
    };
    Ok(rules
        .iter()
        .filter(applies)
        .max_by_key(|(folder, _)| folder.len())
        .is_some_and(|(_, rule)| rule != "DO_NOT_TRUST"))
}

/// Codex skips a hook that it does not trust without a word, so it is asked which ones it will run.
async fn check_codex(cwd: &Path) -> Result<()> {
    let mut command = Command::new("codex");
    command
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    let mut codex = command
        .env_remove(KEY_VARIABLE)
        .spawn()
        .context("cannot run codex to see whether it trusts the hook")?;
    let (mut input, output) = codex.stdin.take().zip(codex.stdout.take()).context("codex has no pipes")?;
    let client = json!({"clientInfo": {"name": "askd", "version": env!("CARGO_PKG_VERSION")}});
    let hello = json!({"id": 1, "method": "initialize", "params": client});
    let list = json!({"id": 2, "method": "hooks/list", "params": {"cwds": [cwd]}});
    input.write_all(format!("{hello}\n{list}\n").as_bytes()).await?;
    let mut lines = BufReader::new(output).lines();
    while let Some(line) = lines.next_line().await? {
        let Some(reply) = serde_json::from_str::<Value>(&line).ok().filter(|reply| reply["id"] == 2) else {
            continue;
        };
        let hooks = reply["result"]["data"][0]["hooks"].as_array().into_iter().flatten();
        let ours: Vec<_> = hooks
            .filter(|hook| hook["command"].as_str().is_some_and(|it| it.contains(" hook codex")))
            .collect();
        ensure!(!ours.is_empty(), "Codex finds no hook of askd in this folder");
        let is_active = |hook: &&Value| hook["enabled"] == true && hook["trustStatus"] == "trusted";
        ensure!(
            ours.iter().all(is_active),
            "Codex does not trust the hook, and skips it; start `codex` and review its hooks"
        );
        return Ok(());
    }
    bail!("codex ended without listing its hooks")
}

/// Runs the installed command with a call that names askd, which no rule or grant can approve.
async fn check_call(record: &Record, cwd: &Path, wait: bool, print: impl Fn(&str)) -> Result<&'static str> {
    let (program, arguments) = record.argv.split_first().context("the hook has no command")?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut hook = command.spawn().with_context(|| format!("cannot run {program}"))?;
    let tool = match record.host {
        Host::ClaudeCode | Host::Codex => "Bash",
        Host::Gemini => "run_shell_command",
        Host::Opencode => "bash",
    };
    let tool_input =
        json!({"command": "askd doctor", "description": "A test of the hook. Nothing will run."});
    let event = json!({"hook_event_name": "PreToolUse", "session_id": "doctor", "cwd": cwd, "tool_name": tool, "tool_input": tool_input});
    let (mut input, errors) = hook.stdin.take().zip(hook.stderr.take()).context("the hook has no pipes")?;
    input.write_all(event.to_string().as_bytes()).await?;
    drop(input);

    let (mut lines, mut last) = (BufReader::new(errors).lines(), None);
    while let Some(line) = lines.next_line().await? {
        let line = line.trim_start_matches("askd: ");
        match line.strip_prefix("waiting for approval at ") {
            Some(url) if wait => print(&format!("          Approve the test call at {url}")),
            Some(_) => {
                // A hook that nobody listens to withdraws its ask.
                drop(hook.stdout.take());
                hook.wait().await?;
                return Ok("A test call reached the inbox, and was withdrawn. To answer it, pass --wait.");
            }
            None => last = Some(line.to_owned()).filter(|line| !line.starts_with("trying again")),
        }
    }
    match (hook.wait().await?.success(), last) {
        (true, None) => Ok("A person approved a test call."),
        (_, why) => {
            bail!("a test call was refused: {}", why.as_deref().unwrap_or("the hook ended without a word"))
        }
    }
}
