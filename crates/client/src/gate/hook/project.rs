//! Finds the project of a call: the repository, or else the folder, that the agent was started in.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use askd_core::api::NewAsk;
use askd_core::model::binding::{CWD, MAIN_WORKTREE, PROJECT_ROOT};

/// Adds the project to a request's binding. `started_in` is the agent's first folder, if the agent tells its hooks.
pub(super) fn bind(request: NewAsk, started_in: Option<&OsStr>) -> NewAsk {
    let Some(cwd) = request.binding.as_ref().and_then(|binding| binding.get(CWD)).map(PathBuf::from) else {
        return request;
    };
    let started_in = started_in.map(Path::new).filter(|it| it.is_absolute()).unwrap_or(&cwd);
    let root = match (repository(started_in), repository(&cwd)) {
        // An agent can move to another worktree of its own repository.
        (Some(first), Some(now)) if main_worktree(first) == main_worktree(now) => now,
        (first, _) => first.unwrap_or(started_in),
    };
    // The server takes `/` to mean that there is no project.
    let root = if holds_home(root) { Path::new("/") } else { root };
    let main = Some(main_worktree(root)).filter(|main| main != root);
    let entries = [(PROJECT_ROOT, Some(root).filter(|root| *root != cwd)), (MAIN_WORKTREE, main.as_deref())];
    let entries = entries.into_iter().filter_map(|(key, path)| Some((key, path?.to_string_lossy())));
    entries.fold(request, |request, (key, path)| request.bind(key, path))
}

fn holds_home(folder: &Path) -> bool {
    std::env::home_dir().is_some_and(|home| home.starts_with(folder))
}

/// The nearest folder with a `.git`. A repository of a whole home folder does not count.
fn repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().take_while(|it| !holds_home(it)).find(|it| it.join(".git").exists())
}

/// The main worktree of the repository at `root`. A linked worktree counts only if the repository links back to it.
fn main_worktree(root: &Path) -> PathBuf {
    let read = |file: &Path| Some(file).filter(|it| it.is_file()).and_then(|it| fs::read_to_string(it).ok());
    let linked = || {
        let own = root.join(".git");
        let entry = root.join(read(&own)?.strip_prefix("gitdir:")?.trim());
        let back = entry.join(read(&entry.join("gitdir"))?.trim());
        let shared = entry.join("../..").canonicalize().ok()?;
        let main = if shared.ends_with(".git") { shared.parent()?.to_owned() } else { shared };
        (back.canonicalize().ok()? == own.canonicalize().ok()?).then_some(main)
    };
    linked().or_else(|| root.canonicalize().ok()).unwrap_or_else(|| root.to_owned())
}
