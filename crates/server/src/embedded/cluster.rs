//! Recognises askd's own PostgreSQL data directory, and creates it in one atomic step.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::Uid;

use super::alias::Alias;
use super::folder::Folder;
use super::os_user::OsUser;
use super::programs::{Programs, parse_major};
use super::{leftovers, process, socket};

/// A file that distinguishes askd's cluster from another that happens to have the same folder name.
const MARKER: &str = "ASKD";
/// A folder with this prefix has never been served from, so it holds nothing worth keeping.
const STAGING_PREFIX: &str = ".askd-initdb-";
const INITDB_TIMEOUT: Duration = Duration::from_secs(180);

pub(super) struct Cluster {
    pub major: u32,
    pub owner: Uid,
}

impl Cluster {
    /// Reads an existing cluster. Returns `None` only if creating a cluster would overwrite nothing.
    pub(super) fn inspect(folder: &Folder) -> Result<Option<Self>> {
        let path = folder.cluster();
        let shown = path.display();
        if path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(None);
        }
        let mut entries = fs::read_dir(&path).with_context(|| {
            format!("cannot read {shown} as the database's folder; check its owner, or move it away")
        })?;
        if entries.next().is_none() {
            return Ok(None);
        }
        let version = fs::read_to_string(path.join("PG_VERSION")).ok();
        let Some(major) = version.as_deref().and_then(parse_major) else {
            bail!(
                "{shown} is not empty but has no readable PG_VERSION, so askd leaves it alone; restore it \
                 from a backup, move it away, or name another folder with --data-dir"
            );
        };
        ensure!(
            path.join(MARKER).exists(),
            "{shown} holds a database that askd did not make, so askd leaves it alone; name another folder \
             with --data-dir. If it is askd's after all, as after pg_upgrade, put a file named {MARKER} in it"
        );
        Ok(Some(Self { major, owner: Uid::from_raw(path.metadata()?.uid()) }))
    }
}

/// Runs `initdb` in a sibling folder and renames it, so an interrupted start leaves no half-made cluster.
pub(super) async fn initialise(folder: &Folder, programs: &Programs, os_user: &OsUser) -> Result<()> {
    let liveness_lock = leftovers::clear(folder).await?;
    remove_staging(folder);
    tracing::info!(folder = %folder.path().display(), postgresql = programs.major, "making the embedded database");

    // Use a new name each time, because a killed `initdb` can leave a child that still writes to the old folder.
    let staging = folder.path().join(format!("{STAGING_PREFIX}{}", uuid::Uuid::new_v4().simple()));
    let made = async {
        DirBuilder::new().mode(0o700).create(&staging)?;
        os_user.chown(&staging)?;
        initdb(&staging, liveness_lock, programs, os_user).await?;
        publish(&staging, folder, os_user)
    };
    made.await
        .inspect_err(|_| remove_staging(folder))
        .with_context(|| format!("cannot make the embedded database in {}", folder.path().display()))
}

async fn initdb(staging: &Path, liveness_lock: File, programs: &Programs, os_user: &OsUser) -> Result<()> {
    let alias = Alias::for_child(staging, os_user).await?;
    let mut command = os_user.command(programs.initdb());
    command.arg("--pgdata").arg(alias.path()).args(["--username", socket::USER]);
    command.args(["--encoding=UTF8", "--locale=C", "--data-checksums"]);
    command.args(["--auth-local=trust", "--auth-host=reject"]).stdin(liveness_lock);
    process::run(command, INITDB_TIMEOUT).await.context("initdb failed")?;
    Ok(())
}

fn publish(staging: &Path, folder: &Folder, os_user: &OsUser) -> Result<()> {
    let path = staging.join(MARKER);
    let mut marker = File::create_new(&path)?;
    marker.write_all(b"askd starts and stops this PostgreSQL cluster.\n")?;
    os_user.chown(&path)?;
    marker.sync_all()?;
    File::open(staging)?.sync_all()?;
    // If the target has anything in it, the rename fails and overwrites nothing.
    fs::rename(staging, folder.cluster())?;
    Ok(File::open(folder.path())?.sync_all()?)
}

fn remove_staging(folder: &Folder) {
    for entry in fs::read_dir(folder.path()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX)
            && let Err(error) = fs::remove_dir_all(entry.path())
        {
            tracing::warn!(folder = %entry.path().display(), %error, "cannot remove an unfinished database");
        }
    }
}
