//! Sends a call to a person if it names askd's data, keys or commands, or the settings that install a hook. Otherwise a
//! rule or a grant could let an agent switch askd off.

use std::path::PathBuf;
use std::sync::LazyLock;

use askd_core::api::NewAsk;
use askd_core::call::glob::{Globs, Matching};
use askd_core::call::{Call, path};
use askd_core::json::Json;

use crate::gate::{call_of, needs_person};

const GLOBS: &str = "**/.config/askd/ **/.local/share/askd/ /var/lib/askd/ /etc/askd/ .claude **/.claude/settings*.json \
    /etc/claude-code/ .codex **/.codex/hooks.json **/.codex/config.toml .gemini **/.gemini/settings.json \
    **/.gemini/trustedFolders.json **/.gemini/policies/ .opencode **/.opencode/plugin*/ **/.config/opencode/";
/// These are not globs, because every `*` could stand for them.
const NAMES: [&str; 4] = ["root.key", "opencode.json", "opencode.jsonc", "askd.service"];

/// `own` holds the files and folders that this installation uses, wherever they are.
pub(super) fn check(request: NewAsk, own: &[PathBuf]) -> NewAsk {
    let arguments = request.action.arguments.clone().unwrap_or_default();
    match find(&call_of(&request), &arguments.to_json(), own) {
        Some(name) => {
            needs_person(request, &format!("It names {name}, which belongs to askd or to its hook."))
        }
        None => request,
    }
}

fn find(call: &Call, arguments: &Json<'_>, own: &[PathBuf]) -> Option<String> {
    static PROTECTED: LazyLock<Globs> = LazyLock::new(|| {
        Globs::new(GLOBS.split_whitespace(), Matching::Possible).expect("the globs are valid")
    });
    let mut paths: Vec<_> = call.parts.iter().flat_map(|part| part.paths()).collect();
    // The text of a command is searched too, for what is in a script or after a variable. For a tool that askd does not
    // know, any argument that is one word may be a path.
    let mut texts = Vec::new();
    if call.is_shell || paths.is_empty() {
        collect_strings(arguments, &mut texts);
        texts.retain(|text| call.is_shell || !text.contains(char::is_whitespace));
        texts.extend(call.parts.iter().flat_map(|part| &part.words).map(String::as_str));
    }
    for word in
        texts.iter().flat_map(|text| text.split(|c: char| c.is_whitespace() || "'\"`;&|<>()=,:".contains(c)))
    {
        let in_project = !call.project.is_empty() && path::normalize(word) == call.project;
        let is_command = word.rsplit('/').next() == Some("askd") && !in_project;
        if call.is_shell && (is_command || word.contains("ASKD_")) {
            return Some(word.to_owned());
        }
        paths.extend((!word.contains(['*', '?', '['])).then(|| path::resolve(&call.dir, word)));
    }
    paths.into_iter().find(|it| {
        PROTECTED.matches(it, "")
            || NAMES.iter().any(|name| it.rsplit('/').next() == Some(name))
            || own.iter().any(|own| path::is_under(it, &own.to_string_lossy()))
    })
}

fn collect_strings<'a>(value: &'a Json<'_>, found: &mut Vec<&'a str>) {
    match value {
        Json::Array(items) => items.iter().for_each(|item| collect_strings(item, found)),
        Json::Object(members) => members.iter().for_each(|(_, member)| collect_strings(member, found)),
        other => found.extend(other.as_str()),
    }
}
