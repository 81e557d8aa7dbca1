//! Paths as text. Nothing here reads a file system, so symbolic links are left to the hook.

/// Folders that belong to the system, and so are never a project.
const SYSTEM_FOLDERS: &str = "/ /bin /boot /dev /etc /lib /media /mnt /opt /private /private/etc /private/tmp \
    /private/var /proc /run /sbin /srv /sys /tmp /usr /usr/local /var /var/lib /Library /System /Volumes";
/// The folders that hold home folders.
const HOME_PARENTS: &str =
    "/home /Users /var/home /usr/home /export/home /mnt/c/Users /System/Volumes/Data/Users";
const ROOT_HOMES: [&str; 3] = ["/root", "/var/root", "/private/var/root"];

pub(super) const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Puts a relative `path` after `dir`. A path that starts with `~` is not relative, and stays as it is.
pub fn join(dir: &str, path: &str) -> String {
    if path.starts_with(['/', '~']) || dir.is_empty() { path.to_owned() } else { format!("{dir}/{path}") }
}

/// Removes `.`, `..` and repeated slashes. A `..` stays if it climbs above the start of a relative path, or above `~`.
pub fn normalize(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut names: Vec<&str> = Vec::new();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        match (name, &names[..]) {
            ("..", []) if is_absolute => {}
            ("..", [] | [.., ".."]) => names.push(name),
            ("..", [_]) if path.starts_with('~') => names.push(name),
            ("..", _) => drop(names.pop()),
            _ => names.push(name),
        }
    }
    match names.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

pub fn resolve(dir: &str, path: &str) -> String {
    normalize(&join(dir, path))
}

/// Returns the part of `path` below `folder`, which is empty for the folder itself. Both must be normal. Nothing is
/// below the folder `""`.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = match folder {
        "" => return None,
        "/" => path.strip_prefix('/')?,
        _ if path == folder => "",
        "." if !path.starts_with(['/', '~']) => path,
        _ => path.strip_prefix(folder)?.strip_prefix('/')?,
    };
    Some(rest).filter(|rest| rest.split('/').next() != Some(".."))
}

pub fn is_under(path: &str, folder: &str) -> bool {
    below(path, folder).is_some()
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Whether this normal path may be a project. It may not be a folder of the system, a home folder, or a hidden folder
/// directly in a home folder.
pub fn may_be_project(path: &str) -> bool {
    let is_among = |list: &str, path: &str| list.split_whitespace().any(|it| it.eq_ignore_ascii_case(path));
    let is_home = |path: &str| ROOT_HOMES.contains(&path) || is_among(HOME_PARENTS, parent(path));
    let is_hidden = path[parent(path).len()..].starts_with("/.");
    let is_personal = is_home(path) || (is_hidden && is_home(parent(path)));
    path.starts_with('/')
        && !is_among(SYSTEM_FOLDERS, path)
        && !HOME_PARENTS.split_whitespace().any(|homes| is_under(homes, path))
        && !is_personal
}

/// The folders of a glob that come before its first wildcard. A path without wildcards is returned whole.
pub(super) fn fixed_start(glob: &str) -> &str {
    match glob.find(['*', '?', '[', '{']) {
        Some(wildcard) => &glob[..glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1)],
        None => glob,
    }
}

/// Whether a glob can climb to a parent folder in a way that [`normalize`] cannot follow.
pub(super) fn may_climb(glob: &str) -> bool {
    let may_be_two_dots = |name: &str| {
        let after_dot = name.strip_prefix('.').map(|rest| rest.replace('*', ""));
        after_dot.is_some_and(|rest| name != "." && (matches!(&*rest, "" | "." | "?") || rest.contains('[')))
    };
    glob[fixed_start(glob).len()..].split('/').any(may_be_two_dots)
}
