//! What a tool call would do, as far as that can be known without running it.
//!
//! A call is split into [`Part`]s. A policy judges each part by itself, and a grant can cover some of them.

mod coverage;
pub mod glob;
mod part;
pub mod path;
mod programs;
mod shell;
#[cfg(test)]
mod tests;
mod tools;
mod word;

pub use coverage::{Coverage, GrantCover};
pub use part::{Doubt, Part, PartEffect, quote};
pub use programs::{Program, Programs};
use shell::Shell;

use crate::json::Json;
use crate::model::Request;
use crate::model::binding::{CWD, MAIN_WORKTREE, PROJECT_ROOT};

/// The arguments of a shell call that do not change what its command does.
const INCIDENTAL: [&str; 2] = ["timeout", "description"];
const MAX_DIR_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Call {
    /// The folder that the call starts in, or `""` if it does not say.
    pub dir: String,
    /// The project's folder, or `""` if there is none.
    pub project: String,
    /// The folder that stands for the project in all of its git worktrees.
    main_worktree: String,
    pub is_shell: bool,
    /// There is always at least one part.
    pub parts: Vec<Part>,
}

impl Call {
    pub fn new(request: &Request, arguments: &Json<'_>, programs: &Programs) -> Self {
        let (name, binding) = (request.action_name.as_str(), &request.binding);
        let text = |name| arguments.get(name).and_then(Json::as_str);
        let own_dir = text(CWD).filter(|dir| matches!(name, "run" | "shell") && dir.len() <= MAX_DIR_BYTES);
        let dir = match (binding.get(CWD), own_dir) {
            (None, None) => String::new(),
            (bound, own) => path::resolve(bound.unwrap_or_default(), own.unwrap_or(".")),
        };
        let project =
            binding.get(PROJECT_ROOT).or(binding.get(CWD)).map_or_else(|| dir.clone(), path::normalize);
        let project = if path::may_be_project(&project) { project } else { String::new() };

        let shell = Shell::new(programs, &project);
        let argv = || arguments.get("argv")?.as_array()?.iter().map(Json::as_str).collect::<Option<Vec<_>>>();
        let commands = match name {
            "Bash" | "shell" => {
                text("command").map(|script| ("command", shell.parts_of_script(script, &dir)))
            }
            "run" => argv().map(|argv| ("argv", shell.parts_of_argv(&argv, &dir))),
            _ => None,
        };
        let is_shell = commands.is_some();
        let patch = || {
            text("patch")
                .filter(|_| name == "apply_patch")
                .map(|it| ("patch", tools::parts_of_patch(it, &dir)))
        };
        let mut parts = match commands.or_else(patch) {
            Some((given, mut parts)) => {
                let is_known = |name: &str| {
                    [given, "run_in_background"].contains(&name)
                        || INCIDENTAL.contains(&name)
                        || (name == CWD && own_dir.is_some())
                };
                let doubt = tools::unknown_argument(arguments, is_known);
                parts.extend(
                    doubt.map(|doubt| Part { doubt: Some(doubt), ..Part::new("", PartEffect::Other) }),
                );
                parts
            }
            None => vec![tools::part(name, arguments, &dir)],
        };
        if parts.is_empty() {
            parts.push(Part::not_understood("it runs no program"));
        }
        // Without a folder, a relative path is taken to be in whatever folder the agent works in.
        let home = if dir.is_empty() { "." } else { &project };
        for part in parts.iter_mut().filter(|part| !part.paths().all(|it| path::is_under(&it, home))) {
            part.prefix = None;
        }
        let main_worktree =
            binding.get(MAIN_WORKTREE).filter(|_| !project.is_empty()).unwrap_or(&project).to_owned();
        Self { dir, project, main_worktree, is_shell, parts }
    }

    pub fn with_parts(&self, parts: Vec<Part>) -> Self {
        let [dir, project, main_worktree] =
            [&self.dir, &self.project, &self.main_worktree].map(String::clone);
        Self { dir, project, main_worktree, is_shell: self.is_shell, parts }
    }
}
