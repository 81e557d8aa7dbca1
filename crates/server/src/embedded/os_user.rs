//! The user that PostgreSQL runs as: askd's own, unless that is root, which PostgreSQL refuses.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{Gid, Uid, User, geteuid};
use tokio::process::Command;

use super::folder::{Folder, user_name};
use super::process;

/// The users to try, in order of preference. The fewer other programs share the user, the better.
const CANDIDATES: [&str; 3] = ["askd", "postgres", "nobody"];

/// The only environment variables that PostgreSQL inherits. The others may hold askd's secrets, or `PG*` settings for
/// another server.
const INHERITED: [&str; 3] = ["PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];

pub(super) enum OsUser {
    Own,
    Unprivileged { uid: Uid, gid: Gid },
}

impl OsUser {
    /// Chooses the user to run as. `cluster_owner` is the owner of the existing cluster, if there is one.
    pub(super) fn choose(folder: &Folder, cluster_owner: Option<Uid>) -> Result<Self> {
        let me = geteuid();
        if !me.is_root() {
            if let Some(owner) = cluster_owner.filter(|owner| *owner != me) {
                bail!(
                    "{} belongs to {}; give it to {} with `chown -R`",
                    folder.cluster().display(),
                    user_name(owner),
                    user_name(me)
                );
            }
            return Ok(Self::Own);
        }

        let user = match cluster_owner {
            Some(owner) => unprivileged(User::from_uid(owner)).with_context(|| {
                format!(
                    "{} belongs to {}, whom PostgreSQL cannot run as; give it to an unprivileged user with \
                     `chown -R`",
                    folder.cluster().display(),
                    user_name(owner)
                )
            })?,
            None => CANDIDATES.iter().find_map(|name| unprivileged(User::from_name(name))).context(
                "PostgreSQL cannot run as root and there is no user to run it as; add one with \
                 `useradd --system askd`",
            )?,
        };
        for parent in folder.path().ancestors() {
            ensure!(
                parent.metadata()?.uid() != user.uid.as_raw(),
                "{} belongs to the database's user, {}, who could replace the root key below it; name a \
                 folder elsewhere with --data-dir",
                parent.display(),
                user.name
            );
        }
        if user.name == "nobody" {
            tracing::warn!(
                "PostgreSQL runs as `nobody`, so any other program of that user can change askd's data; \
                 run askd as an ordinary user, or `useradd --system askd` and give that user {}",
                folder.cluster().display()
            );
        }
        Ok(Self::Unprivileged { uid: user.uid, gid: user.gid })
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Own => user_name(geteuid()),
            Self::Unprivileged { uid, .. } => user_name(*uid),
        }
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = process::command(program);
        command.env_clear().env("LC_ALL", "C").env("TZ", "UTC").current_dir("/");
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        if let Self::Unprivileged { uid, gid } = self {
            // Setting the user also drops root's supplementary groups.
            command.uid(uid.as_raw()).gid(gid.as_raw());
        }
        command
    }

    pub(super) fn chown(&self, path: &Path) -> Result<()> {
        let Self::Unprivileged { uid, gid } = self else { return Ok(()) };
        std::os::unix::fs::lchown(path, Some(uid.as_raw()), Some(gid.as_raw()))
            .with_context(|| format!("cannot give {} to {}", path.display(), self.name()))
    }

    /// Whether this user can enter the folder. It actually tries, because mode bits do not reflect access lists and
    /// security modules.
    pub(super) async fn can_enter(&self, folder: &Path) -> bool {
        if matches!(self, Self::Own) {
            return true;
        }
        let mut command = self.command("/bin/sh");
        command.args(["-c", r#"cd "$0""#]).arg(folder);
        process::run(command, Duration::from_secs(10)).await.is_ok()
    }
}

fn unprivileged(found: nix::Result<Option<User>>) -> Option<User> {
    found.ok().flatten().filter(|user| !user.uid.is_root())
}
