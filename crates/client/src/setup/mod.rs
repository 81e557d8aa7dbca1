//! `askd hook install`, `askd hook uninstall` and `askd doctor`.
//!
//! An installation has a key and a record of what it changed, both in `~/.config/askd`. So is a saved login.

mod doctor;
mod files;
mod isolation;
mod saved_login;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use askd_core::api::{Me, NewKey};
use askd_core::model::{Role, Secret, StringEnum as _};
pub use doctor::doctor;
use files::{Change, Files};
pub use isolation::Server;
pub use saved_login::SavedLogin;
use serde::{Deserialize, Serialize};
pub use settings::{Setup, key_file};
use settings::{create_own_folder, own_folder};

use crate::client::Client;
use crate::gate::hook::{Host, Marker};

#[derive(Serialize, Deserialize)]
struct Record {
    host: Host,
    project: Option<PathBuf>,
    url: String,
    is_trial: bool,
    argv: Vec<String>,
    hooks: Vec<Change>,
    settings: Vec<Change>,
}

impl Record {
    fn load(file: &Path) -> Result<Option<Self>> {
        let text = Some(files::read(file)?).filter(|text| !text.is_empty());
        text.map(|text| serde_json::from_str(&text))
            .transpose()
            .with_context(|| format!("cannot read {}", file.display()))
    }

    /// Gives each setting its earlier value, unless the user has changed it since. A file of askd's own always goes.
    fn undo_settings(&self, files: &mut Files) -> Result<()> {
        for Change { file, path, value, previous } in self.settings.iter().rev() {
            if path.is_empty() || files.get(file, path)?.as_ref() == Some(value) {
                files.set(file, path, previous.as_ref())?;
            }
        }
        Ok(())
    }
}

pub fn read_key(file: &Path) -> Result<Secret> {
    let text = std::fs::read_to_string(file)
        .with_context(|| format!("cannot read the key in {}", file.display()))?;
    Ok(Secret::new(text.trim_start_matches('\u{feff}').trim()))
}

/// The files and folders that an agent must not touch unasked, and that may be in unusual places.
pub fn own_paths(host: Host, key_file: Option<&Path>) -> Vec<PathBuf> {
    let record = key_file.and_then(|file| Record::load(&file.with_extension("json")).ok()?);
    let changed =
        record.into_iter().filter(|it| it.host == host).flat_map(|it| [it.hooks, it.settings]).flatten();
    let data = std::env::var_os("ASKD_DATA_DIR").map(PathBuf::from);
    let others = [own_folder().ok(), key_file.map(Path::to_owned), std::env::current_exe().ok(), data];
    changed.map(|change| change.file).chain(others.into_iter().flatten()).collect()
}

/// Installs the hook, and returns what to tell the user. `given` is an agent's key to store, or an admin's to make one.
pub async fn install(
    setup: Setup,
    server: &Server,
    given: Option<Secret>,
    is_trial: bool,
) -> Result<Vec<String>> {
    let key_file = key_file(setup.host, setup.project.as_deref())?;
    let record_file = key_file.with_extension("json");
    let mut files = Files::default();
    Record::load(&record_file)?.map(|old| old.undo_settings(&mut files)).transpose()?;
    // Settings that cannot be changed are found before a key is made.
    setup.apply(&mut files.clone(), &Marker::new(&Secret::new("")))?;

    let client = Client::new(&server.url, None)?;
    client.ready().send_raw().await.with_context(|| format!("askd is not running at {}", server.url))?;
    if let Some(exposure) = server.exposure().await.filter(|_| !is_trial) {
        bail!("{exposure}, or pass --trial to try askd out anyway");
    }
    let stored = read_key(&key_file).ok();
    let given = given.or(server.saved_root_key().filter(|_| is_trial && stored.is_none()));
    let (key, name) = agent_key(&client, setup.host, given, stored).await?;
    let (hooks, settings) = setup.apply(&mut files, &Marker::new(&key))?;

    // The record is saved first, so that whatever happens next can be undone.
    let Setup { host, project, argv, .. } = setup;
    let record = Record { host, project, url: server.url.clone(), is_trial, argv, hooks, settings };
    let folder = create_own_folder()?;
    let save = || -> Result<()> {
        files::write(&key_file, key.expose())?;
        Ok(files::write(&record_file, &serde_json::to_string_pretty(&record)?)?)
    };
    save().with_context(|| format!("cannot write to {}", folder.display()))?;
    let mut report: Vec<_> = files.save()?.iter().map(|file| format!("Changed {}", file.display())).collect();
    report.push(format!(
        "New sessions of {} ask as the agent {name}, whose key is in {}",
        host.name(),
        key_file.display()
    ));
    report.push(
        "Check the set-up with `askd doctor`. For fewer prompts, see `askd policy init coding`.".to_owned(),
    );
    Ok(report)
}

/// Returns the key for the hook, and its agent's name.
async fn agent_key(
    client: &Client,
    host: Host,
    given: Option<Secret>,
    stored: Option<Secret>,
) -> Result<(Secret, String)> {
    let key = given
        .or(stored.clone())
        .context("no key was given; set ASKD_KEY to an agent's key, or to an admin's to make one")?;
    let me = client.with_key(&key)?.me().send().await.context("the key does not work")?.principal;
    if me.role == Role::Agent {
        return Ok((key, me.name));
    }
    ensure!(
        me.role == Role::Admin,
        "ASKD_KEY is the key of an {}; give an agent's or an admin's",
        me.role.as_str()
    );
    if let Some(stored) = stored
        && let Ok(Me { principal: agent, .. }) = client.with_key(&stored)?.me().send().await
        && (agent.role, &agent.workspace) == (Role::Agent, &me.workspace)
    {
        return Ok((stored, agent.name));
    }
    let user =
        nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten().map_or(me.name, |user| user.name);
    let name = format!("{user}-{}", host.name());
    let new = NewKey::new(name.clone(), Role::Agent);
    let created = client.with_key(&key)?.create_key(&new).send().await?;
    Ok((Secret::new(created.secret.context("the server sent no secret")?), name))
}

/// Removes the hook, and returns what to tell the user.
pub fn uninstall(host: Host, project: Option<&Path>) -> Result<Vec<String>> {
    let (key_file, mut files) = (key_file(host, project)?, Files::default());
    let record_file = key_file.with_extension("json");
    Record::load(&record_file)?.map(|record| record.undo_settings(&mut files)).transpose()?;
    settings::replace_hooks(&mut files, host, project, &[])?;
    let mut report: Vec<_> = files.save()?.iter().map(|file| format!("Changed {}", file.display())).collect();
    if record_file.exists() {
        let _ = std::fs::remove_file(&key_file);
        std::fs::remove_file(&record_file)
            .with_context(|| format!("cannot delete {}", record_file.display()))?;
        report.push(
            "The hook's copy of its key is deleted. An admin can revoke the key with `askd keys revoke`."
                .to_owned(),
        );
    }
    report.extend(report.is_empty().then(|| format!("The hook for {} was not installed here.", host.name())));
    Ok(report)
}
