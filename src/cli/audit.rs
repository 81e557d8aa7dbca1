//! `askd audit`: exporting the log, and verifying it.

use std::io::{self, Write as _};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use askd_client::audit::{self, Expected, Outcome, PublicKeys};
use askd_core::present::visible;

use super::server::Server;

/// Not 1, which any failure gives, nor 2, which is for a wrong command line.
const TAMPERED: u8 = 3;
const KEY_HOLDER: &str = "an auditor's or an admin's";

#[derive(clap::Subcommand)]
pub(super) enum Audit {
    /// Print a signed checkpoint of the log's head, to keep somewhere else and verify against later
    Checkpoint(Server),
    /// Write a signed checkpoint and every event up to it, as JSON Lines
    Export(Export),
    /// Check an export offline, or else the server's log, and name the first event that is wrong
    #[command(after_help = "Exit codes: 0 intact, 1 could not check, 2 wrong command line, 3 tampered.")]
    Verify(Verify),
}

#[derive(clap::Args)]
pub(super) struct Export {
    /// Write to this file, which appears only once it is whole, instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Args)]
pub(super) struct Verify {
    /// An export, or - for standard input. Without one, the server's log is checked
    #[arg(requires = "public_key")]
    export: Option<PathBuf>,
    /// A key to trust: a file with a JWKS, a JWK or PEM, or a JWK's "x". May be repeated. A server is
    /// checked against the keys that it publishes by default
    #[arg(long, value_name = "FILE_OR_X", allow_hyphen_values = true)]
    public_key: Vec<String>,
    /// An earlier checkpoint, or an earlier export, whose events the log must still begin with
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The workspace whose log this must be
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
    print(&audit::current_checkpoint(&server.client(KEY_HOLDER)?).await?.to_line())?;
    Ok(ExitCode::SUCCESS)
}

impl Export {
    async fn run(self) -> Result<ExitCode> {
        let output = self.output.as_deref().filter(|path| *path != "-");
        let missing = audit::export(&self.server.client(KEY_HOLDER)?, output).await?;
        if missing == 0 {
            return Ok(ExitCode::SUCCESS);
        }
        let _ = writeln!(
            io::stderr(),
            "TAMPERED: the server lacks {missing} of its checkpoint's events. The export holds all that it \
             has; `askd audit verify` names the first that is missing."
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
        let client = self.server.client(KEY_HOLDER)?;
        let keys = if given.is_empty() { audit::published_keys(&client).await? } else { given };
        audit::verify_server(&client, &keys, expected(&keys)?).await
    }
}

fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").context("cannot write to standard output")
}
