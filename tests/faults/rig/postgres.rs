//! A PostgreSQL server that a run has to itself, with fsync on, to crash, copy and promote.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Row};

use super::host::{Port, Yard};
use crate::support::{Process, find_program, new_id, sleep};

const SETTINGS: [&str; 5] = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    // A server that is killed would leave POSIX shared memory behind.
    "dynamic_shared_memory_type=mmap",
    "max_connections=200",
    "wal_keep_size=512MB",
];

/// With `synchronous_commit` off for its role, a crash loses writes unless askd turns it back on.
const SET_UP: [&str; 2] = ["ALTER ROLE askd SET synchronous_commit = off", "CREATE DATABASE askd OWNER askd"];

/// Recovery and copying take time in proportion to what a long run has written.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Postgres {
    server: Process,
    pub port: Port,
    /// Of `postgres` and of `askd`.
    pub password: String,
    yard: Yard,
}

fn program(name: &str) -> PathBuf {
    if let Some(folder) = std::env::var_os("ASKD_PG_BIN").filter(|folder| !folder.is_empty()) {
        return std::path::absolute(folder).unwrap().join(name);
    }
    let configured = Command::new("pg_config").arg("--bindir").output().map(|output| output.stdout);
    let mut folders = vec![String::from_utf8_lossy(&configured.unwrap_or_default()).trim().to_owned()];
    folders.extend((15..30).rev().map(|major| format!("/usr/lib/postgresql/{major}/bin")));
    let server = find_program("postgres", &Vec::from_iter(folders.iter().map(String::as_str)));
    let server = server.expect("install PostgreSQL 15 or later, or set ASKD_PG_BIN to its programs' folder");
    server.canonicalize().unwrap().with_file_name(name)
}

async fn run(command: &mut Command) {
    let (mut process, began) = (Process::spawn(command), Instant::now());
    while process.is_running() && began.elapsed() < PATIENCE {
        sleep(Duration::from_millis(20)).await;
    }
    process.finish().await.success();
}

fn serve(yard: &Yard, port: &Port) -> Process {
    let mut command = yard.command(&program("postgres"));
    command.args(["-D", "data", "-p", &port.number.to_string()]);
    Process::spawn(command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])))
}

impl Postgres {
    pub async fn create() -> Self {
        let (yard, password) = (Yard::new(), new_id());
        yard.write("password", &password);
        let mut initdb = yard.command(&program("initdb"));
        initdb.args([
            "-D",
            "data",
            "-U",
            "postgres",
            "--pwfile=password",
            "-A",
            "password",
            "-E",
            "UTF8",
            "-N",
        ]);
        run(&mut initdb).await;

        let postgres = Self::start(yard, password).await;
        let role = format!("CREATE ROLE askd LOGIN PASSWORD '{}'", postgres.password);
        for sql in [role.as_str()].into_iter().chain(SET_UP) {
            postgres.query("postgres", sql).await.unwrap();
        }
        postgres
    }

    /// A copy that streams from whatever is behind the port `link`, under the name `standby`.
    pub async fn standby(&self, link: u16) -> Self {
        let yard = Yard::new();
        let source = |port| {
            let login = format!("user=postgres password={} application_name=standby", self.password);
            format!("host=127.0.0.1 port={port} {login} sslmode=disable gssencmode=disable")
        };
        let mut copy = yard.command(&program("pg_basebackup"));
        copy.args(["-D", "data", "--checkpoint=fast", "--no-sync", "--no-manifest", "-h", "127.0.0.1"]);
        copy.args(["-p", &self.port.number.to_string(), "-U", "postgres"]).env("PGPASSWORD", &self.password);
        run(&mut copy).await;
        yard.write("data/standby.signal", "");
        yard.write("data/postgresql.auto.conf", &format!("primary_conninfo = '{}'\n", source(link)));
        Self::start(yard, self.password.clone()).await
    }

    pub async fn back_up(&self) {
        run(self.client("pg_dump").args(["--format=custom", "--file=backup"])).await;
    }

    /// Puts the last backup in the database's place, under whatever is connected to it.
    pub async fn restore(&self) {
        // In a deadlock with askd, it is then askd that gives way.
        let mut restore = self.client("pg_restore");
        restore.env("PGOPTIONS", "-c deadlock_timeout=60s");
        run(restore.args(["--single-transaction", "--clean", "--if-exists", "backup"])).await;
    }

    fn client(&self, name: &str) -> Command {
        let mut client = self.yard.command(&program(name));
        client.args(["-h", "127.0.0.1", "-p", &self.port.number.to_string(), "-U", "postgres", "-d", "askd"]);
        client.env("PGPASSWORD", &self.password);
        client
    }

    async fn start(yard: Yard, password: String) -> Self {
        let port = Port::reserve();
        let mut postgres = Self { server: serve(&yard, &port), port, password, yard };
        postgres.until_up().await;
        postgres
    }

    async fn until_up(&mut self) {
        let began = Instant::now();
        while self.query("postgres", "SELECT").await.is_err() {
            let is_starting = self.server.is_running() && began.elapsed() < PATIENCE;
            assert!(is_starting, "PostgreSQL did not start: {}", self.log());
            sleep(Duration::from_millis(30)).await;
        }
    }

    /// SIGKILL and SIGQUIT both end it with no checkpoint. Returns once all its processes have gone.
    pub async fn crash(&mut self, signal: Signal) {
        self.server.signal(signal);
        self.server.finish().await;
    }

    pub async fn restart(&mut self) {
        self.server = serve(&self.yard, &self.port);
        self.until_up().await;
    }

    /// Since its last start.
    pub fn log(&self) -> String {
        self.server.stderr()
    }

    /// Runs `sql` as the superuser in askd's database, and gives the first value that it returns.
    pub async fn sql(&self, sql: &str) -> Option<String> {
        self.query("askd", sql).await.unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    pub async fn holds(&self, condition: &str) -> bool {
        self.sql(&format!("SELECT {condition}")).await.as_deref() == Some("t")
    }

    async fn query(&self, database: &str, sql: &str) -> sqlx::Result<Option<String>> {
        let options = PgConnectOptions::new_without_pgpass().host("127.0.0.1").port(self.port.number);
        let options = options.username("postgres").password(&self.password).database(database);
        let query = async {
            let mut connection = options.ssl_mode(PgSslMode::Disable).connect().await?;
            let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await?;
            connection.close().await?;
            // A simple query's values all come as text.
            Ok(rows.first().and_then(|row| row.try_get_unchecked(0).ok()))
        };
        tokio::time::timeout(PATIENCE, query).await.unwrap_or_else(|_| panic!("no answer to {sql}"))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Unlike the SIGKILL that follows, this lets it free its shared memory.
        self.server.signal(Signal::SIGQUIT);
        let began = Instant::now();
        while self.server.is_running() && began.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
