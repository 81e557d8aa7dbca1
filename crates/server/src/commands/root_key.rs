//! The root key. It is created on the first start, and whoever can reach the database can replace it.

use std::fs;
use std::io::{ErrorKind, Write as _};
use std::os::unix::fs::OpenOptionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use askd_core::model::Secret;
use uuid::Uuid;

use super::database::DatabaseArgs;
use super::print_line;
use crate::auth::random_bytes;
use crate::store::{RootKey, Store};

/// The file in the embedded database's folder that holds the root key. Whoever can read that folder could replace the
/// key anyway.
const FILE: &str = "root.key";
const MIN_CHARS: usize = 32;

#[derive(clap::Subcommand)]
pub enum RootKeyCommand {
    /// Print the root key that askd generated for the embedded database
    Show(DatabaseArgs),
    /// Revoke the root key, and print a new one
    Reset(DatabaseArgs),
}

impl RootKeyCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Show(database) => print_line(saved(&database)?.expose()),
            Self::Reset(database) => {
                let reset = async |store: &Store, data_dir: Option<&Path>| {
                    let secret = Secret::from_random_bytes(random_bytes());
                    store.set_root_key(secret.hash(), true).await?;
                    print_line(secret.expose())?;
                    save(data_dir, Some(&secret))
                };
                database.with_store(reset).await
            }
        }
    }
}

/// Reads `ASKD_ROOT_KEY`. An empty value counts as unset, because a compose file passes an unset variable on as empty.
pub(super) fn from_setting(setting: Option<&str>) -> anyhow::Result<Option<Secret>> {
    let Some(text) = setting.map(str::trim).filter(|text| !text.is_empty()) else { return Ok(None) };
    ensure!(
        text.len() >= MIN_CHARS && text.bytes().all(|byte| byte.is_ascii_graphic()),
        "ASKD_ROOT_KEY must be {MIN_CHARS} or more ASCII characters without spaces; `openssl rand -hex 32` makes one"
    );
    Ok(Some(Secret::new(text)))
}

/// Ensures that there is a root key, and that it is the configured one if there is such a setting. Returns the key if
/// it has just been installed.
pub(super) async fn ensure_exists(
    store: &Store,
    configured: Option<Secret>,
    data_dir: Option<&Path>,
) -> anyhow::Result<Option<Secret>> {
    let made = Secret::from_random_bytes(random_bytes());
    match store.set_root_key(configured.as_ref().unwrap_or(&made).hash(), configured.is_some()).await? {
        RootKey::Kept => return Ok(None),
        RootKey::AlreadyUsed => bail!(
            "ASKD_ROOT_KEY cannot be the root key, because it was replaced earlier or belongs to another key; set a \
             new one, or unset it"
        ),
        RootKey::Installed if configured.is_some() => save(data_dir, None)?,
        RootKey::Installed => {
            save(data_dir, Some(&made)).unwrap_or_else(|error| tracing::warn!("{error:#}"));
            print_line(format_args!("Root key: {}", made.expose()))?;
        }
    }
    Ok(Some(configured.unwrap_or(made)))
}

/// Replaces the saved key, or removes it if `secret` is `None`.
fn save(data_dir: Option<&Path>, secret: Option<&Secret>) -> anyhow::Result<()> {
    let Some(path) = data_dir.map(|folder| folder.join(FILE)) else { return Ok(()) };
    let write = || match secret {
        // Write a temporary file and rename it, so that `show` never reads half a key.
        Some(secret) => {
            let draft = path.with_extension(format!("key.{}", Uuid::new_v4()));
            let mut file = fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
            writeln!(file, "{}", secret.expose())?;
            file.sync_all()?;
            fs::rename(draft, &path)
        }
        None if path.exists() => fs::remove_file(&path),
        None => Ok(()),
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn saved(database: &DatabaseArgs) -> anyhow::Result<Secret> {
    let Some(options) = database.embedded()? else {
        bail!("with DATABASE_URL only the root key's hash is kept; `askd root-key reset` makes a new key");
    };
    let path = options.data_dir.join(FILE);
    match fs::read_to_string(&path) {
        Ok(text) => Ok(Secret::new(text.trim())),
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "there is no {}: run `askd serve` first. A key from ASKD_ROOT_KEY is not saved; `askd root-key reset` \
             makes a new one",
            path.display()
        ),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// The root key in the data folder that `askd serve` would use without flags, if this user can read it.
pub fn default_root_key() -> Option<Secret> {
    let named = std::env::var_os("ASKD_DATA_DIR").filter(|it| !it.is_empty()).map(PathBuf::from);
    let folder = named.or_else(|| crate::embedded::default_data_dir().ok())?;
    Some(Secret::new(fs::read_to_string(folder.join(FILE)).ok()?.trim()))
}
