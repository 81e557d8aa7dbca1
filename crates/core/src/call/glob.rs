//! Matching paths against globs that are written as in `.gitignore`.
//!
//! A path from a shell command can hold wildcards itself, such as `.en?`. Libraries match a glob only against a plain
//! name, so this module also works out whether two globs have a name in common.

use super::path;

/// The most steps in one name, and the most names in one glob. A set of positions fits in a `u64`.
const MAX_STEPS: usize = 63;

/// One step of a glob. In a name it stands for characters, and in a path for names.
#[derive(Debug)]
enum Step<T> {
    Is(T),
    AnyOne,
    AnyRun,
}

type Name = Vec<Step<char>>;

#[derive(Debug)]
struct Glob {
    is_exception: bool,
    is_absolute: bool,
    names: Vec<Step<Name>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matching {
    /// Every file that the path can stand for must match.
    Certain,
    /// It is enough if one of them may match, on a file system that ignores letter case.
    Possible,
}

/// A list of globs. A path matches if it matches one of them, and none of the exceptions, which start with `!`.
#[derive(Debug)]
pub struct Globs {
    globs: Vec<Glob>,
    matching: Matching,
}

impl Globs {
    pub fn new<'a>(sources: impl Iterator<Item = &'a str>, matching: Matching) -> Result<Self, String> {
        let globs = sources.map(|source| Glob::new(source, matching)).collect::<Result<_, _>>()?;
        Ok(Self { globs, matching })
    }

    pub fn count(&self) -> usize {
        self.globs.len()
    }

    /// `path` and `project` must be normal. A relative glob sees only the part of a path below the project.
    pub fn matches(&self, path: &str, project: &str) -> bool {
        let names = |path: &str| -> Vec<_> {
            let names = path.split('/').filter(|name| !name.is_empty());
            names.map(|name| Step::Is(steps(name, self.matching))).collect()
        };
        let (whole, inside) = (names(path), path::below(path, project));
        let depth = inside.map(|inside| inside.split('/').filter(|name| !name.is_empty()).count());
        let is_match = |glob: &Glob, matching| {
            let names = match depth {
                _ if glob.is_absolute && path.starts_with(['/', '~']) => &whole[..],
                _ if glob.is_absolute => return false,
                Some(depth) => &whole[whole.len() - depth..],
                None if self.matching == Matching::Possible => &whole[..],
                None => return false,
            };
            run(&glob.names, names, matching, |ours, theirs| name_matches(ours, theirs, matching))
        };
        let opposite =
            if self.matching == Matching::Certain { Matching::Possible } else { Matching::Certain };
        self.globs.iter().any(|glob| !glob.is_exception && is_match(glob, self.matching))
            && !self.globs.iter().any(|glob| glob.is_exception && is_match(glob, opposite))
    }
}

impl Glob {
    fn new(source: &str, matching: Matching) -> Result<Self, String> {
        let text = source.strip_prefix('!').unwrap_or(source);
        if text.is_empty() || text.contains(['[', '{', '\\']) {
            return Err("a glob must not be empty, and its only wildcards are *, ** and ?".into());
        }
        let at_any_depth =
            (!text.trim_end_matches('/').contains('/') && !text.starts_with(['/', '~'])).then_some("**");
        let written = text.split('/').filter(|name| !matches!(*name, "" | "."));
        let names: Vec<_> =
            at_any_depth.into_iter().chain(written).chain(text.ends_with('/').then_some("**")).collect();
        if names.len() > MAX_STEPS || names.iter().any(|name| steps(name, matching).len() > MAX_STEPS) {
            return Err(format!("a glob can have {MAX_STEPS} names, of {MAX_STEPS} characters each"));
        }
        let step = |name| if name == "**" { Step::AnyRun } else { Step::Is(steps(name, matching)) };
        Ok(Self {
            is_exception: source.starts_with('!'),
            is_absolute: text.starts_with(['/', '~']),
            names: names.into_iter().map(step).collect(),
        })
    }
}

fn steps(name: &str, matching: Matching) -> Name {
    let mut name = if matching == Matching::Possible { name.to_uppercase() } else { name.to_owned() };
    if let (Some(open), Some(close)) = (name.find('['), name.rfind(']'))
        && open < close
    {
        let is_one_class = !name[open + 1..close].contains(['[', ']']);
        name.replace_range(open..=close, if is_one_class { "?" } else { "*" });
    }
    let step = |character| match character {
        '*' => Step::AnyRun,
        '?' => Step::AnyOne,
        other => Step::Is(other),
    };
    name.chars().map(step).collect()
}

fn name_matches(glob: &Name, name: &Name, matching: Matching) -> bool {
    // A shell's wildcard does not stand for the dot that starts a hidden file's name.
    let needs_dot =
        matches!((&glob[..], &name[..]), ([Step::Is('.'), ..], [Step::AnyOne | Step::AnyRun, ..]));
    !needs_dot && run(glob, name, matching, char::eq)
}

/// Reads `input` step by step, and keeps the set of the positions in `glob` that can be reached.
fn run<T>(glob: &[Step<T>], input: &[Step<T>], matching: Matching, is_same: impl Fn(&T, &T) -> bool) -> bool {
    let skip_runs = |mut reached: u64| {
        for (at, _) in glob.iter().enumerate().filter(|(_, step)| matches!(step, Step::AnyRun)) {
            reached |= (reached & 1 << at) << 1;
        }
        reached
    };
    let is_possible = matching == Matching::Possible;
    let mut reached = skip_runs(1);
    for step in input {
        let mut next = 0;
        for at in (0..=glob.len()).filter(|at| reached & 1 << at != 0) {
            next |= match (glob.get(at), step) {
                (_, Step::AnyRun) if is_possible => u64::MAX << at,
                (Some(Step::AnyRun), _) => 1 << at,
                (Some(Step::AnyOne), Step::Is(_) | Step::AnyOne) => 2 << at,
                (Some(Step::Is(_)), Step::AnyOne) if is_possible => 2 << at,
                (Some(Step::Is(ours)), Step::Is(theirs)) if is_same(ours, theirs) => 2 << at,
                _ => 0,
            };
        }
        if next == 0 {
            return false;
        }
        reached = skip_runs(next);
    }
    reached & 1 << glob.len() != 0
}
