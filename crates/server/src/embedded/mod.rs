//! The embedded database: a real PostgreSQL that askd finds, initialises and supervises.
//!
//! ```text
//! DATA_DIR/            the user who runs askd; nobody else may write here
//!   askd.lock          locked by the askd that is in charge of the database
//!   postgres.lock      locked for as long as any of the database's processes lives
//!   postgres.log       PostgreSQL's own log, with its predecessor in postgres.log.1
//!   postgres/          the database's user, 0700: the cluster and its Unix socket
//! ```
//!
//! There is no TCP port and no password: whoever can enter `postgres/` can already read the data.

mod alias;
mod cluster;
mod folder;
mod install;
mod leftovers;
mod lock;
mod log;
mod os_user;
mod postmaster;
mod process;
mod programs;
mod socket;
mod supervisor;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::postgres::PgConnectOptions;

use self::cluster::Cluster;
use self::folder::Folder;
pub(crate) use self::folder::default_data_dir;
use self::lock::{Lock, LockWait, Purpose};
use self::os_user::OsUser;
use self::postmaster::Launcher;
use self::socket::Socket;
use self::supervisor::Supervisor;

pub(crate) struct Options {
    pub data_dir: PathBuf,
    /// The folder of PostgreSQL's programs. When it is set, no other is tried.
    pub pg_bin: Option<PathBuf>,
}

/// A database that accepts connections.
///
/// Dropping this, or a future that is about to return it, ends the processes that it started.
pub(crate) struct Embedded {
    socket: Socket,
    /// The supervisor of the database's process, or `None` if another askd runs the database.
    supervisor: Option<Supervisor>,
}

impl Embedded {
    /// Starts the database, making it first if need be, and restarts it whenever it dies.
    pub(crate) async fn start(options: &Options) -> Result<Self> {
        let folder = Folder::create(&options.data_dir)?;
        let wait = LockWait::new(&folder, Purpose::Serve);
        loop {
            if let Some(lock) = wait.try_lock()? {
                return Self::launch(options, folder, lock, Purpose::Serve).await;
            }
            wait.pause().await?;
        }
    }

    /// Uses the database of a running `askd serve`, or else starts it. It never creates a database.
    pub(crate) async fn attach(options: &Options) -> Result<Self> {
        let folder = Folder::open(&options.data_dir)?;
        Cluster::inspect(&folder)?.with_context(|| folder::no_data(folder.path()))?;
        let socket = Socket::new(&folder)?;
        let wait = LockWait::new(&folder, Purpose::Command);
        loop {
            if let Some(lock) = wait.try_lock()? {
                return Self::launch(options, folder, lock, Purpose::Command).await;
            }
            // Only a server's database is shared. One that another command started would stop while this command was
            // using it.
            if wait.held_by_server() && socket.has_database().await? {
                return Ok(Self { socket, supervisor: None });
            }
            wait.pause().await?;
        }
    }

    /// The connection options, which are valid for as long as `self` lives.
    pub(crate) fn connect_options(&self) -> PgConnectOptions {
        self.socket.connect_options()
    }

    /// Stops the database, unless it belongs to another askd, and returns within `within`.
    pub(crate) async fn stop(self, within: Duration) {
        if let Some(supervisor) = self.supervisor {
            supervisor.stop(within).await;
        }
    }

    async fn launch(options: &Options, folder: Folder, lock: Lock, purpose: Purpose) -> Result<Self> {
        let existing = Cluster::inspect(&folder)?;
        let os_user = OsUser::choose(&folder, existing.as_ref().map(|cluster| cluster.owner))?;
        let major = existing.as_ref().map(|cluster| cluster.major);
        let programs = programs::find(options.pg_bin.as_deref(), major, &os_user).await?;
        if existing.is_none() {
            anyhow::ensure!(purpose == Purpose::Serve, folder::no_data(folder.path()));
            cluster::initialise(&folder, &programs, &os_user).await?;
        }

        let socket = Socket::new(&folder)?;
        let launcher = Launcher::new(folder.clone(), programs, os_user).await?;
        let mut postmaster = launcher.spawn().await?;
        postmaster.ready(&socket).await?;
        match purpose {
            Purpose::Serve => socket.create_database().await?,
            Purpose::Command => anyhow::ensure!(socket.has_database().await?, folder::no_data(folder.path())),
        }
        Ok(Self { socket, supervisor: Some(Supervisor::spawn(launcher, postmaster, lock)) })
    }
}
