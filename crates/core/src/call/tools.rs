//! The tools with which coding agents read and edit files.

use super::part::{Doubt, Part, PartEffect, quote};
use super::path;
use super::programs::filtered_paths;
use crate::json::Json;

const MAX_PATH_BYTES: usize = 4096;
const MAX_PATCH_FILES: usize = 256;

/// Each tool's name, its effect, the argument that names its file or folder, and its other arguments.
const TOOLS: [(&str, PartEffect, &str, &str); 8] = [
    ("Read", PartEffect::Read, "file_path", "offset limit pages allow_large start_line end_line"),
    ("LS", PartEffect::Read, "path", "ignore file_filtering_options"),
    ("Glob", PartEffect::Read, "path", "pattern case_sensitive respect_git_ignore respect_gemini_ignore"),
    (
        "Grep",
        PartEffect::Read,
        "path",
        "pattern glob type output_mode context head_limit offset multiline -A -B -C -i -n -o \
         exclude_pattern names_only max_matches_per_file total_max_matches",
    ),
    ("Write", PartEffect::Edit, "file_path", "content"),
    ("Edit", PartEffect::Edit, "file_path", "old_string new_string replace_all"),
    ("MultiEdit", PartEffect::Edit, "file_path", "edits"),
    ("NotebookEdit", PartEffect::Edit, "notebook_path", "cell_id cell_type edit_mode new_source"),
];

/// Describes the call of a tool that is not a shell.
pub(super) fn part(tool: &str, arguments: &Json<'_>, dir: &str) -> Part {
    let Some((_, effect, path_name, others)) = TOOLS.into_iter().find(|(name, ..)| *name == tool) else {
        return Part::new("", PartEffect::Other);
    };
    let text = |name| arguments.get(name).map(Json::as_str);
    let mut part = Part::new("", effect);
    let given = match text(path_name) {
        // A tool may trim a path, so it is judged only if that changes nothing.
        Some(Some(given)) if given.trim() == given && is_plain(given) => given,
        None if path_name == "path" => ".",
        _ => return Part::not_understood(format!("its {path_name} is not a plain path")),
    };
    part.words = vec![tool.to_owned(), given.to_owned()];
    let mut paths = vec![path::join(dir, given)];
    match (tool, text("pattern").flatten(), text("glob")) {
        ("Glob", Some(pattern), _) => {
            let start = path::fixed_start(pattern);
            if ["..", "{/", ",/", "~", "\\"].iter().any(|escape| pattern[start.len()..].contains(escape)) {
                part.doubt(Doubt::NotUnderstood(format!("{} may leave its folder", quote(pattern))));
            }
            paths.push(path::join(&paths[0], start));
        }
        ("Grep", _, Some(Some(filter))) if filter.len() <= MAX_PATH_BYTES => {
            let selected: Vec<_> =
                filtered_paths(filter).iter().map(|it| path::join(&paths[0], it)).collect();
            paths.extend(selected);
        }
        ("Glob", None, _) | ("Grep", _, Some(_)) => {
            part.doubt(Doubt::NotUnderstood("its pattern is not a short string".into()))
        }
        _ => {}
    }
    *(if effect == PartEffect::Edit { &mut part.writes } else { &mut part.reads }) = paths;
    if let Some(doubt) =
        unknown_argument(arguments, |name| name == path_name || others.split(' ').any(|it| it == name))
    {
        part.doubt(doubt);
    }
    part
}

/// Describes each file of a patch in the format of Codex and OpenCode. Deleting or moving a file is not an edit.
pub(super) fn parts_of_patch(patch: &str, dir: &str) -> Vec<Part> {
    let headers = patch.lines().filter_map(|line| line.trim().strip_prefix("***")).map(str::trim);
    let part = |header: &str| {
        let (verb, file) = header.split_once(':').map(|(verb, file)| (verb, file.trim()))?;
        let effect = match verb {
            _ if !is_plain(file) || file.contains([':', '\r']) => return None,
            "Add File" | "Update File" => PartEffect::Edit,
            "Delete File" | "Move to" => PartEffect::Other,
            _ => return None,
        };
        let words = verb.split(' ').chain([file]).map(str::to_owned).collect();
        Some(Part { words, writes: vec![path::join(dir, file)], ..Part::new("", effect) })
    };
    let files = headers.filter(|header| !["Begin Patch", "End Patch", "End of File"].contains(header));
    let parts: Option<Vec<_>> = files.take(MAX_PATCH_FILES + 1).map(part).collect();
    let parts = parts.filter(|parts| parts.len() <= MAX_PATCH_FILES);
    parts.unwrap_or_else(|| vec![Part::not_understood("askd cannot tell which files the patch changes")])
}

fn is_plain(path: &str) -> bool {
    !path.is_empty() && path.len() <= MAX_PATH_BYTES && !path.starts_with('$') && !path.contains(['\0', '\\'])
}

/// Doubts the first argument that is not known, unless it is `false` or `null`.
pub(super) fn unknown_argument(arguments: &Json<'_>, is_known: impl Fn(&str) -> bool) -> Option<Doubt> {
    let Json::Object(members) = arguments else { return None };
    let (name, _) = members
        .iter()
        .find(|(name, value)| !is_known(name) && !matches!(value, Json::Null | Json::Bool(false)))?;
    Some(Doubt::NotUnderstood(format!("it has the argument {}", quote(name))))
}
