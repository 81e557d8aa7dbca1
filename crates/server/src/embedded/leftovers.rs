//! Clears what a killed askd or a killed postmaster left behind: processes and pid files.
//!
//! PostgreSQL gets a locked file as its standard input, and each of its processes inherits it. That
//! lock, unlike a pid file, says reliably whether any of them is alive.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::folder::Folder;
use super::process::{self, Stat};
use super::{lock, socket};

/// The signals that stop an orphan, each with its timeout: a fast shutdown, an immediate shutdown, and then a kill.
const STEPS: [(Signal, Duration); 3] = [
    (Signal::SIGINT, Duration::from_secs(10)),
    (Signal::SIGQUIT, Duration::from_secs(10)),
    (Signal::SIGKILL, Duration::from_secs(10)),
];
const POLL_INTERVAL: Duration = Duration::from_millis(25);
pub(super) const PID_FILE: &str = "postmaster.pid";

/// Clears the leftovers, and returns the locked file for the next child's standard input. The caller must hold the
/// folder's lock.
pub(super) async fn clear(folder: &Folder) -> Result<File> {
    let liveness_lock = stop_orphans(folder).await?;
    let cluster = folder.cluster();
    if let Some(pid) = postmaster(&cluster).await {
        bail!(
            "a PostgreSQL that askd did not start (process {pid}) seems to be using {}; stop it, or, if that \
             process is another server's, remove {PID_FILE} from the folder",
            cluster.display()
        );
    }
    // Remove the stale files. If another process has since been given the recorded id, PostgreSQL would mistake it for
    // a running server.
    for name in [PID_FILE, socket::LOCK_FILE] {
        let path = cluster.join(name);
        if let Err(error) = fs::remove_file(&path) {
            ensure!(error.kind() == ErrorKind::NotFound, "cannot remove {}: {error}", path.display());
        }
    }
    Ok(liveness_lock)
}

/// Stops any PostgreSQL that an earlier askd left running. It is not adopted, because askd could neither wait for it
/// nor read its log.
async fn stop_orphans(folder: &Folder) -> Result<File> {
    let path = folder.postgres_lock();
    for (signal, limit) in STEPS {
        let since = Instant::now();
        let mut signalled = false;
        while since.elapsed() < limit {
            if let Some(liveness_lock) = lock::try_lock(&path)? {
                return Ok(liveness_lock);
            }
            // If there is no postmaster, a backend or an `initdb` holds the lock, and will end by itself.
            if !signalled && let Some(pid) = postmaster(&folder.cluster()).await {
                tracing::warn!(%pid, %signal, "stopping the PostgreSQL that an earlier askd left running");
                process::send(pid, signal);
                process::send(pid, Signal::SIGCONT);
                signalled = true;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
    lock::try_lock(&path)?.with_context(|| {
        format!(
            "processes of an earlier PostgreSQL will not end; list them with `fuser {}` and stop them",
            path.display()
        )
    })
}

/// The process in the pid file, unless it is known not to be this cluster's postmaster.
async fn postmaster(cluster: &Path) -> Option<Pid> {
    let text = fs::read(cluster.join(PID_FILE)).ok()?;
    // A single-user backend writes its id negated.
    let id = String::from_utf8_lossy(&text).lines().next()?.trim().parse::<i32>().ok()?.checked_abs()?;
    let pid = Pid::from_raw(id);
    if id <= 1 || kill(pid, None).is_err() || !may_be_postgres(pid).await {
        return None;
    }
    // PostgreSQL's working directory is its data directory. Some systems do not show a process's working directory.
    let ours = fs::metadata(cluster).ok()?;
    let elsewhere = fs::metadata(format!("/proc/{pid}/cwd"))
        .is_ok_and(|theirs| (theirs.dev(), theirs.ino()) != (ours.dev(), ours.ino()));
    (!elsewhere).then_some(pid)
}

async fn may_be_postgres(pid: Pid) -> bool {
    let is_postgres = |name: &str| name.contains("postgres") || name.contains("postmaster");
    if let Some(stat) = Stat::read(pid) {
        return !stat.zombie && is_postgres(&stat.name);
    }
    let mut command = process::command("/bin/ps");
    command.args(["-o", "comm=", "-p", &pid.to_string()]);
    match process::run(command, Duration::from_secs(5)).await {
        Ok(name) => is_postgres(&name),
        Err(_) => kill(pid, None).is_ok(),
    }
}
