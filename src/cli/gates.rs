//! `askd run`, `askd mcp` and `askd gateway`, and the flags that they share with `askd hook`.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};
use askd_client::agent::Agent;
use askd_client::client::{Client, DEFAULT_URL, key_from_env};
use askd_client::gate::{Config, gateway, mcp, run};
use askd_core::json::excerpt;
use askd_core::model::Secret;
use askd_core::model::time::parse_seconds;

use super::args::binding_entry;

#[derive(clap::Args)]
pub(super) struct GateArgs {
    /// Give a person this long to answer, such as 90s, 10m or 2h. The default is 30m, or 9m for a hook
    #[arg(long, value_name = "TIME", value_parser = parse_seconds)]
    pub(super) ttl: Option<u32>,
    /// Add an entry to the ask's binding. You can repeat this flag
    #[arg(long, value_name = "KEY=VALUE", value_parser = binding_entry)]
    binding: Vec<(String, String)>,
    /// Connect to the server at this address. The key is read from ASKD_KEY
    #[arg(long, env = "ASKD_URL", hide_env_values = true, default_value = DEFAULT_URL)]
    pub(super) url: String,
}

#[derive(clap::Args)]
#[command(
    after_help = "If the command runs, askd exits with the command's code. Otherwise the code is 122 if the ask was \
    denied, 123 if askd is unreachable, 124 if the ask expired, 125 if the ask could not be made, 126 if the command \
    cannot be run, and 127 if it was not found."
)]
pub(super) struct Run {
    /// Tell the approver what the command is for
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    gate: GateArgs,
    /// Run this program with these arguments. They do not go through a shell
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub(super) struct Mcp {
    /// Let calls to the tool with exactly this name through without approval. You can repeat this flag
    #[arg(long, value_name = "TOOL")]
    pass: Vec<String>,
    #[command(flatten)]
    gate: GateArgs,
    /// Start the MCP server with this program and these arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "SERVER")]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub(super) struct Gateway {
    /// Listen on this address
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8081")]
    listen: SocketAddr,
    /// Send approved requests to this address
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// Add a header whose whole value is in this environment variable. You can repeat this flag
    #[arg(long, value_name = "HEADER=VARIABLE", value_parser = binding_entry)]
    header_from_env: Vec<(String, String)>,
    /// Serve the agents of this workspace
    #[arg(long, value_name = "NAME", default_value = "default")]
    workspace: String,
    /// Treat the upstream as a Streamable HTTP MCP server, and ask only about its tool calls
    #[arg(long)]
    mcp: bool,
    /// Let calls to the MCP tool with exactly this name through without approval. You can repeat this flag
    #[arg(long, value_name = "TOOL", requires = "mcp")]
    pass: Vec<String>,
    #[command(flatten)]
    gate: GateArgs,
}

impl GateArgs {
    pub(super) fn config(&self) -> Result<Config> {
        let config = self.config_with(key_from_env())?;
        // A model may read this error, so it does not say where keys come from.
        key_from_env().map(|_| config).context("no key was given; set ASKD_KEY to an agent's key")
    }

    pub(super) fn config_with(&self, key: Option<Secret>) -> Result<Config> {
        for (index, (key, _)) in self.binding.iter().enumerate() {
            if self.binding[..index].iter().any(|(earlier, _)| earlier == key) {
                bail!("--binding gives the key {} twice", excerpt(key));
            }
        }
        let traceparent = std::env::var("TRACEPARENT").unwrap_or_default();
        let agent = Agent::new(Client::new(&self.url, key)?.with_traceparent(&traceparent));
        Ok(Config { agent, ttl_seconds: self.ttl, binding: self.binding.clone() })
    }

    /// The flags that reproduce these settings, except for the key.
    pub(super) fn flags(&self) -> Result<Vec<String>> {
        // This refuses an address that contains a secret.
        Client::new(&self.url, None)?;
        let url = (self.url != DEFAULT_URL).then(|| ("--url", self.url.clone()));
        let ttl = self.ttl.map(|seconds| ("--ttl", format!("{seconds}s")));
        let binding = self.binding.iter().map(|(key, value)| ("--binding", format!("{key}={value}")));
        Ok(url.into_iter().chain(ttl).chain(binding).flat_map(|(flag, value)| [flag.into(), value]).collect())
    }
}

impl Run {
    pub(super) async fn run(self) -> ExitCode {
        run::run(self.gate.config(), self.command, self.title).await
    }
}

impl Mcp {
    pub(super) async fn run(self) -> Result<ExitCode> {
        mcp::serve(self.gate.config()?, self.command, self.pass).await
    }
}

impl Gateway {
    pub(super) async fn run(self) -> Result<()> {
        let upstream = gateway::Upstream::new(&self.upstream, &self.header_from_env)?;
        let mcp = self.mcp.then_some(self.pass);
        gateway::serve(self.listen, self.gate.config_with(None)?, self.workspace, upstream, mcp).await
    }
}
