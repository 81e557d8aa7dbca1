//! Connections to the embedded database, through the Unix socket in its folder.

use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{Connection, PgConnection};

use super::alias::Alias;
use super::folder::Folder;

pub(super) const USER: &str = "askd";
/// This is only part of the socket's name. No TCP port is opened.
pub(super) const PORT: u16 = 5432;
pub(super) const LOCK_FILE: &str = ".s.PGSQL.5432.lock";
const DATABASE: &str = "askd";
const MAINTENANCE_DATABASE: &str = "postgres";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CREATE_TIMEOUT: Duration = Duration::from_secs(120);
/// The SQLSTATE codes that are worth a retry: the server is starting, stopping or recovering from a crash, or the
/// database does not exist yet.
const RETRYABLE_CODES: [&str; 4] = ["57P01", "57P02", "57P03", "3D000"];

/// Session settings that undo whatever harm `PGOPTIONS` could do. sqlx always passes that variable on, and the last
/// value of a setting wins.
const SESSION: [(&str, &str); 10] = [
    ("synchronous_commit", "on"),
    ("search_path", "public"),
    ("session_replication_role", "origin"),
    ("default_transaction_isolation", "read committed"),
    ("default_transaction_read_only", "off"),
    ("statement_timeout", "0"),
    ("lock_timeout", "0"),
    ("idle_session_timeout", "0"),
    ("log_error_verbosity", "terse"),
    ("log_parameter_max_length", "0"),
];

pub(super) struct Socket {
    folder: Alias,
}

impl Socket {
    pub(super) fn new(folder: &Folder) -> Result<Self> {
        Ok(Self { folder: Alias::for_socket(&folder.cluster())? })
    }

    /// Sets everything that sqlx would otherwise take from `PG*` variables meant for another server.
    pub(super) fn connect_options(&self) -> PgConnectOptions {
        let options = PgConnectOptions::new_without_pgpass()
            .host("localhost")
            .socket(self.folder.path())
            .port(PORT)
            .username(USER)
            .password("")
            .database(DATABASE)
            .ssl_mode(PgSslMode::Disable)
            .application_name("askd");
        if options.get_options().is_some() { options.options(SESSION) } else { options }
    }

    pub(super) async fn accepts_connections(&self) -> Result<bool> {
        self.probe(MAINTENANCE_DATABASE).await
    }

    pub(super) async fn has_database(&self) -> Result<bool> {
        self.probe(DATABASE).await
    }

    pub(super) async fn create_database(&self) -> Result<()> {
        let create = async {
            let options = self.connect_options().database(MAINTENANCE_DATABASE);
            let mut connection = PgConnection::connect_with(&options).await?;
            let found = sqlx::query("SELECT FROM pg_database WHERE datname = $1").bind(DATABASE);
            if found.fetch_optional(&mut connection).await?.is_none() {
                sqlx::query("CREATE DATABASE askd").execute(&mut connection).await?;
            }
            connection.close().await
        };
        let created = tokio::time::timeout(CREATE_TIMEOUT, create).await;
        created
            .map_err(anyhow::Error::from)
            .and_then(|done| Ok(done?))
            .context("cannot create the embedded database")
    }

    /// Tries to connect. Returns `false` if trying again may help, and an error if it will not.
    async fn probe(&self, database: &str) -> Result<bool> {
        let options = self.connect_options().database(database);
        let connect = async { PgConnection::connect_with(&options).await?.close().await };
        match tokio::time::timeout(CONNECT_TIMEOUT, connect).await {
            Ok(Ok(())) => Ok(true),
            Ok(Err(sqlx::Error::Database(error)))
                if !RETRYABLE_CODES.contains(&&*error.code().unwrap_or_default()) =>
            {
                let fix = if options.get_options().is_some() { "; try without PGOPTIONS" } else { "" };
                anyhow::bail!("the embedded database refused the connection: {}{fix}", error.message())
            }
            Ok(Err(_)) | Err(_) => Ok(false),
        }
    }
}
