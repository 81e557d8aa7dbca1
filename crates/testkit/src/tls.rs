//! Certificates, and a TLS proxy for mock servers.

use std::net::SocketAddr;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, Issuer, KeyPair,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

pub fn self_signed_authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "askd test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

pub(crate) fn loopback_certificate(authority: &Issuer<'_, KeyPair>) -> (Certificate, KeyPair) {
    let (key, params) = (KeyPair::generate().unwrap(), CertificateParams::new(["127.0.0.1".into()]).unwrap());
    (params.signed_by(&key, authority).unwrap(), key)
}

/// Starts a proxy to `upstream` with a certificate from `authority`, and returns its address. It runs in `servers`.
pub async fn tls_proxy(
    upstream: SocketAddr,
    authority: &Issuer<'_, KeyPair>,
    servers: &mut JoinSet<()>,
) -> SocketAddr {
    let (certificate, key) = loopback_certificate(authority);
    #[expect(deprecated, reason = "it is the provider that askd is built with")]
    let provider = rustls::crypto::ring::default_provider();
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.der().clone()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )
        .unwrap();
    // Slack offers both too. A client that took HTTP/2 could not upgrade its connection to a socket.
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    servers.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            let handshake = acceptor.accept(stream);
            connections.spawn(async move {
                copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(upstream).await?).await
            });
        }
    });
    address
}
