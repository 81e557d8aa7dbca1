//! `askd demo`: a throw-away service, and scripted agents that call it over HTTP like any others.

mod actor;
mod stories;

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use askd_client::client::{self, Client, NOT_ASKD};
use askd_core::json::Json;
use askd_core::model::key::Secret;
use askd_core::public_url::PublicUrl;
use askd_server::commands::{Settings, cancel_on_stop, entropy, serve_until};
use clap::{Args as _, FromArgMatches as _};
use tokio::sync::oneshot;

use super::{login_link, say};

#[derive(clap::Args)]
pub(super) struct Demo {
    /// The address to serve on. If its port is taken, a free one is used
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "IP:PORT")]
    listen: SocketAddr,
    /// The folder of the PostgreSQL programs [default: search for them]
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
        let folder = folder.context("cannot make a temporary folder; name a place for it with TMPDIR")?;
        std::fs::set_permissions(folder.path(), Permissions::from_mode(0o711))?;
        let root = Secret::from_entropy(entropy());
        let settings = self.settings(&folder.path().join("data"), &root)?;
        say("Starting a throw-away askd…")?;

        let (tell, listening) = oneshot::channel();
        let play = async {
            // With no address, the service has failed, and says why.
            let Ok(address) = listening.await else { return Ok(()) };
            let played = closing.run_until_cancelled(play(address, root)).await;
            if matches!(played, Some(Err(_))) {
                closing.cancel();
            }
            played.unwrap_or(Ok(()))
        };
        let (served, played) = tokio::join!(serve_until(&settings, &closing, Some(tell)), play);
        served.and(played)?;
        let path = folder.path().to_owned();
        folder.close().with_context(|| format!("cannot remove {}", path.display()))?;
        say("The demo and its data are gone. `askd serve` runs the real thing.")
    }

    /// The defaults of `askd serve`, with no variable read: those are for the real service and its database.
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

async fn play(address: SocketAddr, root: Secret) -> Result<()> {
    let url = PublicUrl::of_listener(address);
    let root = Client::new(url.as_str(), Some(root))?;
    let enrol = async |name: &str, role: &str| {
        let body = Json::object([("name", Json::string(name)), ("role", Json::string(role))]);
        let reply = root.post("/v1/keys", &body).await?;
        let key =
            client::parse(&reply)?.get("secret").and_then(Json::as_str).map(Secret::new).context(NOT_ASKD)?;
        anyhow::Ok((Client::new(url.as_str(), Some(key.clone()))?, key))
    };

    let (person, key) = enrol("ops", "admin").await?;
    let mut actors = Vec::new();
    for name in stories::AGENTS {
        actors.push(actor::Actor::new(name, enrol(name, "agent").await?.0));
    }
    say(format_args!(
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
    stories::tell_all(&actors).await?;
    say(format_args!("\nThe agents have finished. What happened is at {url}/history. Ctrl-C stops the demo."))
}
