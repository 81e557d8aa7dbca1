//! A temporary home for one test, and commands that see nothing of the developer's own set-up.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use askd_testkit::{Sandbox, Server, askd_binary, run_blocking};
use nix::unistd::{Pid, User, geteuid};
use tempfile::TempDir;

use crate::support::{eventually, fails, serve};

pub struct Home {
    dir: TempDir,
    askd: PathBuf,
    user: Option<User>,
    pub data: PathBuf,
}

impl Home {
    /// askd runs as whoever runs the tests, be that root or not.
    pub fn new() -> Self {
        // TMPDIR is not used, because it may be closed to other users or too long for a socket.
        let dir = tempfile::Builder::new().prefix("askd-test-").tempdir_in("/tmp").unwrap();
        fs::set_permissions(dir.path(), Permissions::from_mode(0o755)).unwrap();
        let data = dir.path().join("data");
        Self { dir, askd: askd_binary(), user: None, data }
    }

    /// askd never runs as root.
    pub fn unprivileged() -> Self {
        let mut home = Self::new();
        if geteuid().is_root() {
            // The checkout may be closed to that user.
            let copy = home.path("askd");
            run_blocking(Command::new("install").args(["-m", "755"]).arg(&home.askd).arg(&copy)).unwrap();
            home.askd = copy;
            home.user = Some(User::from_name("nobody").unwrap().expect("the user nobody exists"));
            home.chown(home.dir.path());
        }
        home
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn uid(&self) -> u32 {
        self.user.as_ref().map_or_else(geteuid, |user| user.uid).as_raw()
    }

    pub fn folder(&self, name: &str, mode: u32) -> PathBuf {
        let path = self.path(name);
        fs::create_dir(&path).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        self.chown(&path);
        path
    }

    pub fn script(&self, name: &str, body: &str) {
        // A file that this process had open for writing while another test forked would fail with "text file busy".
        let text = Sandbox::file(format!("#!/bin/sh\n{body}\n"));
        run_blocking(Command::new("install").args(["-m", "755", &text]).arg(self.path(name))).unwrap();
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.dir.path()).env("HOME", self.dir.path());
        for name in ["PATH", "ASKD_PG_BIN", "LLVM_PROFILE_FILE"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.env("ASKD_LISTEN", "127.0.0.1:0").env("ASKD_DATA_DIR", &self.data);
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    pub fn askd(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.askd);
        command.args(arguments);
        command
    }

    pub async fn serve(&self) -> Server {
        serve(&mut self.askd(&["serve"])).await
    }

    /// The error of a start that must fail.
    pub async fn refusal(&self) -> String {
        fails(&mut self.askd(&["serve"])).await
    }

    pub fn cluster(&self) -> PathBuf {
        self.data.join("postgres")
    }

    pub fn postmaster(&self) -> Option<Pid> {
        let text = fs::read_to_string(self.cluster().join("postmaster.pid")).ok()?;
        Some(Pid::from_raw(text.split_once('\n')?.0.parse().ok()?))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.data.join("postgres.log")).unwrap()
    }

    /// The names in the data folder, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.data).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Each of PostgreSQL's processes holds this lock, so it shows even those that have lost their parent.
    pub fn database_is_running(&self) -> bool {
        File::open(self.data.join("postgres.lock")).unwrap().try_lock().is_err()
    }

    pub async fn until_database_stops(&self) {
        eventually("no process is left", async || !self.database_is_running()).await;
    }

    pub async fn until_initdb_begins(&self) {
        let has_version = |name: &String| self.data.join(name).join("PG_VERSION").exists();
        eventually("initdb has begun", async || self.names().iter().any(has_version)).await;
    }

    /// Makes a minimal data folder from a version of PostgreSQL that no machine has.
    pub fn data_from_version_99(&self) {
        self.folder("data", 0o700);
        let cluster = self.folder("data/postgres", 0o700);
        fs::write(cluster.join("PG_VERSION"), "99\n").unwrap();
        fs::write(cluster.join("ASKD"), "").unwrap();
    }

    fn chown(&self, path: &Path) {
        if let Some(user) = &self.user {
            std::os::unix::fs::chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw())).unwrap();
        }
    }
}
