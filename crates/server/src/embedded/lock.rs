//! One askd at a time is in charge of a data folder. The kernel frees the lock however its holder dies.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::fcntl::OFlag;

use super::folder::Folder;

/// How long a new server waits for the lock, so that a restart can overlap the shutdown of the previous server.
const SERVER_WAIT: Duration = Duration::from_secs(5);
const COMMAND_WAIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Serve,
    Command,
}

impl Purpose {
    fn as_str(self) -> &'static str {
        match self {
            Self::Serve => "serve",
            Self::Command => "command",
        }
    }
}

pub(super) struct Lock {
    _file: File,
}

/// A bounded wait for the folder's lock. The file holds its owner's purpose and process id.
pub(super) struct LockWait {
    folder: Folder,
    purpose: Purpose,
    since: Instant,
}

impl LockWait {
    pub(super) fn new(folder: &Folder, purpose: Purpose) -> Self {
        Self { folder: folder.clone(), purpose, since: Instant::now() }
    }

    pub(super) fn try_lock(&self) -> Result<Option<Lock>> {
        let path = self.folder.askd_lock();
        let Some(mut file) = try_lock(&path)? else { return Ok(None) };
        let owner = format!("{} {}\n", self.purpose.as_str(), std::process::id());
        file.set_len(0)
            .and_then(|()| file.write_all(owner.as_bytes()))
            .with_context(|| format!("cannot write to {}", path.display()))?;
        Ok(Some(Lock { _file: file }))
    }

    pub(super) fn held_by_server(&self) -> bool {
        self.holder().is_some_and(|(purpose, _)| purpose == Purpose::Serve.as_str())
    }

    /// Sleeps before the next try, or fails once the time is over.
    pub(super) async fn pause(&self) -> Result<()> {
        let shown = self.folder.path().display();
        let pid = || self.holder().map_or_else(|| "unknown".into(), |(_, pid)| pid);
        if self.purpose == Purpose::Serve && self.since.elapsed() > SERVER_WAIT && self.held_by_server() {
            bail!(
                "another askd (process {}) is already using {shown}; stop it, or name another folder with \
                 --data-dir. Replicas share a database through DATABASE_URL",
                pid()
            );
        }
        if self.since.elapsed() > COMMAND_WAIT {
            bail!(
                "another askd (process {}) has held {shown} for {COMMAND_WAIT:?} without its database \
                 becoming available; see {}, or stop that process",
                pid(),
                self.folder.log().display()
            );
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        Ok(())
    }

    fn holder(&self) -> Option<(String, String)> {
        let text = fs::read_to_string(self.folder.askd_lock()).ok()?;
        let (purpose, pid) = text.trim().split_once(' ')?;
        Some((purpose.into(), pid.into()))
    }
}

/// Locks a file, or returns `None` if it is already locked. The lock lasts until every copy of the returned descriptor
/// is closed, including those in child processes.
pub(super) fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = private_file()
        .read(true)
        .write(true)
        .open(path)
        .with_context(|| format!("cannot open {}", path.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => {
            bail!("cannot lock {}: {error}; use a folder on a local disk", path.display())
        }
    }
}

pub(super) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).mode(0o600).custom_flags(OFlag::O_NOFOLLOW.bits());
    options
}
