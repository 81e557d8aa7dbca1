//! `askd demo`, which runs a temporary service and scripted agents that call it over HTTP like any other agent.

mod scripted_agent;
mod scripts;

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use askd_client::Client;
use askd_core::api::NewKey;
use askd_core::model::{Role, Secret};
use askd_core::public_url::PublicUrl;
use askd_server::commands::{Settings, cancel_on_stop, random_bytes, serve_until};
use clap::{Args as _, FromArgMatches as _};
use tokio::sync::oneshot;

use super::{login_link, print_line};

#[derive(clap::Args)]
pub(super) struct Demo {
    /// Serve on this address. If its port is taken, a free one is used
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "IP:PORT")]
    listen: SocketAddr,
    /// Use the PostgreSQL programs in this folder [default: search for them]
    #[arg(long, env = "ASKD_PG_BIN", value_name = "DIR")]
    pg_bin: Option<PathBuf>,
}

impl Demo {
    pub(super) async fn run(self) -> Result<()> {
        let closing = cancel_on_stop()?;
        // Under root, PostgreSQL runs as another user, who must be able to pass through.
        let folder = tempfile::Builder::new()
            .prefix("askd-demo-")
            .permissions(Permissions::from_mode(0o711))
            .tempdir();
        let folder =
            folder.context("cannot make a temporary folder; set TMPDIR to a folder that you can write to")?;
        std::fs::set_permissions(folder.path(), Permissions::from_mode(0o711))?;
        let root = Secret::from_random_bytes(random_bytes());
        let settings = self.settings(&folder.path().join("data"), &root)?;
        print_line("Starting a temporary askd…")?;

        let (on_listening, listening) = oneshot::channel();
        let agents = async {
            // If no address arrives, the service has failed, and it reports why.
            let Ok(address) = listening.await else { return Ok(()) };
            let ran = closing.run_until_cancelled(run_agents(address, root)).await;
            if matches!(ran, Some(Err(_))) {
                closing.cancel();
            }
            ran.unwrap_or(Ok(()))
        };
        let (served, ran) = tokio::join!(serve_until(&settings, &closing, Some(on_listening)), agents);
        served.and(ran)?;
        let path = folder.path().to_owned();
        folder.close().with_context(|| format!("cannot remove {}", path.display()))?;
        print_line("The demo and its data are gone. To run a real service, use `askd serve`.")
    }

    /// The defaults of `askd serve`, without reading any variable, because those are meant for the real service.
    fn settings(&self, data_dir: &Path, root: &Secret) -> Result<Settings> {
        let mut listen = self.listen;
        if TcpListener::bind(listen).is_err_and(|error| error.kind() == ErrorKind::AddrInUse) {
            listen.set_port(0);
        }
        let mut flags: Vec<OsString> = vec!["demo".into(), format!("--listen={listen}").into()];
        flags.extend(["--root-key".into(), root.expose().into(), "--data-dir".into(), data_dir.into()]);
        flags.extend(self.pg_bin.iter().flat_map(|folder| ["--pg-bin".into(), folder.into()]));
        let command = Settings::augment_args(clap::Command::new("demo")).mut_args(|flag| flag.env(None));
        Ok(Settings::from_arg_matches(&command.try_get_matches_from(flags)?)?)
    }
}

async fn run_agents(address: SocketAddr, root: Secret) -> Result<()> {
    let url = PublicUrl::of_listener(address);
    let root = Client::new(url.as_str(), Some(root))?;
    let create_key = async |name: &str, role| {
        let made = root.create_key(&NewKey::new(name.to_owned(), role)).send().await?;
        let key = Secret::new(made.secret.unwrap_or_default());
        anyhow::Ok((Client::new(url.as_str(), Some(key.clone()))?, key))
    };

    let (person, key) = create_key("ops", Role::Admin).await?;
    let mut agents = Vec::new();
    for name in scripts::AGENTS {
        agents.push(scripted_agent::ScriptedAgent::new(name, create_key(name, Role::Agent).await?.0));
    }
    print_line(format_args!(
        "askd is listening on {url}

Five scripted agents want your answer. They only pretend: nothing is run. Open the inbox:

  {link}

Or answer in another terminal:

  export ASKD_URL={url} ASKD_KEY={key}
  askd watch

Ctrl-C stops the demo and deletes its data.
",
        link = login_link::fetch(&person).await?,
        key = key.expose(),
    ))?;
    scripts::run_all(&agents).await?;
    print_line(format_args!(
        "\nThe agents have finished. What happened is at {url}/history. Ctrl-C stops the demo."
    ))
}
