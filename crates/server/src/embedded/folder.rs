//! The data folder: where it is, what is in it, and who may write to it.

use std::fs::{self, DirBuilder, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{Uid, User, geteuid};

const WRITABLE_BY_OTHERS: u32 = 0o022;
const STICKY: u32 = 0o1000;

/// Returns the default data folder. For root it is outside the home folder, which the unprivileged user that PostgreSQL
/// runs as usually cannot enter.
pub(crate) fn default_data_dir() -> Result<PathBuf> {
    if geteuid().is_root() {
        return Ok("/var/lib/askd".into());
    }
    let base = xdg_dir("XDG_DATA_HOME", ".local/share");
    Ok(base.context("there is no home folder to keep data in; set --data-dir")?.join("askd"))
}

/// Returns an XDG base folder. As the specification requires, a relative or empty value is ignored.
pub(super) fn xdg_dir(variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.or_else(|| Some(std::env::home_dir().filter(|home| home.is_absolute())?.join(under_home)))
}

pub(super) fn user_name(uid: Uid) -> String {
    User::from_uid(uid).ok().flatten().map_or_else(|| format!("user {uid}"), |user| user.name)
}

pub(super) fn no_data(path: &Path) -> String {
    format!(
        "there is no askd data in {}; run `askd serve` first, or name the right place with --data-dir or \
         --database-url",
        path.display()
    )
}

/// A data folder that exists and that only this user can change.
#[derive(Clone)]
pub(super) struct Folder {
    path: PathBuf,
}

impl Folder {
    pub(super) fn create(path: &Path) -> Result<Self> {
        make(path).with_context(|| {
            format!("cannot make the data folder {}; name another with --data-dir", path.display())
        })?;
        Self::open(path)
    }

    pub(super) fn open(path: &Path) -> Result<Self> {
        let path = match fs::canonicalize(path) {
            Ok(path) => path,
            Err(error) if error.kind() == ErrorKind::NotFound => bail!(no_data(path)),
            Err(error) => bail!("cannot open the data folder {}: {error}", path.display()),
        };
        let folder = Self { path };
        folder.secure()?;
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn cluster(&self) -> PathBuf {
        self.path.join("postgres")
    }

    pub(super) fn askd_lock(&self) -> PathBuf {
        self.path.join("askd.lock")
    }

    pub(super) fn postgres_lock(&self) -> PathBuf {
        self.path.join("postgres.lock")
    }

    pub(super) fn log(&self) -> PathBuf {
        self.path.join("postgres.log")
    }

    /// Ensures that only this user can write to the folder. Whoever can write here can replace the root key and the
    /// database.
    fn secure(&self) -> Result<()> {
        let shown = self.path.display();
        let metadata = fs::metadata(&self.path).with_context(|| format!("cannot read {shown}"))?;
        ensure!(metadata.is_dir(), "{shown} is not a folder; name one with --data-dir");
        let (owner, me) = (Uid::from_raw(metadata.uid()), geteuid());
        ensure!(
            owner == me,
            "the data folder {shown} belongs to {}, but askd is running as {}; run askd as the owner, or \
             name a folder of your own with --data-dir",
            user_name(owner),
            user_name(me)
        );
        ensure!(
            !self.path.join("PG_VERSION").exists(),
            "{shown} is a PostgreSQL data directory, not askd's data folder; name another with --data-dir, \
             or start that server and set DATABASE_URL"
        );
        if metadata.mode() & WRITABLE_BY_OTHERS == 0 {
            return Ok(());
        }
        // Change the permissions only if the folder is askd's alone.
        let ours = self.askd_lock().exists() || fs::read_dir(&self.path)?.next().is_none();
        ensure!(
            ours && metadata.mode() & STICKY == 0,
            "other users can write to the data folder {shown}; name a new folder with --data-dir, or take \
             that right away with `chmod go-w`"
        );
        tracing::info!(folder = %shown, "closing the data folder to other users' writes");
        fs::set_permissions(&self.path, Permissions::from_mode(metadata.mode() & !WRITABLE_BY_OTHERS))
            .with_context(|| format!("cannot change the permissions of {shown}"))
    }
}

fn make(path: &Path) -> std::io::Result<()> {
    let path = std::path::absolute(path)?;
    if let Some(parent) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o755).create(parent)?;
    }
    match DirBuilder::new().mode(0o700).create(&path) {
        // The database's user must pass through to its own folder, but may not list this one.
        Ok(()) if geteuid().is_root() => fs::set_permissions(&path, Permissions::from_mode(0o711)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}
