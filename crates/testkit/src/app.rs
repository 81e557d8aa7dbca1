//! The usual start of a test: askd running on a database of its own.

use std::ops::{Deref, DerefMut};

use crate::database::Database;
use crate::process::Output;
use crate::proxy::Proxy;
use crate::server::{Server, Settings};

/// A fresh database and its first replica, to which it dereferences.
pub struct TestApp {
    server: Server,
    pub db: Database,
}

impl TestApp {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: &[(&str, &str)]) -> Self {
        let db = Database::create().await;
        Self { server: Settings::new(&db.url()).with(settings).serve().await, db }
    }

    /// The first replica reaches the database through the proxy. Later ones go straight to it.
    pub async fn behind_proxy(settings: &[(&str, &str)]) -> (Self, Proxy) {
        let (db, proxy) = (Database::create().await, Proxy::start().await);
        let server = Settings::new(&db.url_with(proxy.port, "sslmode=disable")).with(settings).serve().await;
        (Self { server, db }, proxy)
    }

    /// Another replica with the same settings.
    pub async fn replica(&self) -> Server {
        self.settings.with(&[("DATABASE_URL", &self.db.url())]).serve().await
    }

    /// Runs another `askd` command with the server's settings.
    pub async fn run(&self, arguments: &[&str]) -> Output {
        self.settings.run(arguments).await
    }
}

impl Deref for TestApp {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for TestApp {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}
