//! The PostgreSQL server that all tests of one process share.

use std::process::Command;
use std::sync::LazyLock;

use crate::postgres::Postgres;
use crate::sandbox::ServerDir;
use crate::tls::{loopback_certificate, self_signed_authority};

/// The tests kill askd, never the machine, so the database need not reach the disk.
const SETTINGS: &[&str] = &[
    "max_connections=600",
    "fsync=off",
    "full_page_writes=off",
    "wal_level=minimal",
    "max_wal_senders=0",
    "ssl=on",
    "ssl_cert_file=../server.crt",
    "ssl_key_file=../server.key",
];

pub struct Cluster {
    pub port: u16,
    /// The password of both `postgres`, which the tests use, and `askd`, which is no superuser.
    pub password: String,
    /// The certificate, in PEM, of the authority that signed the server's certificate for `127.0.0.1`.
    pub authority: String,
    pub(crate) postgres: Postgres,
}

impl Cluster {
    pub fn shared() -> &'static Self {
        // The caller is inside a runtime, so the start needs another thread. A panic is kept as an error, because it
        // would otherwise poison the cell, and every test but the first would then hide the cause.
        static CLUSTER: LazyLock<Result<Cluster, String>> = LazyLock::new(|| {
            let start = std::thread::spawn(Cluster::start);
            start.join().map_err(|panic| panic.downcast_ref().cloned().unwrap_or_default())
        });
        CLUSTER.as_ref().unwrap_or_else(|cause| panic!("no test database: {cause}"))
    }

    /// One of PostgreSQL's client programs, set up to connect as the superuser.
    pub fn client(&self, program: &str) -> Command {
        self.postgres.client(program)
    }

    #[tokio::main(flavor = "current_thread")]
    async fn start() -> Self {
        // The sandbox's clean-up script looks for the server under this name.
        let (dir, authority) = (ServerDir::named("postgres"), self_signed_authority());
        let (certificate, key) = loopback_certificate(&authority);
        dir.write("server.crt", &certificate.pem());
        dir.write("server.key", &key.serialize_pem());
        let postgres = Postgres::create(dir, SETTINGS).await;
        let (port, password) = (postgres.port.number, postgres.password.clone());
        Self { port, password, authority: authority.pem(), postgres }
    }
}
