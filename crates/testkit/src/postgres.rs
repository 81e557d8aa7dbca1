//! A throw-away PostgreSQL server, which a test can crash, copy and restore.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use nix::sys::signal::Signal;
use sqlx::postgres::{PgConnectOptions, PgConnection, PgSslMode};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Row};

use crate::net::Port;
use crate::process::{Process, run_blocking};
use crate::random::new_id;
use crate::sandbox::{Sandbox, ServerDir, try_find_program};

/// Recovery and copying take time in proportion to what a long run has written.
const TIMEOUT: Duration = Duration::from_secs(180);

/// It has the superuser `postgres`, and the unprivileged role `askd`, which owns the database `askd`.
pub struct Postgres {
    server: Process,
    pub port: Port,
    /// Both roles have this password.
    pub password: String,
    settings: &'static [&'static str],
    dir: ServerDir,
}

/// The path of one of PostgreSQL's programs.
pub fn postgres_program(name: &str) -> PathBuf {
    static FOLDER: LazyLock<Result<PathBuf, &str>> = LazyLock::new(find_programs);
    FOLDER.as_ref().unwrap_or_else(|cause| panic!("{cause}")).join(name)
}

fn find_programs() -> Result<PathBuf, &'static str> {
    let complete = |folder: &PathBuf| ["initdb", "postgres", "psql"].iter().all(|p| folder.join(p).is_file());
    if let Some(folder) = std::env::var_os("ASKD_PG_BIN").filter(|folder| !folder.is_empty()) {
        let folder = std::fs::canonicalize(folder).ok().filter(complete);
        return folder.ok_or("ASKD_PG_BIN does not hold initdb, postgres and psql");
    }
    let configured = run_blocking(Command::new("pg_config").arg("--bindir")).map(PathBuf::from);
    let on_path =
        try_find_program("initdb").and_then(|path| Some(path.canonicalize().ok()?.parent()?.into()));
    let debian = (15..30).rev().map(|major| PathBuf::from(format!("/usr/lib/postgresql/{major}/bin")));
    let found = configured.into_iter().chain(on_path).chain(debian).find(complete);
    found.ok_or("install PostgreSQL 15 or later (apt-get install postgresql), or set ASKD_PG_BIN")
}

async fn run(command: &mut Command) {
    Process::spawn(command).with_timeout(TIMEOUT).finish().await.success();
}

async fn serve(dir: &ServerDir, port: &Port, settings: &[&str]) -> Process {
    let mut command = dir.command(postgres_program("postgres"));
    command.args(["-D", "data", "-p", &port.number.to_string(), "-h", "127.0.0.1", "-k", ""]);
    command.args(settings.iter().flat_map(|setting| ["-c", setting]));
    // Unlike SIGKILL, SIGQUIT lets it free its shared memory.
    let mut server = Process::spawn(&mut command).with_timeout(TIMEOUT).with_stop_signal(Signal::SIGQUIT);
    let is_ready = async |it: &Process| it.stderr().contains("is ready to accept").then_some(());
    server.wait_for("PostgreSQL accepts connections", is_ready).await;
    server
}

impl Postgres {
    pub async fn create(dir: ServerDir, settings: &'static [&'static str]) -> Self {
        let password = new_id();
        dir.write("password", &password);
        let mut initdb = dir.command(postgres_program("initdb"));
        // SCRAM would cost an unoptimised client a tenth of a second for each connection.
        initdb.args(["--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=password"]);
        run(initdb.args(["--encoding=UTF8", "--locale=C", "--no-sync"])).await;

        let postgres = Self::start(dir, password, settings).await;
        postgres.query("postgres", &format!("CREATE ROLE askd LOGIN PASSWORD '{}'", postgres.password)).await;
        postgres.query("postgres", "CREATE DATABASE askd OWNER askd").await;
        postgres
    }

    async fn start(dir: ServerDir, password: String, settings: &'static [&'static str]) -> Self {
        let port = Port::reserve();
        Self { server: serve(&dir, &port, settings).await, port, password, settings, dir }
    }

    /// Starts a copy that streams from the port `primary`, with the application name `standby`.
    pub async fn standby(&self, primary: u16) -> Self {
        let dir = ServerDir::create();
        let mut copy = self.as_superuser(dir.command(postgres_program("pg_basebackup")));
        run(copy.args(["-D", "data", "--checkpoint=fast", "--no-sync", "--no-manifest"])).await;
        let login = format!("user=postgres password={} application_name=standby", self.password);
        let source = format!("host=127.0.0.1 port={primary} {login} sslmode=disable gssencmode=disable");
        dir.write("data/standby.signal", "");
        dir.write("data/postgresql.auto.conf", &format!("primary_conninfo = '{source}'\n"));
        Self::start(dir, self.password.clone(), self.settings).await
    }

    /// One of PostgreSQL's client programs, set up to connect as the superuser.
    pub fn client(&self, program: &str) -> Command {
        self.as_superuser(Sandbox::command(postgres_program(program)))
    }

    fn as_superuser(&self, mut command: Command) -> Command {
        command.envs([("PGHOST", "127.0.0.1"), ("PGUSER", "postgres"), ("PGSSLMODE", "disable")]);
        command.env("PGPORT", self.port.number.to_string()).env("PGPASSWORD", &self.password);
        command
    }

    /// Dumps the database `askd`.
    pub async fn back_up(&self) {
        let backup = self.dir.path.join("backup");
        run(self.client("pg_dump").args(["--dbname=askd", "--format=custom", "--file"]).arg(backup)).await;
    }

    /// Restores the last backup into the database `askd`, while its clients stay connected.
    pub async fn restore(&self) {
        let mut restore = self.client("pg_restore");
        // In a deadlock with askd, it is then askd that gives way.
        restore.env("PGOPTIONS", "-c deadlock_timeout=60s");
        restore.args(["--dbname=askd", "--single-transaction", "--clean", "--if-exists"]);
        run(restore.arg(self.dir.path.join("backup"))).await;
    }

    /// SIGKILL and SIGQUIT both end it with no checkpoint. Returns once all its processes have gone.
    pub async fn crash(&mut self, signal: Signal) {
        self.server.stop(signal).await;
    }

    pub async fn restart(&mut self) {
        self.server = serve(&self.dir, &self.port, self.settings).await;
    }

    /// Its log since its last start.
    pub fn log(&self) -> String {
        self.server.stderr()
    }

    /// Runs `sql` as the superuser in the database `askd`, and returns the first value of the result.
    pub async fn sql(&self, sql: &str) -> Option<String> {
        self.query("askd", sql).await
    }

    pub async fn holds(&self, condition: &str) -> bool {
        self.sql(&format!("SELECT {condition}")).await.as_deref() == Some("t")
    }

    pub(crate) async fn query(&self, database: &str, sql: &str) -> Option<String> {
        let query = async {
            let mut connection = self.connect(database).await;
            let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await;
            let rows = rows.unwrap_or_else(|error| panic!("{sql}: {error}"));
            connection.close().await.unwrap();
            // A simple query's values all come as text.
            rows.first().and_then(|row| row.try_get_unchecked(0).ok())
        };
        tokio::time::timeout(TIMEOUT, query).await.unwrap_or_else(|_| panic!("no answer to {sql}"))
    }

    /// Connects as the superuser.
    pub(crate) async fn connect(&self, database: &str) -> PgConnection {
        let options = PgConnectOptions::new_without_pgpass().host("127.0.0.1").port(self.port.number);
        let options = options.username("postgres").password(&self.password).database(database);
        let options = options.ssl_mode(PgSslMode::Disable).application_name("test");
        let options = options.options([("statement_timeout", TIMEOUT.as_millis())]);
        options.connect().await.expect("the test database accepts a connection")
    }
}
