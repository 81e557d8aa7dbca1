//! The keys that sign receipts and checkpoints. They belong to the service, not to a workspace.

use askd_core::model::{KeyPair, KeyPairId, PublicKey, Timestamp};

use super::pool::DbConn;
use super::{Result, Store, StoreError};

pub(crate) struct SigningKey {
    pub(crate) id: KeyPairId,
    pub(crate) public_key: PublicKey,
    /// The private key, or `None` if the database does not hold it.
    pub(crate) signer: Option<KeyPair>,
    pub(crate) created_at: Timestamp,
    pub(crate) retired_at: Option<Timestamp>,
}

pub(crate) enum RetireRefusal {
    NotFound,
    /// It is the newest key, and replicas without a configured key sign with it.
    InUse,
}

async fn load(db: &mut DbConn) -> Result<Vec<SigningKey>> {
    let query =
        sqlx::query!("SELECT id, public_key, seed, created_at, retired_at FROM signing_keys ORDER BY id");
    let bytes = |bytes: Vec<u8>| <[u8; 32]>::try_from(bytes).map_err(|_| StoreError::corrupt("signing key"));
    let mut keys = Vec::new();
    for row in db.run(|db| query.fetch_all(db)).await? {
        keys.push(SigningKey {
            id: KeyPairId(row.id),
            public_key: PublicKey(bytes(row.public_key)?),
            signer: row.seed.map(bytes).transpose()?.as_ref().map(KeyPair::from_seed),
            created_at: row.created_at.into(),
            retired_at: row.retired_at.map(Into::into),
        });
    }
    Ok(keys)
}

async fn insert(db: &mut DbConn, public_key: PublicKey, seed: Option<&[u8]>) -> Result<()> {
    let query =
        sqlx::query!("INSERT INTO signing_keys (public_key, seed) VALUES ($1, $2)", &public_key.0, seed);
    db.run(|db| query.execute(db)).await.map(drop)
}

impl Store {
    /// Returns all signing keys, oldest first, including the retired ones.
    pub(crate) async fn signing_keys(&self) -> Result<Vec<SigningKey>> {
        load(&mut self.background.acquire().await?).await
    }

    /// Returns the keys that are not retired. Anyone can request them, so this avoids the background connections.
    pub(crate) async fn published_signing_keys(&self) -> Result<Vec<SigningKey>> {
        let keys = load(&mut self.reads.acquire().await?).await?;
        Ok(keys.into_iter().filter(|key| key.retired_at.is_none()).collect())
    }

    /// Starts a transaction that excludes every other change to the signing keys, and returns it with the keys.
    async fn lock_signing_keys(&self) -> Result<(DbConn, Vec<SigningKey>)> {
        let mut db = self.reads.acquire().await?;
        db.begin().await?;
        db.run(|db| sqlx::raw_sql("LOCK TABLE signing_keys IN EXCLUSIVE MODE").execute(db)).await?;
        let keys = load(&mut db).await?;
        Ok((db, keys))
    }

    /// Publishes the public half of a key that is kept outside the database.
    pub(crate) async fn publish_signing_key(&self, public_key: PublicKey) -> Result<()> {
        let (mut db, keys) = self.lock_signing_keys().await?;
        if keys.iter().all(|key| key.public_key != public_key) {
            insert(&mut db, public_key, None).await?;
        }
        db.commit().await
    }

    /// Stores a new key for the replicas to share. Unless `rotate` is true, it does so only if the database holds no
    /// private key.
    pub(crate) async fn add_signing_key(&self, seed: [u8; 32], rotate: bool) -> Result<()> {
        let (mut db, keys) = self.lock_signing_keys().await?;
        if rotate || keys.iter().all(|key| key.signer.is_none()) {
            insert(&mut db, KeyPair::from_seed(&seed).public_key(), Some(&seed)).await?;
        }
        db.commit().await
    }

    /// Stops publishing a key, and destroys its private half.
    pub(crate) async fn retire_signing_key(
        &self,
        kid: &str,
    ) -> Result<std::result::Result<(), RetireRefusal>> {
        let (mut db, keys) = self.lock_signing_keys().await?;
        let Some(key) = keys.iter().find(|key| key.public_key.kid() == kid) else {
            return Ok(Err(RetireRefusal::NotFound));
        };
        // A newer key from a setting counts as a successor: that is how a deployment moves off the database's key.
        let newest = keys.iter().rfind(|key| key.retired_at.is_none());
        if key.signer.is_some() && newest.is_some_and(|newest| newest.id == key.id) {
            return Ok(Err(RetireRefusal::InUse));
        }
        let query = sqlx::query!(
            "UPDATE signing_keys SET seed = NULL, retired_at = coalesce(retired_at, clock_timestamp()) WHERE id = $1",
            key.id.0
        );
        db.run(|db| query.execute(db)).await?;
        db.commit().await.map(Ok)
    }
}
