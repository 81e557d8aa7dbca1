//! The coding agents, and the names by which askd knows their tools. Those are Claude Code's names, so that one policy
//! serves them all.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use askd_core::json::{Json, Members, excerpt};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Host {
    ClaudeCode,
    Codex,
    Gemini,
    Opencode,
}

/// An argument with this name becomes the ask's title. The model words it anew each time, and nothing executes it.
pub(super) const TITLE: &str = "(title)";
/// An argument with this name becomes the binding's `cwd`.
pub(super) const DIR: &str = "(dir)";
/// An argument with this name changes nothing that the call does.
const UNSHOWN: &str = "(unshown)";

/// A tool's own name, askd's name for it, and the same two for each argument that is renamed.
type Row = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const CLAUDE_CODE: &[Row] = &[("Bash", "Bash", &[("description", TITLE)])];
const CODEX: &[Row] = &[
    ("Bash", "Bash", &[("description", TITLE)]),
    ("apply_patch", "apply_patch", &[("command", "patch"), ("description", TITLE)]),
    ("view_image", "Read", &[("path", "file_path")]),
    ("update_plan", "TodoWrite", &[]),
    ("spawn_agent", "Agent", &[]),
];
const GEMINI: &[Row] = &[
    (
        "run_shell_command",
        "Bash",
        &[
            ("description", TITLE),
            ("dir_path", DIR),
            ("is_background", "run_in_background"),
            ("delay_ms", UNSHOWN),
        ],
    ),
    ("read_file", "Read", &[]),
    ("write_file", "Write", &[]),
    ("replace", "Edit", &[("instruction", TITLE), ("allow_multiple", "replace_all")]),
    ("list_directory", "LS", &[("dir_path", "path")]),
    ("glob", "Glob", &[("dir_path", "path")]),
    ("grep_search", "Grep", &[("dir_path", "path"), ("include_pattern", "glob")]),
    ("write_todos", "TodoWrite", &[]),
    ("invoke_agent", "Agent", &[]),
    ("web_fetch", "web_fetch", &[]),
];
const OPENCODE: &[Row] = &[
    ("bash", "Bash", &[("description", TITLE), ("workdir", DIR)]),
    ("read", "Read", &[("filePath", "file_path")]),
    ("write", "Write", &[("filePath", "file_path")]),
    (
        "edit",
        "Edit",
        &[
            ("filePath", "file_path"),
            ("oldString", "old_string"),
            ("newString", "new_string"),
            ("replaceAll", "replace_all"),
        ],
    ),
    ("apply_patch", "apply_patch", &[("patchText", "patch")]),
    ("glob", "Glob", &[]),
    ("grep", "Grep", &[("include", "glob")]),
    ("task", "Agent", &[]),
    ("todowrite", "TodoWrite", &[]),
];

impl Host {
    /// Its name on askd's command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }

    /// The folder to which a variable has moved the user's settings. Its links are resolved, as Codex does.
    pub(crate) fn profile(self) -> Option<PathBuf> {
        let folder = named_by(match self {
            Self::ClaudeCode => "CLAUDE_CONFIG_DIR",
            Self::Codex => "CODEX_HOME",
            Self::Gemini => "GEMINI_CLI_HOME",
            Self::Opencode => return None,
        })?;
        Some(folder.canonicalize().unwrap_or(folder))
    }

    /// The folder of its settings, in a project or else for the user.
    pub(crate) fn settings_folder(self, project: Option<&Path>) -> Result<PathBuf> {
        Ok(match (self, project) {
            (Self::ClaudeCode, Some(project)) => project.join(".claude"),
            (_, Some(project)) => project.join(format!(".{}", self.name())),
            (Self::ClaudeCode, None) => self.profile().map_or_else(|| in_home(".claude"), Ok)?,
            (Self::Codex, None) => self.profile().map_or_else(|| in_home(".codex"), Ok)?,
            (Self::Gemini, None) => self.profile().map_or_else(|| in_home(""), Ok)?.join(".gemini"),
            (Self::Opencode, None) => config_home()?.join("opencode"),
        })
    }
}

pub(crate) fn config_home() -> Result<PathBuf> {
    named_by("XDG_CONFIG_HOME").map_or_else(|| in_home(".config"), Ok)
}

fn named_by(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|it| it.is_absolute())
}

fn in_home(folder: &str) -> Result<PathBuf> {
    Ok(std::env::home_dir().context("there is no home folder; set HOME")?.join(folder))
}

/// A tool's input under askd's names.
pub(super) struct Translated {
    pub(super) tool: String,
    pub(super) arguments: Members<'static>,
    /// The members that are not arguments of the action, under their own names.
    aside: Members<'static>,
    renames: Vec<(&'static str, &'static str)>,
}

impl Translated {
    pub(super) fn new(host: Host, tool: &str, input: Members<'static>) -> Result<Self> {
        let rows = match host {
            Host::ClaudeCode => CLAUDE_CODE,
            Host::Codex => CODEX,
            Host::Gemini => GEMINI,
            Host::Opencode => OPENCODE,
        };
        let row = rows.iter().find(|(own, ..)| *own == tool);
        let mut renames = row.map_or(Vec::new(), |(.., renames)| renames.to_vec());
        if host == Host::Gemini && row.is_some() {
            renames.extend([("wait_for_previous", UNSHOWN), (super::marker::ARGUMENT, UNSHOWN)]);
        }
        let (mut arguments, mut aside) = (Vec::new(), Vec::new());
        for (name, value) in input {
            // The tool would ignore this argument, and a person would take it for another.
            let is_foreign = renames.iter().any(|(_, ours)| *ours == name);
            ensure!(!is_foreign, "the tool {tool} has no argument {}", excerpt(&name));
            match renames.iter().find(|(own, _)| *own == name).map(|(_, ours)| *ours) {
                Some(TITLE | DIR) if value.as_str().is_some() || value == Json::Null => {
                    aside.push((name, value))
                }
                Some(UNSHOWN) => aside.push((name, value)),
                Some(TITLE | DIR) | None => arguments.push((name, value)),
                Some(ours) => arguments.push((ours.into(), value)),
            }
        }
        Ok(Self { tool: row.map_or(tool, |(_, ours, _)| ours).to_owned(), arguments, aside, renames })
    }

    /// The text of the argument that is renamed to [`TITLE`] or [`DIR`].
    pub(super) fn aside(&self, ours: &str) -> Option<&str> {
        let (own, _) = self.renames.iter().find(|(_, it)| *it == ours)?;
        self.aside.iter().find(|(name, _)| name == own)?.1.as_str().filter(|text| !text.is_empty())
    }

    /// The tool's own input for the approved arguments.
    pub(super) fn input(&self, mut approved: Members<'static>, is_edited: bool) -> Members<'static> {
        for (name, _) in &mut approved {
            if let Some((own, _)) = self.renames.iter().find(|(_, ours)| ours == name) {
                *name = (*own).into();
            }
        }
        // After an edit, the description would be of a different command.
        let kept = self.aside.iter().filter(|(name, _)| !(is_edited && name == "description"));
        let kept: Vec<_> =
            kept.filter(|(name, _)| approved.iter().all(|(it, _)| it != name)).cloned().collect();
        [approved, kept].concat()
    }
}
