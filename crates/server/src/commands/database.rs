//! Choosing between the embedded database and `DATABASE_URL`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, ensure};

use crate::embedded::{self, Embedded};
use crate::store::{self, Capacity, Database, Store};

/// How long the embedded PostgreSQL gets to shut down.
pub(super) const DATABASE_STOP_TIMEOUT: Duration = Duration::from_millis(1300);

const INTERRUPTED: &str = "interrupted; run the command again";

#[derive(clap::Args)]
#[command(next_help_heading = "Database")]
pub struct DatabaseArgs {
    /// Use the PostgreSQL database at this URL in place of the embedded one
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// Keep the embedded database in this folder [default: ~/.local/share/askd, or /var/lib/askd as root]
    #[arg(long, env = "ASKD_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Run the embedded database with the PostgreSQL programs in this folder [default: search for them]
    #[arg(long, env = "ASKD_PG_BIN", value_name = "DIR")]
    pg_bin: Option<PathBuf>,
    /// Wait this many seconds for the database at startup
    #[arg(long, env = "ASKD_DATABASE_WAIT_SECONDS", default_value_t = 30, value_name = "N")]
    database_wait_seconds: u32,
    /// Treat the database URL as a transaction-mode pooler, in case askd does not detect one
    #[arg(long, env = "ASKD_DATABASE_POOLER", value_parser = clap::builder::BoolishValueParser::new())]
    database_pooler: bool,
}

impl DatabaseArgs {
    /// The embedded database's settings, or `None` if a URL takes its place.
    pub(super) fn embedded(&self) -> anyhow::Result<Option<embedded::Options>> {
        if let Some(url) = &self.database_url {
            // An empty URL is most likely a variable that was meant to be filled in. Starting a new, empty database
            // would hide that mistake.
            ensure!(
                !url.trim().is_empty(),
                "DATABASE_URL is empty; give it a URL, or unset it to use the embedded database"
            );
            return Ok(None);
        }
        let data_dir = self.data_dir.clone().map_or_else(embedded::default_data_dir, Ok)?;
        Ok(Some(embedded::Options { data_dir, pg_bin: self.pg_bin.clone() }))
    }

    pub(super) async fn open(&self, embedded: Option<&Embedded>) -> anyhow::Result<Database> {
        let options = match embedded {
            Some(embedded) => embedded.connect_options(),
            None => store::connect_options(self.database_url.as_deref().unwrap_or_default()).await?,
        };
        Database::open(options, self.database_pooler, Duration::from_secs(self.database_wait_seconds.into()))
            .await
    }

    /// Runs an administrative task, whether or not the service is running. The task gets the store, and the data folder
    /// if the database is embedded.
    pub(super) async fn with_store(
        &self,
        task: impl AsyncFnOnce(&Store, Option<&Path>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (options, interrupted) = (self.embedded()?, super::signals::cancel_on_stop()?);
        let embedded = match &options {
            Some(options) => Some(
                interrupted.run_until_cancelled(Embedded::attach(options)).await.context(INTERRUPTED)??,
            ),
            None => None,
        };
        let run = async {
            let capacity = Capacity { readers: 1, max_queue: 0, max_pending: 0 };
            let store = Store::new(self.open(embedded.as_ref()).await?, capacity);
            task(&store, options.as_ref().map(|options| options.data_dir.as_path())).await
        };
        let outcome = interrupted.run_until_cancelled(run).await;
        if let Some(embedded) = embedded {
            embedded.stop(DATABASE_STOP_TIMEOUT).await;
        }
        outcome.context(INTERRUPTED)?
    }
}
