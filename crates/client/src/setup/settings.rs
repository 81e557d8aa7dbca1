//! What each coding agent's settings need for the hook to run, and to fail closed.

use std::os::unix::fs::DirBuilderExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use askd_core::json::{self, NESTING_CEILING};
use askd_core::model::Digest;
use askd_core::present::shell_line;
use serde_json::{Value, json};

use super::files::{self, Change, Files};
use crate::client::KEY_VARIABLE;
use crate::gate::hook::{DEFAULT_TTL_SECONDS, Host, Marker, config_home};

/// How much longer than the ask the agent is told to wait.
const MARGIN_SECONDS: u32 = 60;
const OUTCOME_TIMEOUT_SECONDS: u32 = 30;
const EVENTS: [&str; 6] =
    ["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "BeforeTool", "AfterTool"];
const PLUGIN: &str = include_str!("opencode-plugin.js");

/// How the hook is to be run.
pub struct Setup {
    pub host: Host,
    /// The project whose settings are changed. Without one, they are the user's.
    pub project: Option<PathBuf>,
    pub is_prompts_only: bool,
    pub argv: Vec<String>,
    pub ttl_seconds: Option<u32>,
}

/// The file that holds an installation's key. Its record has the same name, with `.json`.
pub fn key_file(host: Host, project: Option<&Path>) -> Result<PathBuf> {
    let place = project.map(Path::to_owned).or(host.profile());
    let digest = place.map(|place| Digest::of(&[place.as_os_str().as_encoded_bytes()]).prefix());
    let suffix = digest.map(|bytes| format!("-{:08x}", u32::from_be_bytes(bytes))).unwrap_or_default();
    Ok(own_folder()?.join(format!("{}{suffix}.key", host.name())))
}

pub(super) fn own_folder() -> Result<PathBuf> {
    Ok(config_home()?.join("askd"))
}

/// The folder is private, and is left out of any Git repository of the user's settings.
pub(super) fn create_own_folder() -> Result<PathBuf> {
    let folder = own_folder()?;
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    created
        .and_then(|()| files::write(&folder.join(".gitignore"), "*\n"))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(folder)
}

/// The file that lists a coding agent's hooks. OpenCode has a plugin instead.
fn hooks_file(host: Host, project: Option<&Path>) -> Result<Option<PathBuf>> {
    let name = match host {
        Host::ClaudeCode if project.is_some() => "settings.local.json",
        Host::ClaudeCode | Host::Gemini => "settings.json",
        Host::Codex => "hooks.json",
        Host::Opencode => return Ok(None),
    };
    Ok(Some(host.settings_folder(project)?.join(name)))
}

/// Replaces all of askd's hooks with `groups`, including any that were added by hand. Returns the position of each.
pub(super) fn replace_hooks(
    files: &mut Files,
    host: Host,
    project: Option<&Path>,
    groups: &[(&str, Value)],
) -> Result<Vec<(&'static str, usize)>> {
    let Some(file) = hooks_file(host, project)? else { return Ok(Vec::new()) };
    let program = std::env::current_exe().unwrap_or_default();
    let is_ours = |command: &str| {
        let Some((before, _)) = command.split_once(&format!(" hook {}", host.name())) else { return false };
        let before = before.trim_end_matches(['\'', '"']);
        before.rsplit(['/', ' ', '\'', '"']).next() == Some("askd")
            || before.ends_with(&*program.to_string_lossy())
    };
    let replace = |event| {
        let group = groups.iter().find(|(name, _)| *name == event).map(|(_, group)| group);
        Ok((event, files.replace_hooks(&file, event, is_ours, group, host == Host::Codex)?))
    };
    EVENTS.into_iter().map(replace).collect()
}

impl Setup {
    /// The entry that runs the hook for each event.
    pub fn hooks(&self) -> Vec<(&'static str, Value)> {
        let command = shell_line(&self.argv);
        let timeout = self.ttl_seconds.unwrap_or(DEFAULT_TTL_SECONDS).saturating_add(MARGIN_SECONDS);
        let decide = json!({"type": "command", "command": command, "timeout": timeout, "onFailure": "block"});
        let report = json!({"type": "command", "command": command, "timeout": OUTCOME_TIMEOUT_SECONDS});
        let mut hooks = match self.host {
            Host::Opencode => Vec::new(),
            // Gemini runs the call if a hook fails silently or times out. So the shell reports a failure, and the timeout
            // is the longest that Node.js has, in milliseconds.
            Host::Gemini => {
                let guarded = format!("{command} || {{ echo 'The hook of askd failed.' >&2; exit 2; }}");
                vec![
                    ("BeforeTool", json!({"type": "command", "command": guarded, "timeout": i32::MAX})),
                    ("AfterTool", json!({"type": "command", "command": format!("{command} || true")})),
                ]
            }
            _ => vec![
                ("PreToolUse", decide.clone()),
                ("PermissionRequest", decide),
                ("PostToolUse", report.clone()),
            ],
        };
        hooks.extend((self.host == Host::ClaudeCode).then_some(("PostToolUseFailure", report)));
        hooks.retain(|(event, _)| !(self.is_prompts_only && *event == "PreToolUse"));
        hooks.into_iter().map(|(event, hook)| (event, json!({"matcher": "*", "hooks": [hook]}))).collect()
    }

    /// Makes the changes in `files`, and returns the hooks and the other settings.
    pub(super) fn apply(&self, files: &mut Files, marker: &Marker) -> Result<(Vec<Change>, Vec<Change>)> {
        let (project, groups) = (self.project.as_deref(), self.hooks());
        let positions = replace_hooks(files, self.host, project, &groups)?;
        let (folder, user) = (self.host.settings_folder(project)?, self.host.settings_folder(None)?);
        let main = hooks_file(self.host, project)?.unwrap_or_default();
        let mut settings = Vec::new();
        let mut set = |file: &Path, path: &[&str], value: Value| {
            let path = path.iter().map(|name| (*name).to_owned()).collect();
            settings.push(Change { file: file.to_owned(), path, value, previous: None });
        };
        match self.host {
            Host::ClaudeCode => {
                let text = super::files::read(&main)?;
                if let Err(error) = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'))
                    && !text.trim().is_empty()
                {
                    bail!("Claude Code ignores {}, because it is not strict JSON: {error}", main.display());
                }
                set(&main, &["env", KEY_VARIABLE], json!(""));
                set(&main, &["disableAllHooks"], json!(false));
            }
            Host::Codex => {
                let (own, trust) = (folder.join("config.toml"), user.join("config.toml"));
                set(&own, &["features", "hooks"], json!(true));
                // A command with a terminal can be sent further input, which no hook sees.
                set(&own, &["features", "unified_exec_tty"], json!(false));
                set(&own, &["shell_environment_policy", "set", KEY_VARIABLE], json!(""));
                for (event, group) in &groups {
                    let position = positions.iter().find(|(name, _)| name == event).map_or(0, |(_, at)| *at);
                    let key = format!("{}:{}:{position}:0", main.display(), snake_case(event));
                    set(&trust, &["hooks", "state", &key, "trusted_hash"], json!(codex_hash(event, group)?));
                    set(&trust, &["hooks", "state", &key, "enabled"], json!(true));
                }
                if let Some(project) = project {
                    set(&trust, &["projects", &project.to_string_lossy(), "trust_level"], json!("trusted"));
                }
            }
            Host::Gemini if self.is_prompts_only => {
                bail!("Gemini has no hook for its prompts; leave out --prompts-only")
            }
            Host::Gemini => {
                set(&main, &["hooksConfig", "enabled"], json!(true));
                set(&main, &["security", "environmentVariableRedaction", "enabled"], json!(true));
                // Gemini reads policies only from the user's folder.
                let name = key_file(self.host, project)?.with_extension("toml");
                let name = format!("policies/askd-{}", name.file_name().unwrap_or_default().display());
                set(&user.join(name), &[], json!(marker.policy()));
            }
            Host::Opencode => {
                let options = json!({"argv": self.argv, "promptsOnly": self.is_prompts_only});
                let plugin =
                    PLUGIN.replacen(r#"{ argv: ["askd"], promptsOnly: false }"#, &options.to_string(), 1);
                set(&folder.join("plugins/askd.js"), &[], json!(plugin));
                // The plugin takes this rule away when it loads. If it does not load, the model has no tools.
                let with_comments = Some(folder.join("opencode.jsonc")).filter(|file| file.exists());
                let file = with_comments.unwrap_or_else(|| folder.join("opencode.json"));
                match files.get(&file, &["permission"])? {
                    Some(all @ Value::String(_)) => {
                        set(&file, &["permission"], json!({"*": all, "**": "deny"}))
                    }
                    _ => set(&file, &["permission", "**"], json!("deny")),
                }
            }
        }
        for Change { file, path, value, previous } in &mut settings {
            *previous = files.get(file, path)?;
            files.set(file, path, Some(value))?;
        }
        let hook = |(event, value): (&str, Value)| Change {
            file: main.clone(),
            path: vec!["hooks".into(), event.into()],
            value,
            previous: None,
        };
        Ok((groups.into_iter().map(hook).collect(), settings))
    }
}

fn snake_case(event: &str) -> String {
    let words = event
        .chars()
        .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c.to_ascii_lowercase()]));
    words.skip(1).collect()
}

/// Codex runs a hook only if its settings have this hash of the hook's definition.
fn codex_hash(event: &str, group: &Value) -> Result<String> {
    let mut definition = group.clone();
    definition["event_name"] = json!(snake_case(event));
    definition["hooks"][0]["async"] = json!(false);
    Ok(Digest::of(&[json::parse(&definition.to_string(), NESTING_CEILING)?.canonical().as_bytes()])
        .to_string())
}
