//! Applies `sslmode`, `sslrootcert`, `sslcert` and `sslkey` as libpq does.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;
use sqlx::ConnectOptions as _;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpListener;
use tokio::time::timeout;

use super::environment::Override;

const SETUP_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn configure(
    options: PgConnectOptions,
    parameters: &BTreeMap<&str, String>,
) -> Result<PgConnectOptions> {
    let root = parameters.get("sslrootcert");
    let is_system = root.is_some_and(|root| root == "system");
    let mode = match parameters.get("sslmode") {
        Some(mode) => mode.parse()?,
        None if is_system => PgSslMode::VerifyFull,
        None => PgSslMode::Prefer,
    };
    ensure!(
        !is_system || matches!(mode, PgSslMode::VerifyFull),
        "sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate from those authorities"
    );
    // TLS does not apply to a Unix socket.
    if options.get_host().starts_with('/') || matches!(mode, PgSslMode::Disable | PgSslMode::Allow) {
        return Ok(options.ssl_mode(PgSslMode::Disable));
    }

    let file = |name, default| parameters.get(name).map(PathBuf::from).or_else(|| default_file(default));
    let mut options = options;
    if let Some(certificate) = file("sslcert", "postgresql.crt") {
        let key =
            file("sslkey", "postgresql.key").context("a client certificate needs its key; set sslkey")?;
        options = options
            .ssl_client_cert_from_pem(read("sslcert", &certificate)?)
            .ssl_client_key_from_pem(read("sslkey", &key)?);
    }

    let authorities = file("sslrootcert", "root.crt").filter(|_| !is_system);
    let (mode, authorities) = match (mode, authorities) {
        (PgSslMode::VerifyCa, None) => bail!(
            "sslmode=verify-ca needs sslrootcert=FILE; for a certificate from a public authority, use sslmode=verify-full"
        ),
        (mode, None) => return Ok(options.ssl_mode(mode)),
        // A root certificate that was only found in the default place does not make TLS compulsory.
        (PgSslMode::Prefer, Some(_)) if root.is_none() => return Ok(options.ssl_mode(mode)),
        (PgSslMode::VerifyFull, Some(authorities)) => (mode, authorities),
        (_, Some(authorities)) => (PgSslMode::VerifyCa, authorities),
    };
    if let Some(list) = default_file("root.crl") {
        bail!("askd cannot check the revocation list {}; move it away", list.display());
    }
    trust_only(options.ssl_mode(mode), read("sslrootcert", &authorities)?).await
}

/// A file in libpq's own folder, if it is there.
fn default_file(name: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".postgresql").join(name)).filter(|path| path.exists())
}

/// Reads a certificate or key file. The error leaves the path out, in case the key itself was given in place of a path.
fn read(parameter: &str, path: &Path) -> Result<Vec<u8>> {
    let bytes =
        std::fs::read(path).with_context(|| format!("cannot read the database's {parameter} file"))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

/// Makes the options trust only these authorities. sqlx normally trusts the system's authorities too. It loads them
/// once, at the first handshake of these options or any clone, and keeps them until a TLS option changes. So this
/// begins a handshake with a listener of its own, while the system's store appears to be empty.
async fn trust_only(options: PgConnectOptions, authorities: Vec<u8>) -> Result<PgConnectOptions> {
    ensure!(
        matches!(CertificateDer::pem_slice_iter(&authorities).next(), Some(Ok(_))),
        "the database's sslrootcert file holds no certificate in PEM form"
    );
    let options = options.ssl_root_cert_from_pem(authorities);
    let _empty_store = Override::new([("SSL_CERT_FILE", Some("/dev/null".as_ref())), ("SSL_CERT_DIR", None)]);
    let begin_handshake = async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let local = options.clone().hostaddr(Ipv4Addr::LOCALHOST).port(listener.local_addr()?.port());
        let receive_hello = async {
            let (mut socket, _) = listener.accept().await?;
            // Read the client's SSLRequest, accept it, and wait for the first byte of the ClientHello.
            socket.read_exact(&mut [0; 8]).await?;
            socket.write_all(b"S").await?;
            socket.read_u8().await
        };
        // Wait for both sides to end. If another program's connection is accepted in place of sqlx's, this times out.
        match tokio::join!(receive_hello, local.connect()) {
            (Ok(_), _) => Ok(()),
            (Err(_), ended) => Err(ended.err().context("the handshake was skipped")?.into()),
        }
    };
    let started: Result<()> =
        timeout(SETUP_TIMEOUT, begin_handshake).await.unwrap_or_else(|late| Err(late.into()));
    started.context("cannot set up TLS to the database")?;
    Ok(options)
}
