//! Alternative paths to a folder whose own path is too long, or has a parent that the user cannot enter.

use std::fs::{self, DirBuilder, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::os_user::OsUser;

/// A socket's path holds 103 bytes on macOS, and the socket's own name takes 14 of them.
const MAX_SOCKET_FOLDER_BYTES: usize = 85;
/// PostgreSQL cuts paths at 1,024 bytes, its own file names included.
const MAX_CLUSTER_BYTES: usize = 768;

/// A path to a folder. It is valid for as long as this value lives.
pub(super) enum Alias {
    Itself(PathBuf),
    /// A path of the form `/proc/self/fd/N`. It is short, skips every parent folder, and cannot be created in advance
    /// by another user.
    Descriptor(OwnedFd),
    /// A symbolic link in this private folder, for systems without `/proc`.
    Link(PathBuf),
}

impl Alias {
    /// A path by which askd can connect to a socket in `folder`.
    pub(super) fn for_socket(folder: &Path) -> Result<Self> {
        if folder.to_str().is_some_and(|path| path.len() <= MAX_SOCKET_FOLDER_BYTES) {
            return Ok(Self::Itself(folder.into()));
        }
        if has_descriptor_paths() {
            return Ok(Self::Descriptor(open(folder)?.into()));
        }
        // The name is random and `create` fails on one that exists, so no other user has prepared it.
        let private = PathBuf::from(format!("/tmp/askd-{}", uuid::Uuid::new_v4().simple()));
        DirBuilder::new().mode(0o700).create(&private).context("cannot make a folder in /tmp")?;
        let alias = Self::Link(private);
        symlink(folder, alias.path()).context("cannot link to the database's socket")?;
        Ok(alias)
    }

    /// A path by which a child that runs as `os_user` can use `folder`, with no parent opened up for it.
    pub(super) async fn for_child(folder: &Path, os_user: &OsUser) -> Result<Self> {
        // PostgreSQL writes the path as one line of its pid file, so the path cannot contain a newline.
        let plain =
            folder.to_str().is_some_and(|path| path.len() <= MAX_CLUSTER_BYTES && !path.contains('\n'));
        if plain && os_user.can_enter(folder).await {
            return Ok(Self::Itself(folder.into()));
        }
        ensure!(
            has_descriptor_paths(),
            "PostgreSQL, running as {}, cannot reach {}; name a short path with --data-dir, every folder of \
             which that user can enter (`chmod o+x`)",
            os_user.name(),
            folder.display()
        );
        // Unlike the original, a duplicate stays open in the child.
        Ok(Self::Descriptor(nix::unistd::dup(open(folder)?)?))
    }

    pub(super) fn path(&self) -> PathBuf {
        match self {
            Self::Itself(path) => path.clone(),
            Self::Descriptor(descriptor) => format!("/proc/self/fd/{}", descriptor.as_raw_fd()).into(),
            Self::Link(private) => private.join("postgres"),
        }
    }
}

impl Drop for Alias {
    fn drop(&mut self) {
        if let Self::Link(private) = &*self {
            let _ = fs::remove_file(self.path());
            let _ = fs::remove_dir(private);
        }
    }
}

fn has_descriptor_paths() -> bool {
    cfg!(target_os = "linux") && Path::new("/proc/self/fd").is_dir()
}

fn open(folder: &Path) -> Result<File> {
    File::open(folder).with_context(|| format!("cannot open {}", folder.display()))
}
