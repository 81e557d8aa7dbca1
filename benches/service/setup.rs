//! The processes under test. PostgreSQL is askd's embedded one, as it ships, and serves the baselines too.

use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use askd_testkit::{Process, ROOT_KEY, Server, Settings, askd_binary, postgres_program, run_blocking};
use nix::sys::signal::Signal;

pub fn bench_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches").join(name)
}

/// Starts `askd serve` with its default log going to a file. `database` is a flag and its value, and `wrapper` a
/// command that runs askd in its own place.
async fn serve(folder: &Folder, database: [&str; 2], wrapper: &[&str]) -> Result<Server> {
    let log = fs::OpenOptions::new().create(true).append(true).open(folder.0.join("askd.log"))?;
    let inherited = std::env::vars().filter(|(name, _)| ["PATH", "HOME", "ASKD_PG_BIN"].contains(&&**name));
    let mut command = Command::new("env");
    command.args(wrapper).arg(askd_binary());
    command.args(["serve", "--listen", "127.0.0.1:0", "--max-pending", "1000000"]).args(database);
    command.env_clear().envs(inherited).env("ASKD_ROOT_KEY", ROOT_KEY).stdout(Stdio::piped()).stderr(log);
    let process = Process::spawn_with_own_stdio(&mut command).with_stop_signal(Signal::SIGTERM);
    Ok(Server::from_process(process, &Settings::default()).await)
}

/// One of a replica's memory figures: `VmRSS` is its resident size now, and `VmHWM` its peak.
pub fn megabytes(replica: &Server, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", replica.process.pid()))?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).context("no memory figure")?;
    Ok(line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>()? * 1024.0 / 1e6)
}

struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        if let (true, Ok(log)) = (std::thread::panicking(), fs::read_to_string(self.0.join("askd.log"))) {
            log.lines().skip(log.lines().count().saturating_sub(15)).for_each(|line| eprintln!("{line}"));
        }
        let _ = fs::remove_dir_all(&self.0);
    }
}

pub struct Postgres {
    /// This askd takes no requests. It only runs PostgreSQL.
    _host: Server,
    folder: Folder,
}

impl Postgres {
    pub async fn start() -> Result<Self> {
        // /tmp is often in memory, where a commit would cost nothing.
        let folder = Folder(PathBuf::from(format!("/var/tmp/askd-bench-{}", std::process::id())));
        fs::create_dir(&folder.0)?;
        fs::set_permissions(&folder.0, fs::Permissions::from_mode(0o711))?;
        let data = folder.0.join("data").display().to_string();
        Ok(Self { _host: serve(&folder, ["--data-dir", &data], &[]).await?, folder })
    }

    fn url(&self, database: &str) -> String {
        format!("postgresql://askd@localhost/{database}?host={}/data/postgres", self.folder.0.display())
    }

    fn psql(&self, database: &str, sql: &str) -> Result<String> {
        let mut psql = Command::new(postgres_program("psql"));
        run_blocking(psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-c", sql, &self.url(database)]))
    }

    pub fn describe(&self) -> Result<String> {
        let settings = "SELECT format('PostgreSQL %s, fsync %s, synchronous_commit %s', \
            split_part(version(), ' ', 2), current_setting('fsync'), current_setting('synchronous_commit'))";
        let cpus = fs::read_to_string("/proc/cpuinfo")?;
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name")).unwrap_or(": unknown");
        let cores = std::thread::available_parallelism()?;
        Ok(format!(
            "{cores} cores ({}), {}",
            model.trim_start_matches([':', ' ', '\t']),
            self.psql("askd", settings)?
        ))
    }

    /// An empty database, which is dropped with the value.
    pub fn database(&self, name: &'static str) -> Result<Database<'_>> {
        self.psql("askd", &format!("CREATE DATABASE {name}"))?;
        Ok(Database { postgres: self, name })
    }
}

pub struct Database<'a> {
    postgres: &'a Postgres,
    name: &'static str,
}

impl Database<'_> {
    pub fn url(&self) -> String {
        self.postgres.url(self.name)
    }

    pub fn sql(&self, sql: &str) -> Result<String> {
        self.postgres.psql(self.name, sql)
    }

    pub fn count(&self, from: &str) -> Result<usize> {
        Ok(self.sql(&format!("SELECT count(*) FROM {from}"))?.parse()?)
    }

    pub async fn replica(&self) -> Result<Server> {
        self.replica_under(&[]).await
    }

    pub async fn replica_under(&self, wrapper: &[&str]) -> Result<Server> {
        serve(&self.postgres.folder, ["--database-url", &self.url()], wrapper).await
    }

    /// Returns pgbench's output, and the time in microseconds of one transaction in ten. Logging all would slow it.
    pub fn pgbench(&self, arguments: &[&str], script: &Path) -> Result<(String, Vec<u64>)> {
        let logs = Folder(self.postgres.folder.0.join("pgbench"));
        fs::create_dir(&logs.0)?;
        let mut command = Command::new(postgres_program("pgbench"));
        command.current_dir(&logs.0).args(arguments).args(["-l", "--sampling-rate=0.1", "-f"]);
        let printed = run_blocking(command.arg(script).arg(self.url()))?;
        let mut micros = Vec::new();
        for log in fs::read_dir(&logs.0)? {
            for line in fs::read_to_string(log?.path())?.lines() {
                micros.push(line.split(' ').nth(2).context("a short line in pgbench's log")?.parse()?);
            }
        }
        Ok((printed, micros))
    }
}

impl Drop for Database<'_> {
    fn drop(&mut self) {
        let _ = self.postgres.psql("askd", &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}
