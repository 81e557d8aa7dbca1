//! `askd audit`: exporting the log, and verifying it.

use std::io::{self, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use askd_client::audit::{self, Expected, Outcome, PublicKeys};
use askd_core::present::visible;

use super::args::{AUDITOR, Server};

/// The exit code for a log that was tampered with. Any failure gives 1, and a wrong command line gives 2.
const TAMPERED: u8 = 3;

#[derive(clap::Subcommand)]
pub(super) enum Audit {
    /// Print a signed checkpoint of the log's head, to keep somewhere else and verify against later
    Checkpoint(Server),
    /// Write a signed checkpoint and every event up to it, as JSON Lines
    Export(Export),
    /// Check an export offline, or else the server's log, and name the first event that is wrong
    #[command(
        after_help = "The exit code says what was found: 0 intact, 1 could not check, 2 wrong command line, 3 tampered."
    )]
    Verify(Verify),
}

#[derive(clap::Args)]
pub(super) struct Export {
    /// Write to this file instead of standard output. The file appears only once it is complete
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Args)]
pub(super) struct Verify {
    /// Check this export, or - for standard input. Without one, the server's log is checked
    #[arg(requires = "public_key")]
    export: Option<PathBuf>,
    /// Trust this key. Give a file that holds a JWKS, a JWK or PEM, or give a JWK's "x". You can repeat this flag. By
    /// default, a server is checked against the keys that it publishes
    #[arg(long, value_name = "FILE_OR_X", allow_hyphen_values = true)]
    public_key: Vec<String>,
    /// Check that the log still begins with the events of this earlier checkpoint or export
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Check that the log belongs to this workspace
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    #[command(flatten)]
    server: Server,
}

impl Audit {
    pub(super) async fn run(self) -> Result<ExitCode> {
        let result = match self {
            Self::Checkpoint(server) => checkpoint(server).await,
            Self::Export(export) => export.run().await,
            Self::Verify(verify) => verify.run().await,
        };
        // An error may quote a file or a server.
        result.map_err(|error| anyhow!(visible(&format!("{error:#}"))))
    }
}

async fn checkpoint(server: Server) -> Result<ExitCode> {
    print(&audit::current_checkpoint(&server.client(AUDITOR)?).await?.to_line())?;
    Ok(ExitCode::SUCCESS)
}

impl Export {
    async fn run(self) -> Result<ExitCode> {
        let output = self.output.as_deref().filter(|path| *path != "-");
        let missing = audit::export(&self.server.client(AUDITOR)?, output).await?;
        if missing == 0 {
            return Ok(ExitCode::SUCCESS);
        }
        let _ = writeln!(
            io::stderr(),
            "TAMPERED: the server lacks {missing} of its checkpoint's events. The export holds all the events \
             that the server has. Run `askd audit verify` to find the first one that is missing."
        );
        Ok(ExitCode::from(TAMPERED))
    }
}

impl Verify {
    async fn run(self) -> Result<ExitCode> {
        let outcome = self.check().await.context("could not check the log")?;
        let (report, code) = match outcome {
            Ok(intact) => (intact.to_string(), ExitCode::SUCCESS),
            Err(finding) => (finding.to_string(), ExitCode::from(TAMPERED)),
        };
        // A reader that has gone away must not turn "tampered" into "could not check".
        print(&report).or_else(|error| if code == ExitCode::SUCCESS { Err(error) } else { Ok(()) })?;
        Ok(code)
    }

    async fn check(self) -> Result<Outcome> {
        let expected = |keys: &PublicKeys| -> Result<Expected> {
            let earlier = self.checkpoint.as_deref().map(|path| audit::saved_checkpoint(path, keys));
            Ok(Expected { earlier: earlier.transpose()?, workspace: self.workspace.clone() })
        };
        let given = PublicKeys::load(&self.public_key)?;
        if let Some(export) = &self.export {
            return audit::verify_export(export, &given, expected(&given)?);
        }
        let client = self.server.client(AUDITOR)?;
        let keys = if given.is_empty() { audit::published_keys(&client).await? } else { given };
        audit::verify_server(&client, &keys, expected(&keys)?).await
    }
}

fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").context("cannot write to standard output")
}
