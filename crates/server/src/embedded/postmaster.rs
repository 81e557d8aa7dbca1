//! One run of the PostgreSQL server: its settings, its start and its stop.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, bail};
use nix::sys::signal::Signal;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::alias::Alias;
use super::folder::Folder;
use super::leftovers;
use super::log::Tail;
use super::os_user::OsUser;
use super::process::Process;
use super::programs::Programs;
use super::socket::{self, Socket};

/// How long the server may take to start. This is long enough to replay `max_wal_size` on a slow disk.
const START_TIMEOUT: Duration = Duration::from_secs(300);
const SLOW_START: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const STATUS_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long a server that someone else has told to stop gets to finish stopping.
const EXTERNAL_STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// The server's settings. They are given on the command line, where no configuration file can override them.
const SETTINGS: &[&str] = &[
    // A change that got a 2xx response must survive a power cut.
    "fsync=on",
    "synchronous_commit=on",
    "full_page_writes=on",
    // The socket's folder is relative to the cluster, whose path may be too long for a socket or hold a comma.
    "unix_socket_directories=.",
    "unix_socket_permissions=0700",
    "listen_addresses=",
    // The schema's `database_identity()` recognises the embedded database by this name.
    "cluster_name=askd",
    // Keep agents' arguments out of the log. They would appear in statements, their parameters and an error's "failing
    // row" detail.
    "log_min_error_statement=panic",
    "log_parameter_max_length=0",
    "log_parameter_max_length_on_error=0",
    "log_error_verbosity=terse",
    "log_checkpoints=off",
    "log_destination=stderr",
    "logging_collector=off",
    // askd makes many small writes. Rare checkpoints mean fewer full-page images, and frequent vacuums clear the dead
    // rows that every ask leaves.
    "shared_buffers=256MB",
    "wal_buffers=16MB",
    "max_wal_size=4GB",
    "checkpoint_timeout=15min",
    "autovacuum_naptime=15s",
    "autovacuum_vacuum_cost_limit=1000",
    // askd's queries are short index scans on cores that it needs too, so compiling or parallelising them only adds
    // cost.
    "random_page_cost=1.1",
    "jit=off",
    "max_parallel_workers_per_gather=0",
];

/// Everything that is needed to start the server again.
pub(super) struct Launcher {
    folder: Folder,
    programs: Programs,
    os_user: OsUser,
    cluster: Alias,
}

impl Launcher {
    pub(super) async fn new(folder: Folder, programs: Programs, os_user: OsUser) -> Result<Self> {
        let cluster = Alias::for_child(&folder.cluster(), &os_user).await?;
        Ok(Self { folder, programs, os_user, cluster })
    }

    pub(super) async fn spawn(&self) -> Result<Postmaster> {
        let liveness_lock = leftovers::clear(&self.folder).await?;
        let mut command = self.os_user.command(self.programs.postgres());
        command.arg("-D").arg(self.cluster.path()).args(["-p", &socket::PORT.to_string()]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command.stdin(liveness_lock).stdout(Stdio::null());
        let mut process = Process::spawn(command, Signal::SIGQUIT)?;
        tracing::info!(
            folder = %self.folder.path().display(),
            postgresql = self.programs.major,
            user = %self.os_user.name(),
            "starting the embedded database"
        );
        let log = self.folder.log();
        let tail = Tail::follow(process.stderr(), Some(log.clone()));
        Ok(Postmaster { process, tail, log, pid_file: self.folder.cluster().join(leftovers::PID_FILE) })
    }
}

pub(super) struct Postmaster {
    process: Process,
    tail: Tail,
    log: PathBuf,
    pid_file: PathBuf,
}

impl Postmaster {
    /// Waits until connections are accepted. An error ends with the last lines of PostgreSQL's log.
    pub(super) async fn ready(&mut self, socket: &Socket) -> Result<()> {
        let accepting = async {
            let (since, mut has_logged) = (Instant::now(), false);
            while !socket.accepts_connections().await? {
                let slow = since.elapsed() > SLOW_START;
                if slow && !std::mem::replace(&mut has_logged, true) {
                    tracing::info!("waiting for the embedded database, which may be recovering from a crash");
                }
                // Poll less often as time passes, because each refused connection adds a line to PostgreSQL's log.
                sleep(POLL_INTERVAL.max(since.elapsed() / 10).min(Duration::from_secs(1))).await;
            }
            Ok(())
        };
        let outcome = tokio::select! {
            accepted = timeout(START_TIMEOUT, accepting) => match accepted {
                Ok(accepted) => return accepted,
                Err(_) => format!("accepted no connection within {START_TIMEOUT:?}"),
            },
            status = self.process.wait() => format!("ended with {}", status?),
        };
        self.stop(Duration::from_secs(2)).await;
        let tail = self.log_tail().await;
        bail!("the embedded PostgreSQL {outcome}. The end of {}:\n{tail}", self.log.display())
    }

    /// Waits until the server ends, and describes how it did. After a SIGTERM the server refuses new connections but
    /// would wait for askd's for ever, so this completes a shutdown that has begun.
    pub(super) async fn ended(&mut self) -> String {
        while timeout(STATUS_POLL_INTERVAL, self.process.wait()).await.is_err() {
            if self.is_stopping().await {
                self.stop(EXTERNAL_STOP_TIMEOUT).await;
            }
        }
        self.process.wait().await.map_or_else(|error| format!("{error:#}"), |status| status.to_string())
    }

    /// Whether the server is shutting down. Like `pg_ctl`, this reads the status from the pid file's last line.
    async fn is_stopping(&self) -> bool {
        let text = tokio::fs::read(&self.pid_file).await;
        text.is_ok_and(|text| text.trim_ascii_end().ends_with(b"\nstopping"))
    }

    pub(super) async fn log_tail(&mut self) -> String {
        self.tail.finish().await
    }

    /// Stops the server with increasingly forceful signals. Commits are on disk already, so the later signals cost only
    /// a recovery at the next start.
    pub(super) async fn stop(&mut self, within: Duration) {
        let since = Instant::now();
        for (signal, share) in [(Signal::SIGINT, 0.65), (Signal::SIGQUIT, 0.85), (Signal::SIGKILL, 0.95)] {
            self.process.signal(signal);
            if timeout_at(since + within.mul_f64(share), self.process.wait()).await.is_ok() {
                // Give the last lines time to reach the log file.
                let _ = timeout_at(since + within.mul_f64(0.95), self.tail.finish()).await;
                return;
            }
            tracing::warn!(%signal, "the embedded database did not stop in time");
        }
    }
}
