//! The status of the service as a whole.

use askd_core::api::{Jwk, Jwks};
use askd_core::model::Timestamp;

use super::access::Admin;
use super::{Result, Service, Session};

impl Service {
    /// Fails unless the database takes writes and there is a key to sign with.
    pub(crate) async fn check_ready(&self) -> Result<()> {
        self.store.check_ready().await?;
        self.signer.current().await?;
        Ok(())
    }

    pub(crate) async fn public_keys(&self) -> Jwks {
        Jwks { keys: self.signer.public_keys().await.into_iter().map(Jwk::from).collect() }
    }

    /// The database's clock, which decides deadlines.
    pub(crate) async fn now(&self, session: &Session) -> Result<Timestamp> {
        Ok(self.store.head(session.caller.workspace).await?.1)
    }

    /// When a restore was noticed, unless an admin has dismissed the notice since.
    pub(crate) async fn restore_notice(&self, admin: &Admin) -> Result<Option<Timestamp>> {
        Ok(self.store.restore_notice(admin.caller.workspace).await?)
    }

    pub(crate) async fn dismiss_restore_notice(&self, admin: &Admin) -> Result<()> {
        Ok(self.store.dismiss_restore_notice(&admin.caller).await?)
    }
}
