//! One test's database, and direct SQL access to it.

use sqlx::postgres::{PgConnection, PgRow};
use sqlx::{AssertSqlSafe, Connection, FromRow};

use crate::cluster::Cluster;
use crate::pgbouncer::PgBouncer;
use crate::process::Process;
use crate::random::new_id;
use crate::sandbox::Sandbox;
use crate::wait::eventually;

pub struct Database {
    pub name: String,
}

impl Database {
    /// An empty database, owned by the unprivileged role that askd connects as.
    pub async fn create() -> Self {
        let name = format!("askd_{}", uuid::Uuid::new_v4().simple());
        administer(&format!("CREATE DATABASE {name} OWNER askd")).await;
        Self { name }
    }

    /// The `DATABASE_URL` for askd.
    pub fn url(&self) -> String {
        self.url_with(Cluster::shared().port, "sslmode=disable")
    }

    pub fn url_with(&self, port: u16, options: &str) -> String {
        format!("postgres://askd:{}@127.0.0.1:{port}/{}?{options}", Cluster::shared().password, self.name)
    }

    /// Starts PgBouncer in front of it, with fewer backends than one askd has connections. Also returns its URL.
    pub async fn behind_pgbouncer(&self) -> (PgBouncer, String) {
        let Cluster { port, password, .. } = Cluster::shared();
        let pooler = PgBouncer::start(*port, &self.name, password, &["default_pool_size = 4"]).await;
        let url = self.url_with(pooler.port.number, "sslmode=disable");
        (pooler, url)
    }

    /// Runs statements as the superuser, on one connection.
    pub async fn execute(&self, sql: &str) {
        self.hold(sql).await.release().await;
    }

    /// Asserts that the database refuses `sql`, and not for a mistake in the SQL itself. Returns its message.
    pub async fn refuses(&self, sql: &str) -> String {
        let result = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connect(&self.name).await).await;
        let Err(sqlx::Error::Database(error)) = result else { panic!("not refused: {sql}: {result:?}") };
        let code = error.code().unwrap_or_default();
        assert!(!code.starts_with("42") && !code.starts_with("22"), "bad SQL: {sql}: {error}");
        error.message().to_owned()
    }

    /// The single value that a query returns.
    pub async fn scalar<T>(&self, sql: &str) -> T
    where
        T: Send + Unpin,
        (T,): for<'r> FromRow<'r, PgRow>,
    {
        let mut connection = connect(&self.name).await;
        let value = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut connection).await;
        connection.close().await.unwrap();
        value.unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    /// Counts the rows of `from`, which is a table and perhaps a `WHERE`.
    pub async fn count(&self, from: &str) -> i64 {
        self.scalar(&format!("SELECT count(*) FROM {from}")).await
    }

    /// Counts askd's connections to this database that meet a condition on `pg_stat_activity`.
    pub async fn connections(&self, condition: &str) -> i64 {
        self.count(&format!("pg_stat_activity WHERE {} AND ({condition})", self.askd_sessions())).await
    }

    /// The id of a new account, as a sign-in would make it.
    pub async fn add_account(&self, workspace: &str) -> String {
        let (id, seq) = (new_id(), self.count("accounts").await + 1);
        self.execute(&format!(
            "INSERT INTO principals SELECT id, '{id}', 'operator' FROM workspaces WHERE name = '{workspace}';
             INSERT INTO accounts SELECT id, '{id}', {seq}, '{id}', 'https://login.test', '{id}', 'operator', '{{}}',
             head_hash, now() FROM workspaces WHERE name = '{workspace}'"
        ))
        .await;
        id
    }

    pub async fn terminate_connections(&self) -> i64 {
        let sessions = self.askd_sessions();
        self.scalar(&format!(
            "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE {sessions}"
        ))
        .await
    }

    /// Runs `sql` in a transaction that stays open, with its locks, until it is released.
    pub async fn hold(&self, sql: &str) -> OpenTransaction {
        let mut connection = connect(&self.name).await;
        run(&mut connection, &format!("BEGIN; {sql}")).await;
        OpenTransaction(connection)
    }

    /// Locks a workspace's log head, as another replica's writer would. Its commands queue up meanwhile.
    pub async fn hold_head(&self, workspace: &str) -> OpenTransaction {
        self.hold(&format!("SELECT FROM workspaces WHERE name = '{workspace}' FOR UPDATE")).await
    }

    /// Delays the COMMIT of every event that meets `condition`, a trigger's `WHEN`.
    pub async fn slow_commits(&self, condition: &str, seconds: f64) {
        self.execute(&format!(
            "CREATE FUNCTION slow_commit() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN PERFORM pg_sleep({seconds}); RETURN NULL; END';
             CREATE CONSTRAINT TRIGGER slow_commit AFTER INSERT ON events INITIALLY DEFERRED
                 FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION slow_commit()"
        ))
        .await;
    }

    /// Keeps each commit with an event that meets `condition` in progress until [`Self::release_commits`].
    pub async fn stall_commits(&self, condition: &str) {
        self.execute(&format!(
            "CREATE TABLE released ();
             CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS
                 'BEGIN WHILE NOT EXISTS (SELECT FROM released) LOOP PERFORM pg_sleep(0.05); END LOOP; RETURN NULL; END';
             CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON events INITIALLY DEFERRED
                 FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION stall()"
        ))
        .await;
    }

    pub async fn release_commits(&self) {
        self.execute("INSERT INTO released DEFAULT VALUES").await;
    }

    pub async fn until_a_commit_is_slow(&self) {
        eventually("a commit is under way", async || self.connections("wait_event = 'PgSleep'").await > 0)
            .await;
    }

    /// A backup, as `pg_dump` writes it.
    pub async fn dump(&self) -> String {
        Process::spawn(Cluster::shared().client("pg_dump").arg(&self.name)).finish().await.success()
    }

    /// A backup that first drops what it is going to restore.
    pub async fn dump_to_replace(&self) -> String {
        let mut dump = Cluster::shared().client("pg_dump");
        let script =
            Process::spawn(dump.args(["--clean", "--if-exists", &self.name])).finish().await.success();
        // Newer versions wrap the script in these, and some tests run only a part of it.
        let is_guard = |line: &&str| line.starts_with("\\restrict") || line.starts_with("\\unrestrict");
        script.split_inclusive('\n').filter(|line| !is_guard(line)).collect()
    }

    /// Runs a psql script as askd's role, in one transaction, while other clients stay connected.
    pub async fn run_script(&self, script: &str) {
        let mut psql = Cluster::shared().client("psql");
        // In a deadlock with askd, it is then askd that gives way.
        psql.env("PGOPTIONS", "-c deadlock_timeout=60s");
        psql.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--single-transaction"]);
        psql.args(["--command=SET ROLE askd", "--file", &Sandbox::file(script), &self.name]);
        Process::spawn(&mut psql).finish().await.success();
    }

    /// Replaces this database with a backup, and ends the connections to it.
    pub async fn restore(&self, dump: &str) {
        let mut other = Self::create().await;
        let mut psql = Cluster::shared().client("psql");
        psql.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", &Sandbox::file(dump), &other.name]);
        Process::spawn(&mut psql).finish().await.success();

        let (name, restored) = (&self.name, other.name.clone());
        administer(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false")).await;
        administer(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        ))
        .await;
        other.name = format!("{restored}_replaced");
        administer(&format!("ALTER DATABASE {name} RENAME TO {}", other.name)).await;
        administer(&format!("ALTER DATABASE {restored} RENAME TO {name}")).await;
    }

    fn askd_sessions(&self) -> String {
        format!("datname = '{}' AND application_name = 'askd'", self.name)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // This only saves disk space, so no test waits for it.
        let mut dropdb = Cluster::shared().client("dropdb");
        dropdb.args(["--force", &self.name]);
        std::thread::spawn(move || dropdb.output());
    }
}

pub struct OpenTransaction(PgConnection);

impl OpenTransaction {
    pub async fn release(mut self) {
        run(&mut self.0, "COMMIT").await;
        self.0.close().await.unwrap();
    }
}

async fn connect(database: &str) -> PgConnection {
    Cluster::shared().postgres.connect(database).await
}

async fn run(connection: &mut PgConnection, sql: &str) {
    sqlx::raw_sql(AssertSqlSafe(sql))
        .execute(connection)
        .await
        .unwrap_or_else(|error| panic!("{sql}: {error}"));
}

async fn administer(sql: &str) {
    Cluster::shared().postgres.query("postgres", sql).await;
}
