//! Recognises an action's shape, such as a command or a file edit, from its arguments. A view can only get an argument
//! by taking it out of a [`Rest`], and whatever stays there is shown as fields, so no argument can be lost.
//!
//! A tool ignores arguments that it does not know, so an agent could add a harmless one in the hope that the view shows
//! it prominently. If two arguments could each be the command, the file or the change, there is therefore no view, and
//! all are shown as fields of equal weight.

use super::{Choice, Field, Question, View};
use crate::json::Json;
use crate::model::Kind;

const COMMAND_KEYS: &[&str] = &["argv", "command", "cmd"];
const CWD_KEYS: &[&str] = &["cwd", "workdir"];
/// The values of `command` that name an editing tool's operation, and not a shell command.
const EDITOR_COMMANDS: [&str; 2] = ["str_replace", "create"];
const PATCH_KEYS: &[&str] = &["patch", "diff", "unified_diff", "input"];
const CONTENT_KEYS: &[&str] = &["file_text", "content", "contents"];
const PATH_KEYS: &[&str] = &["file_path", "path", "filePath", "file", "filename"];
const PAIR_KEYS: [(&str, &str); 6] = [
    ("old_string", "new_string"),
    ("old_str", "new_str"),
    ("old_text", "new_text"),
    ("old_content", "new_content"),
    ("oldText", "newText"),
    ("oldString", "newString"),
];
/// Keys that indicate an edit only if the arguments also have a path.
const LOOSE_PAIR_KEYS: [(&str, &str); 2] = [("old", "new"), ("before", "after")];

pub(super) enum Shape<'a> {
    /// A file edit whose diffs have not been computed, because a summary does not need them.
    Edit {
        path: Option<&'a str>,
        pieces: Vec<Piece<'a>>,
    },
    Ready(View<'a>),
}

pub(super) struct Piece<'a> {
    pub(super) source: Source<'a>,
    pub(super) rest: Rest<'a>,
}

pub(super) enum Source<'a> {
    Pair { old: &'a str, new: &'a str },
    Patch(&'a str),
}

/// The members of an object that no view has taken yet.
#[derive(Clone, Default)]
pub(super) struct Rest<'a>(pub(super) Vec<(&'a str, &'a Json<'a>)>);

impl<'a> Rest<'a> {
    pub(super) fn of(json: &'a Json<'a>) -> Self {
        match json {
            Json::Object(members) => Self(members.iter().map(|(key, value)| (&**key, value)).collect()),
            other => Self(vec![("", other)]),
        }
    }

    pub(super) fn fields(&self) -> Vec<Field<'a>> {
        self.0.iter().map(|&(key, value)| Field { key, value }).collect()
    }

    fn has_any(&self, keys: &[&str]) -> bool {
        self.0.iter().any(|(key, value)| keys.contains(key) && !matches!(value, Json::Null))
    }

    /// Whether anything here could be a file's new text, or a change to it.
    fn has_change(&self) -> bool {
        let pairs = PAIR_KEYS.iter().chain(&LOOSE_PAIR_KEYS).map(|(_, new)| *new);
        self.has_any(&pairs.chain(["edits"]).collect::<Vec<_>>())
            || self.has_any(PATCH_KEYS)
            || self.has_any(CONTENT_KEYS)
    }

    /// Takes the first of `keys` whose value `read` accepts.
    fn take<T>(&mut self, keys: &[&str], read: impl Fn(&'a Json<'a>) -> Option<T>) -> Option<T> {
        keys.iter().find_map(|wanted| {
            let at = self.0.iter().position(|(key, _)| key == wanted)?;
            read(self.0[at].1).inspect(|_| _ = self.0.remove(at))
        })
    }

    fn text(&mut self, keys: &[&str]) -> Option<&'a str> {
        self.take(keys, text)
    }

    fn pair(&mut self, keys: &[(&str, &str)]) -> Option<Source<'a>> {
        let has = |wanted: &str| self.0.iter().any(|&(key, value)| key == wanted && text(value).is_some());
        let &(old, new) = keys.iter().find(|(old, new)| has(old) && has(new))?;
        Some(Source::Pair { old: self.text(&[old])?, new: self.text(&[new])? })
    }

    fn flag(&mut self, key: &str) -> bool {
        self.take(&[key], |value| if let Json::Bool(flag) = value { Some(*flag) } else { None }) == Some(true)
    }

    /// Returns `value` only if no member is left that it would hide. In a question, `null` means absent.
    fn finish<T>(self, value: T) -> Option<T> {
        self.0.iter().all(|(_, left)| matches!(left, Json::Null)).then_some(value)
    }
}

fn text<'a>(json: &'a Json<'_>) -> Option<&'a str> {
    if let Json::String(text) = json { Some(text) } else { None }
}

fn non_empty_text<'a>(json: &'a Json<'_>) -> Option<&'a str> {
    text(json).filter(|text| !text.is_empty())
}

fn each<'a, T>(json: &'a Json<'a>, read: impl Fn(&'a Json<'a>) -> Option<T>) -> Option<Vec<T>> {
    let items = json.as_array()?;
    let mut all = Vec::with_capacity(items.len());
    for item in items {
        all.push(read(item)?);
    }
    Some(all)
}

pub(super) fn recognise<'a>(kind: Kind, name: &str, arguments: &'a Json<'a>) -> (Shape<'a>, Rest<'a>) {
    let name = name.to_lowercase();
    let writes_whole_file = ["write", "create", "save"].iter().any(|word| name.contains(word));
    let all = Rest::of(arguments);
    let attempt = |read: &dyn Fn(&mut Rest<'a>) -> Option<Shape<'a>>| {
        let mut rest = all.clone();
        read(&mut rest).map(|shape| (shape, rest))
    };
    let found = match kind {
        Kind::Plan => attempt(&plan),
        Kind::Question => attempt(&questions),
        Kind::Approval => match attempt(&|rest| edit(rest, writes_whole_file)) {
            Some((shape, rest)) => (!conflicts_with_edit(&rest)).then_some((shape, rest)),
            None => attempt(&command),
        },
    };
    found.unwrap_or((Shape::Ready(View::Fields), all))
}

fn conflicts_with_edit(rest: &Rest<'_>) -> bool {
    let mut rest = rest.clone();
    rest.take(&["command"], |json| text(json).filter(|word| EDITOR_COMMANDS.contains(word)));
    rest.has_change() || rest.has_any(PATH_KEYS) || rest.has_any(COMMAND_KEYS)
}

fn command<'a>(rest: &mut Rest<'a>) -> Option<Shape<'a>> {
    let argv = |json| each(json, text).filter(|words| !words.is_empty()).map(|words| shell_line(&words));
    let line = rest.take(&["argv"], argv).or_else(|| {
        rest.take(&["command", "cmd"], |json| non_empty_text(json).map(str::to_owned).or_else(|| argv(json)))
    })?;
    let cwd = rest.take(CWD_KEYS, non_empty_text).map(str::to_owned);
    let has_conflict = rest.has_any(COMMAND_KEYS) || cwd.is_some() && rest.has_any(CWD_KEYS);
    (!has_conflict).then_some(Shape::Ready(View::Command { line, cwd }))
}

/// The line that a POSIX shell would split into exactly these words.
pub fn shell_line(argv: &[impl AsRef<str>]) -> String {
    let mut line = String::new();
    for (at, word) in argv.iter().map(AsRef::as_ref).enumerate() {
        // A first word with `=` would be read as an assignment, so it needs quotes.
        let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-+./:,@".contains(c) || (c == '=' && at > 0);
        line.push_str(if at == 0 { "" } else { " " });
        match !word.is_empty() && word.chars().all(is_safe) {
            true => line.push_str(word),
            false => line.extend(["'", &word.replace('\'', r"'\''"), "'"]),
        }
    }
    line
}

fn edit<'a>(rest: &mut Rest<'a>, writes_whole_file: bool) -> Option<Shape<'a>> {
    let path = rest.take(PATH_KEYS, non_empty_text);
    let piece = |json| {
        let mut rest = Rest::of(json);
        let source = rest.pair(&PAIR_KEYS)?;
        (!conflicts_with_edit(&rest)).then_some(Piece { source, rest })
    };
    if let Some(pieces) = rest.take(&["edits"], |edits| each(edits, piece).filter(|all| !all.is_empty())) {
        return Some(Shape::Edit { path, pieces });
    }
    let is_patch = |patch: &&str| {
        patch.starts_with("*** Begin Patch") || patch.lines().any(|line| line.starts_with("@@"))
    };
    let source = rest
        .pair(&PAIR_KEYS)
        .or_else(|| path.and_then(|_| rest.pair(&LOOSE_PAIR_KEYS)))
        .or_else(|| rest.take(PATCH_KEYS, |json| text(json).filter(is_patch)).map(Source::Patch))
        .or_else(|| {
            let keys = if writes_whole_file { CONTENT_KEYS } else { &["file_text"] };
            path.and_then(|_| rest.take(keys, non_empty_text)).map(|new| Source::Pair { old: "", new })
        })?;
    Some(Shape::Edit { path, pieces: vec![Piece { source, rest: Rest::default() }] })
}

fn plan<'a>(rest: &mut Rest<'a>) -> Option<Shape<'a>> {
    let markdown = rest.text(&["plan"])?.to_owned();
    let modes = rest.take(&["modes"], |modes| each(modes, |mode| text(mode).map(str::to_owned)));
    Some(Shape::Ready(View::Plan { markdown, modes: modes.unwrap_or_default() }))
}

fn questions<'a>(rest: &mut Rest<'a>) -> Option<Shape<'a>> {
    let choice = |json| {
        let mut rest = Rest::of(json);
        let label = rest.text(&["label"])?.to_owned();
        let description = rest.text(&["description"]).map(str::to_owned);
        rest.finish(Choice { label, description })
    };
    let question = |json| {
        let mut rest = Rest::of(json);
        let question = Question {
            header: rest.text(&["header"])?.to_owned(),
            question: rest.text(&["question"])?.to_owned(),
            options: rest.take(&["options"], |options| each(options, choice)).unwrap_or_default(),
            multi_select: rest.flag("multi_select"),
            allow_other: rest.flag("allow_other"),
        };
        rest.finish(question)
    };
    let questions = rest.take(&["questions"], |all| each(all, question).filter(|all| !all.is_empty()))?;
    Some(Shape::Ready(View::Questions(questions)))
}
