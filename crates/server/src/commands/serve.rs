//! `askd serve` starts the parts of the service in order, and stops them within a time limit.

use std::io::IsTerminal as _;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, anyhow, bail};
use askd_core::model::Secret;
use askd_core::public_url::PublicUrl;
use futures_util::FutureExt as _;
use futures_util::future::OptionFuture;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpSocket;
use tokio::sync::oneshot;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::database::DATABASE_STOP_TIMEOUT;
use super::settings::Settings;
use super::traces::Traces;
use super::{print_line, root_key, signals, signing_key};
use crate::auth::sso::SignOn;
use crate::embedded::Embedded;
use crate::notify::people::People;
use crate::notify::push::Push;
use crate::notify::webhooks::Webhooks;
use crate::notify::{AddressRule, Sender};
use crate::service::access::{Authorized as _, Person};
use crate::service::{Config, Service};
use crate::slack::Slack;
use crate::store::Store;
use crate::web::{self, App};
use crate::{http, inbox, notify};

/// The time that requests in progress and the embedded database together get to stop. Flushing the log can take one
/// more second, which keeps the total under five.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(3800);
/// The last spans are sent in what is left of that time, but get at least the first of these and at most the second.
const FLUSH_TIMEOUTS: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));
const BACKLOG: u32 = 4096;

pub async fn serve(settings: Settings) -> anyhow::Result<()> {
    serve_until(&settings, &signals::cancel_on_stop()?, None).await
}

/// Serves until `shutdown` is cancelled. If there is an `address_sender`, the listening address is sent to it and
/// nothing is printed.
pub async fn serve_until(
    settings: &Settings,
    shutdown: &CancellationToken,
    address_sender: Option<oneshot::Sender<SocketAddr>>,
) -> anyhow::Result<()> {
    allow_many_connections();
    let traces = Traces::from_env().await?;
    let mut embedded = None;
    let signalled = tokio::spawn(shutdown.clone().cancelled_owned().map(|()| Instant::now()));
    let outcome = run(settings, &mut embedded, traces.as_ref(), shutdown, address_sender).await;
    shutdown.cancel();
    // The database and the last spans get whatever time the requests did not use.
    let left = SHUTDOWN_TIMEOUT.saturating_sub(signalled.await?.elapsed());
    tokio::join!(
        OptionFuture::from(embedded.map(|embedded| embedded.stop(left.max(DATABASE_STOP_TIMEOUT)))),
        OptionFuture::from(traces.map(|traces| traces.flush(left.clamp(FLUSH_TIMEOUTS.0, FLUSH_TIMEOUTS.1)))),
    );
    outcome
}

/// Runs the service. If it starts an embedded database, it leaves that in `embedded` for the caller to stop.
async fn run(
    settings: &Settings,
    embedded: &mut Option<Embedded>,
    traces: Option<&Traces>,
    shutdown: &CancellationToken,
    address_sender: Option<oneshot::Sender<SocketAddr>>,
) -> anyhow::Result<()> {
    // Check all the settings before creating anything.
    let origins = settings.origins()?;
    let sender = Arc::new(Sender::new(AddressRule::allowing(&settings.webhook_allow)?));
    let public_url = settings.public_url()?;
    let slack = settings.slack.config()?;
    let root = root_key::from_setting(settings.root_key.as_deref())?;
    let signing_key =
        signing_key::from_settings(settings.signing_key.as_deref(), settings.signing_key_file.as_deref())?;
    let sign_on = settings.sign_on.settings()?;
    let options = settings.database.embedded()?;
    let cannot_listen =
        || format!("cannot listen on {}; choose another address with --listen", settings.listen);
    let socket = bind(&settings.listen).await.with_context(cannot_listen)?;
    let address = socket.local_addr()?;
    let cannot_serve_metrics = || {
        let given = settings.metrics_listen.as_deref().unwrap_or_default();
        format!("cannot listen on {given}; choose another address with --metrics-listen")
    };
    let metrics_socket = OptionFuture::from(settings.metrics_listen.as_deref().map(bind));
    let metrics_socket = metrics_socket.await.transpose().with_context(cannot_serve_metrics)?;
    let public_url = public_url.unwrap_or_else(|| PublicUrl::of_listener(address));
    let slack =
        slack.map(|config| Slack::new(config, settings.feed().heartbeat, public_url.clone())).transpose()?;
    let sign_on = sign_on.map(|sign_on| SignOn::new(sign_on, public_url.as_str())).transpose()?;

    let settings_digest = sign_on.as_ref().map(|sign_on| sign_on.settings_digest);
    let email = settings.email.open(&public_url)?;
    let open = async {
        if let Some(options) = &options {
            *embedded = Some(Embedded::start(options).await?);
        }
        let database = settings.database.open(embedded.as_ref()).await?;
        let store = Arc::new(Store::new(database, settings.capacity()));
        let push = Push::open(store.clone(), sender.clone(), public_url.clone()).await?;
        let config = Config {
            limits: settings.limits(),
            feed: settings.feed(),
            issuer: settings.issuer.clone(),
            ticket_seconds: settings.times.ticket_seconds,
            public_url: public_url.clone(),
            push_key: push.public_key(),
            signing_key,
            sign_on,
        };
        let service = Service::open(store.clone(), sender.clone(), config, shutdown.clone()).await?;
        anyhow::Ok((service, store, push))
    };
    let Some((service, store, push)) = shutdown.run_until_cancelled(open).await.transpose()? else {
        return Ok(());
    };

    // A signal does not interrupt this part, because a root key that has been created must be shown.
    let serve = async {
        let data_dir = options.as_ref().map(|options| options.data_dir.as_path());
        let listener = socket.listen(BACKLOG).with_context(cannot_listen)?;
        let metrics_listener = metrics_socket.map(|socket| socket.listen(BACKLOG));
        let metrics_listener = metrics_listener.transpose().with_context(cannot_serve_metrics)?;
        if let Some(listener) = &metrics_listener {
            print_line(format_args!("The metrics are at http://{}/metrics", listener.local_addr()?))?;
        }
        let has_root_setting = root.is_some();
        let new_root = root_key::ensure_exists(&store, root, data_dir).await?;
        let (mut tasks, _writer_guard) = service.spawn_background(settings.maintenance());
        match address_sender {
            Some(address_sender) => drop(address_sender.send(address)),
            None => announce(&service, address, data_dir, new_root, has_root_setting).await?,
        }
        let app = App::new(service.clone(), settings.body_timeout());
        let mut router = http::router(app.clone(), origins, inbox::router(&app), inbox::unmatched);
        if let Some(traces) = traces {
            router = router.layer(axum::middleware::from_fn_with_state(traces.tracer(), web::record_span));
        }
        let router = inbox::under_prefix(router, public_url.prefix());
        let serving =
            web::serve(listener, router, service.memory.clone(), settings.server(), shutdown.clone());
        let serving_metrics = OptionFuture::from(metrics_listener.map(|listener| {
            web::serve(
                listener,
                http::metrics_router(app.clone()),
                service.memory.clone(),
                settings.server(),
                shutdown.clone(),
            )
        }));
        let webhooks =
            Webhooks { store: store.clone(), sender: sender.clone(), public_url: public_url.clone() };
        let push = People::new(&store, push, &public_url, settings_digest);
        let email = email.map(|email| People::new(&store, email, &public_url, settings_digest));
        let delivering = async {
            tokio::join!(
                notify::run(&store, webhooks, shutdown),
                notify::run(&store, push, shutdown),
                OptionFuture::from(email.map(|email| notify::run(&store, email, shutdown))),
            )
        };
        let running_slack = OptionFuture::from(slack.map(|slack| slack.run(&service, store.clone())));
        tokio::select! {
            _ = async { tokio::join!(serving, serving_metrics, delivering, running_slack) } => Ok(()),
            // Without its writer or its key check, a replica is better off restarted.
            Some(ended) = tasks.join_next() => bail!("a background task ended: {ended:?}"),
        }
    };
    let out_of_time = async {
        shutdown.cancelled().await;
        tracing::info!("stopping");
        sleep(if options.is_some() { SHUTDOWN_TIMEOUT - DATABASE_STOP_TIMEOUT } else { SHUTDOWN_TIMEOUT })
            .await;
        tracing::warn!("closing the connections of clients that have not finished");
    };
    tokio::select! {
        outcome = serve => outcome,
        () = out_of_time => Ok(()),
    }
}

/// Binds the address without listening yet. Until the service is ready, clients are refused and not left hanging.
async fn bind(address: &str) -> std::io::Result<TcpSocket> {
    let found = tokio::net::lookup_host(address).await?.min_by_key(SocketAddr::is_ipv6);
    let address = found.ok_or(std::io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

async fn announce(
    service: &Service,
    address: SocketAddr,
    data_dir: Option<&Path>,
    new_root: Option<Secret>,
    has_root_setting: bool,
) -> anyhow::Result<()> {
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), "serving");
    let listening = format!("askd is listening on http://{address}");
    let Some(root) = new_root else { return print_line(listening) };
    // Someone who set the root key has kept it out of the output, which may be a log. A sign-in link gives the same
    // access, so it is kept out too.
    let may_show_link = !has_root_setting || std::io::stdout().is_terminal();
    let inbox = if may_show_link {
        let link =
            async { service.create_login_link(&Person::check(service.authenticate(&root).await?)?).await };
        let link =
            link.await.map_err(|problem| anyhow!("cannot make a sign-in link: {}", problem.detail))?.url;
        format!("Open the inbox with this link. It works once; `askd login-link` prints another.\n\n  {link}")
    } else {
        format!("The inbox is at {}. Sign in with a key, or run `askd login-link`.", service.public_url)
    };
    let where_key_is = match data_dir {
        _ if has_root_setting => "The root key is the one in ASKD_ROOT_KEY.".to_owned(),
        Some(folder) => {
            format!("Data is in {}. `askd root-key show` prints the root key again.", folder.display())
        }
        None => "Keep the root key: it is not shown again. `askd root-key reset` replaces it.".to_owned(),
    };
    let url = PublicUrl::of_listener(address);
    print_line(format_args!(
        r#"{listening}

{where_key_is}
Next, with that key as $ROOT, make a key for an agent and one for the person who approves:

  curl {url}/v1/keys -H "Authorization: Bearer $ROOT" -d '{{"name": "builder", "role": "agent"}}'
  curl {url}/v1/keys -H "Authorization: Bearer $ROOT" -d '{{"name": "ops", "role": "operator"}}'

The agent asks with POST /v1/asks. The whole API is at {url}/openapi.yaml

{inbox}
"#
    ))
}

/// Raises the limit on open files. The usual soft limit of 1,024 is far below the number of streams and waits that askd
/// can hold.
fn allow_many_connections() {
    const ENOUGH: u64 = 1 << 17;
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE)
        && let Err(error) = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(ENOUGH)), hard)
    {
        tracing::warn!(%error, "could not raise the limit of {soft} open files");
    }
}
