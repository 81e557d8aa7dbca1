//! Resolves the symbolic links in a call's paths, which the server cannot see.
//!
//! A call needs a person if a link takes it to a file that the coding preset would not let it use unasked: one outside
//! the project, a secret, or a file that runs by itself.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use askd_core::api::NewAsk;
use askd_core::call::{Call, path};
use askd_core::json::Json;
use askd_core::model::binding::CWD;
use askd_core::model::{Action, Binding, Request, Then};
use askd_core::policy::{Policy, file, preset};

use super::{call_of, needs_person};

/// The most files that the wildcards of one call may stand for.
const MAX_FILES: usize = 5_000;
/// Linux follows this many links in one path.
const MAX_LINKS: usize = 40;

pub(super) fn check(request: NewAsk) -> NewAsk {
    match find_escape(&call_of(&request)) {
        Some(why) => needs_person(request, &why),
        None => request,
    }
}

fn find_escape(call: &Call) -> Option<String> {
    let mut files = 0;
    for part in &call.parts {
        let reads = part.dir.iter().chain(&part.reads).map(|given| (given, false));
        for (given, is_write) in
            reads.chain(part.writes.iter().map(|given| (given, true))).filter(|(it, _)| it.starts_with('/'))
        {
            for file in expand(given, &call.project, call.is_shell) {
                files += 1;
                if files > MAX_FILES {
                    return Some(format!(
                        "Its wildcards stand for over {MAX_FILES} files, which were not checked for links."
                    ));
                }
                if let Some(target) =
                    target(&file, &call.project).filter(|it| !is_harmless(it, &call.project, is_write))
                {
                    return Some(format!("Through a symbolic link, {} is {target}.", file.display()));
                }
            }
        }
    }
    None
}

/// The path itself, and the files that a shell would put in its place.
fn expand(given: &str, project: &str, is_shell: bool) -> impl Iterator<Item = PathBuf> {
    let (start, rest) = given.strip_prefix(project).map_or(("", given), |rest| (project, rest));
    // A class is widened to `*`, and bash reads `**` as `*`.
    let simple = rest.split('/').map(|name| match (name.find('['), name.rfind(']')) {
        (Some(open), Some(close)) if open < close => format!("{}*{}", &name[..open], &name[close + 1..]),
        _ => name.replace('[', "?"),
    });
    let mut pattern = simple.collect::<Vec<_>>().join("/");
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    let is_hidden =
        |file: &PathBuf| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let may_be_hidden = rest.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
    let matches = (is_shell && pattern.contains(['*', '?']))
        .then(|| glob::glob(&(glob::Pattern::escape(start) + &pattern)));
    let matches = matches
        .into_iter()
        .flatten()
        .flatten()
        .flatten()
        .filter(move |file| may_be_hidden || !is_hidden(file));
    [PathBuf::from(given)].into_iter().chain(matches)
}

/// Where a file really is, if that is not where its path says. The project itself, and a folder at the top such as
/// `/tmp`, may be links.
fn target(file: &Path, project: &str) -> Option<String> {
    let apparent = path::normalize(&file.to_string_lossy());
    let top = apparent[1..].find('/').map_or(&*apparent, |end| &apparent[..=end]);
    let base = if path::is_under(&apparent, project) { project } else { top };
    let (real, real_base) = (real_path(file, MAX_LINKS), real_path(Path::new(base), MAX_LINKS));
    let real = real.strip_prefix(real_base).map_or_else(|_| real.clone(), |rest| Path::new(base).join(rest));
    Some(path::normalize(&real.to_string_lossy())).filter(|real| *real != apparent)
}

/// Resolves a path that need not exist. A link to a missing file is followed too, because writing to it creates that
/// file.
fn real_path(file: &Path, links_left: usize) -> PathBuf {
    let mut real = PathBuf::new();
    for (index, name) in file.components().enumerate() {
        if name.as_os_str() == ".." {
            real.pop();
            continue;
        }
        real.push(name);
        if let Ok(target) = real.read_link() {
            let rest: PathBuf = file.components().skip(index + 1).collect();
            real.pop();
            return links_left
                .checked_sub(1)
                .map_or_else(|| PathBuf::from("/"), |left| real_path(&real.join(target).join(rest), left));
        }
    }
    real
}

fn is_harmless(target: &str, project: &str, is_write: bool) -> bool {
    static PRESET: LazyLock<Option<Policy>> =
        LazyLock::new(|| Policy::compile(0, &file::read(&preset::coding(false)).ok()?).ok());
    let arguments = Json::object([("file_path", Json::string(target))]);
    let action = Action { name: if is_write { "Write" } else { "Read" }.to_owned(), arguments, effect: None };
    let request = Request::new("", &action, Binding::from_iter([(CWD.to_owned(), project.to_owned())]));
    let now = time::OffsetDateTime::now_utc().into();
    let route =
        PRESET.as_ref().and_then(|preset| preset.route(&request, &action.arguments.to_text(), now).route);
    route.is_some_and(|route| route.then == Then::Allow)
}
