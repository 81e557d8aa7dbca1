//! No two sibling modules import each other, so that each can be read without the other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A module's path from the root of its crate.
type Module = Vec<String>;

/// Adds the code of each module in `folder`, without comments and unit tests.
fn read_modules(folder: &Path, parent: &[String], modules: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let module = match path.file_stem().unwrap().to_str().unwrap() {
            "tests" => continue,
            "lib" | "main" | "mod" => parent.to_vec(),
            name => [parent, &[name.to_owned()]].concat(),
        };
        if path.is_dir() {
            read_modules(&path, &module, modules);
        } else if path.extension() == Some("rs".as_ref()) {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            modules.insert(
                module,
                code.lines().filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n"),
            );
        }
    }
}

/// The paths that the start of `code` names in the module `from`. `crate::a::{b, c}` names `a::b` and `a::c`.
fn expand(code: &str, from: &[String]) -> Vec<Module> {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let (mut paths, mut path, mut prefixes) = (Vec::new(), from.to_vec(), Vec::new());
    for piece in code.split_inclusive(is_separator) {
        match piece.trim_end_matches(is_separator) {
            "" => {}
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            name => path.push(name.to_owned()),
        }
        match piece.chars().last() {
            Some(':') => continue,
            Some('{') => prefixes.push(path.clone()),
            Some('}') => paths.push(std::mem::replace(&mut path, prefixes.pop().unwrap_or_default())),
            Some(',') => {
                paths.push(std::mem::replace(&mut path, prefixes.last().cloned().unwrap_or_default()))
            }
            _ if prefixes.is_empty() => paths.push(path.clone()),
            _ => {}
        }
        if prefixes.is_empty() {
            break;
        }
    }
    paths
}

/// The pairs of siblings in which the first, or a module within it, names the second.
fn sibling_imports(src: &Path) -> BTreeSet<(Module, Module)> {
    let (mut modules, mut imports) = (BTreeMap::new(), BTreeSet::new());
    read_modules(src, &[], &mut modules);
    for (from, code) in &modules {
        let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
        let starts = starts.filter(|(at, _)| !code[..*at].ends_with([':', '_']));
        for to in starts.flat_map(|(at, _)| expand(&code[at..], from)) {
            let fork = from.iter().zip(&to).position(|(from, to)| from != to);
            let siblings = fork.map(|depth| (from[..=depth].to_vec(), to[..=depth].to_vec()));
            imports.extend(siblings.filter(|(_, to)| modules.contains_key(to)));
        }
    }
    imports
}

#[test]
fn no_two_sibling_modules_import_each_other() {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let crates = fs::read_dir(root.join("crates")).unwrap().map(|entry| entry.unwrap().path());
    let mut cycles = Vec::new();
    for src in crates.chain([root]).map(|folder| folder.join("src")).filter(|src| src.is_dir()) {
        let imports = sibling_imports(&src);
        for (a, b) in imports.iter().filter(|(a, b)| a < b && imports.contains(&(b.clone(), a.clone()))) {
            cycles.push(format!("{}: {} and {}", src.display(), a.join("::"), b.join("::")));
        }
    }
    assert!(cycles.is_empty(), "these modules import each other: {cycles:#?}");
}
