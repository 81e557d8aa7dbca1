//! Changes to other programs' settings files, which keep their comments and layout, and can be undone.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

const BOM: &str = "\u{feff}";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Change {
    pub(super) file: PathBuf,
    /// The names that lead to a setting. Without any, `value` is the text of the whole file.
    pub(super) path: Vec<String>,
    pub(super) value: Value,
    /// What the setting was before.
    pub(super) previous: Option<Value>,
}

/// Holds changes in memory until all of them have succeeded.
#[derive(Clone, Default)]
pub(super) struct Files(BTreeMap<PathBuf, String>);

impl Files {
    /// A file that does not exist is empty.
    fn text(&self, file: &Path) -> Result<String> {
        self.0.get(file).cloned().map_or_else(|| read(file), Ok)
    }

    pub(super) fn get(&self, file: &Path, path: &[impl AsRef<str>]) -> Result<Option<Value>> {
        let text = self.text(file)?;
        let parse = |text: &str| -> Result<Option<Value>> {
            if is_toml(file) {
                Ok(Some(toml::from_str(text)?))
            } else {
                Ok(parse_json(text)?.to_serde_value())
            }
        };
        if path.is_empty() {
            return Ok((!text.is_empty()).then_some(Value::String(text)));
        }
        let whole =
            parse(text.trim_start_matches(BOM)).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(whole.and_then(|whole| {
            path.iter().try_fold(whole, |mut value, name| Some(value.get_mut(name.as_ref())?.take()))
        }))
    }

    /// Sets or removes a setting. A table that this leaves empty is removed too.
    pub(super) fn set(&mut self, file: &Path, path: &[String], value: Option<&Value>) -> Result<()> {
        self.edit(file, |text| match path {
            [] => Ok(value.and_then(Value::as_str).unwrap_or_default().to_owned()),
            _ if is_toml(file) => {
                let mut document: DocumentMut = text.parse()?;
                set_in_toml(document.as_table_mut(), path, value)?;
                // The library writes every line break as a line feed.
                let edited = document.to_string().replace("\r\n", "\n");
                Ok(if text.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited })
            }
            _ => edit_json(text, |root| set_in_json(root, path, value)),
        })
    }

    /// Removes the hooks of an event whose commands pass `is_ours`, and puts `group` in their place or at the end. Returns
    /// its position. With `keeps_positions`, an empty group stays in the place of one that others follow.
    pub(super) fn replace_hooks(
        &mut self,
        file: &Path,
        event: &str,
        is_ours: impl Fn(&str) -> bool,
        group: Option<&Value>,
        keeps_positions: bool,
    ) -> Result<usize> {
        let path = ["hooks", event].map(str::to_owned);
        if group.is_none() && self.get(file, &path)?.is_none() {
            return Ok(0);
        }
        let mut position = None;
        let replace = |root: &CstObject| {
            let groups =
                root.object_value_or_create("hooks").and_then(|hooks| hooks.array_value_or_create(event));
            let groups = groups.with_context(|| format!("hooks.{event} is not a list"))?;
            for (index, old) in groups.elements().into_iter().enumerate().rev() {
                let hooks = old
                    .as_object()
                    .and_then(|it| it.array_value("hooks"))
                    .map(|it| it.elements())
                    .unwrap_or_default();
                let (ours, others): (Vec<_>, Vec<_>) = hooks.into_iter().partition(|hook| {
                    hook.to_serde_value().is_some_and(|it| it["command"].as_str().is_some_and(&is_ours))
                });
                if others.is_empty() && !ours.is_empty() {
                    position = Some(index);
                    old.remove();
                } else {
                    ours.into_iter().for_each(|hook| hook.remove());
                }
            }
            let index = *position.get_or_insert(groups.elements().len());
            match group {
                Some(group) => drop(groups.insert(index, to_cst(group))),
                None if keeps_positions && index < groups.elements().len() => {
                    groups.insert(index, to_cst(&serde_json::json!({"hooks": []})));
                }
                None if groups.elements().is_empty() => set_in_json(root, &path, None)?,
                None => {}
            }
            Ok(())
        };
        self.edit(file, |text| edit_json(text, replace))?;
        Ok(position.unwrap_or_default())
    }

    fn edit(&mut self, file: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let text = self.text(file)?;
        let (bom, text) = text.strip_prefix(BOM).map_or(("", &*text), |rest| (BOM, rest));
        let edited = change(text).with_context(|| format!("cannot change {}", file.display()))?;
        self.0.insert(file.to_owned(), format!("{bom}{edited}"));
        Ok(())
    }

    /// Writes the files that have changed, and returns their names. One that has become empty is deleted.
    pub(super) fn save(self) -> Result<Vec<PathBuf>> {
        let mut changed = Vec::new();
        for (file, text) in self.0 {
            let (old, is_empty) =
                (read(&file)?, matches!(&*text.split_whitespace().collect::<String>(), "" | "{}"));
            if old == text || (is_empty && old.is_empty()) {
                continue;
            }
            let saved = if is_empty && !file.is_symlink() {
                std::fs::remove_file(&file)
            } else {
                write(&file, &text)
            };
            saved.with_context(|| format!("cannot write {}", file.display()))?;
            changed.push(file);
        }
        Ok(changed)
    }
}

pub(super) fn read(file: &Path) -> Result<String> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text.with_context(|| format!("cannot read {}", file.display())),
    }
}

/// Replaces a file in one step, through any symbolic link. It keeps its mode, and a new file is private.
pub(super) fn write(file: &Path, text: &str) -> std::io::Result<()> {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().unwrap_or(Path::new("/"));
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = file.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    Ok(draft.persist(file).map(drop)?)
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "toml")
}

fn parse_json(text: &str) -> Result<CstRootNode> {
    let options = jsonc_parser::ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..Default::default()
    };
    Ok(CstRootNode::parse(text, &options)?)
}

fn edit_json(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let root = parse_json(text)?;
    change(&root.object_value_or_create().context("it is not a JSON object")?)?;
    Ok(root.to_string())
}

fn set_in_json(object: &CstObject, path: &[String], value: Option<&Value>) -> Result<()> {
    let [name, rest @ ..] = path else { return Ok(()) };
    match (object.get(name), value) {
        (None, None) => {}
        _ if !rest.is_empty() => {
            let inner =
                object.object_value_or_create(name).with_context(|| format!("{name} is not an object"))?;
            set_in_json(&inner, rest, value)?;
            if inner.properties().is_empty() {
                set_in_json(object, &path[..1], None)?;
            }
        }
        (Some(old), Some(value)) => old.set_value(to_cst(value)),
        (Some(old), None) => old.remove(),
        (None, Some(value)) => drop(object.append(name, to_cst(value))),
    }
    Ok(())
}

fn to_cst(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst).collect()),
        Value::Object(it) => {
            CstInputValue::Object(it.iter().map(|(name, value)| (name.clone(), to_cst(value))).collect())
        }
    }
}

fn set_in_toml(table: &mut dyn TableLike, path: &[String], value: Option<&Value>) -> Result<()> {
    let [name, rest @ ..] = path else { return Ok(()) };
    if !rest.is_empty() {
        let mut new = toml_edit::Table::new();
        new.set_implicit(true);
        if !table.contains_key(name) {
            table.insert(name, Item::Table(new));
        }
        let inner = table
            .get_mut(name)
            .and_then(Item::as_table_like_mut)
            .with_context(|| format!("{name} is not a table"))?;
        set_in_toml(inner, rest, value)?;
        if inner.is_empty() {
            table.remove(name);
        }
        return Ok(());
    }
    let mut new: toml_edit::Value = match value {
        Some(Value::Bool(it)) => (*it).into(),
        Some(Value::String(it)) => it.into(),
        Some(_) => bail!("{name} is neither a string nor a boolean"),
        None => {
            table.remove(name);
            return Ok(());
        }
    };
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(name, Item::Value(new))),
    }
    Ok(())
}
