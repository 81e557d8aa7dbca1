//! Signs receipts and checkpoints with the current signing key.

use std::sync::Arc;
use std::time::{Duration, Instant};

use askd_core::model::{Ask, KeyPair, KeyPairId, Position, PublicKey, Timestamp, receipt};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;

use super::random_bytes;
use crate::periodic::{Again, repeat};
use crate::store::{Result, SigningKey, Store, StoreError};

const RELOAD_EVERY: Duration = Duration::from_millis(500);
const IDLE_RELOAD_EVERY: Duration = Duration::from_secs(10);
/// Keys that were loaded longer ago than this are reloaded before use, so a change takes effect within a second.
const CACHE_TTL: Duration = Duration::from_millis(900);
const RELOAD_TIMEOUT: Duration = Duration::from_secs(4);
const RETIRED: &str = "This replica's signing key has been retired, so it cannot sign. Restart it with a new key in \
    ASKD_SIGNING_KEY or ASKD_SIGNING_KEY_FILE.";

pub(crate) struct Signer {
    store: Arc<Store>,
    issuer: String,
    /// The key from `ASKD_SIGNING_KEY` or its file. It is used in place of the database's key.
    configured: Option<KeyPair>,
    /// The keys that are not retired, oldest first.
    keys: Mutex<Arc<Vec<SigningKey>>>,
    /// The newest of `keys` that this replica can sign with.
    current: watch::Sender<Option<KeyPairId>>,
    /// When the query that loaded `keys` was sent.
    loaded_at: Mutex<Instant>,
    /// Held during a refresh, so that concurrent requests that find the keys stale make only one query.
    refreshing: tokio::sync::Mutex<()>,
}

impl Signer {
    /// Loads the keys. Fails if there is none that this replica can sign with.
    pub(crate) async fn open(store: Arc<Store>, issuer: String, configured: Option<KeyPair>) -> Result<Self> {
        let signer = Self {
            store,
            issuer,
            configured,
            keys: Mutex::default(),
            current: watch::Sender::default(),
            loaded_at: Mutex::new(Instant::now()),
            refreshing: Default::default(),
        };
        signer.reload().await?;
        signer.last_loaded().map(|_| signer)
    }

    /// Reloads the keys at intervals, and never returns.
    pub(crate) async fn keep_reloading(&self) {
        let reload = || async {
            // A waiting consume may run at any moment with the key that it was given, so reload often while there is
            // one.
            let has_waiters = self.current.receiver_count() > 0;
            self.reload().await.map(|()| if has_waiters { Again::SOON } else { Again::Later })
        };
        repeat("loading the signing keys", self.store.backoff(RELOAD_EVERY, IDLE_RELOAD_EVERY), reload).await;
    }

    fn can_sign_with(&self, key: &SigningKey) -> bool {
        self.configured
            .as_ref()
            .map_or(key.signer.is_some(), |configured| configured.public_key() == key.public_key)
    }

    async fn reload(&self) -> Result<()> {
        let started_at = Instant::now();
        let mut keys = self.store.signing_keys().await?;
        if !keys.iter().any(|key| self.can_sign_with(key)) {
            match &self.configured {
                Some(configured) => self.store.publish_signing_key(configured.public_key()).await?,
                None => self.store.add_signing_key(random_bytes(), false).await?,
            }
            keys = self.store.signing_keys().await?;
        }
        keys.retain(|key| key.retired_at.is_none());
        for key in keys.iter_mut().filter(|key| key.signer.is_none() && self.can_sign_with(key)) {
            key.signer.clone_from(&self.configured);
        }
        let newest = keys.iter().rfind(|key| self.can_sign_with(key)).map(|key| key.id);
        let mut held = self.keys.lock();
        *held = Arc::new(keys);
        self.current.send_if_modified(|current| std::mem::replace(current, newest) != newest);
        *self.loaded_at.lock() = started_at;
        Ok(())
    }

    /// The key for new receipts.
    pub(crate) async fn current(&self) -> Result<KeyPairId> {
        let started_at = Instant::now();
        let is_stale = || *self.loaded_at.lock() + CACHE_TTL < started_at;
        if is_stale() {
            let refresh = async {
                let _guard = self.refreshing.lock().await;
                if is_stale() { self.reload().await } else { Ok(()) }
            };
            Box::pin(timeout(RELOAD_TIMEOUT, refresh)).await.map_err(|_| StoreError::timed_out())??;
        }
        self.last_loaded()
    }

    fn last_loaded(&self) -> Result<KeyPairId> {
        self.current.borrow().ok_or(StoreError::NotReady(RETIRED))
    }

    /// Returns once `id` is no longer the key for new receipts.
    pub(crate) async fn replaced(&self, id: KeyPairId) {
        let is_first = self.current.receiver_count() == 0;
        let mut current = self.current.subscribe();
        if is_first {
            self.store.give_hint();
        }
        let _ = current.wait_for(|current| *current != Some(id)).await;
    }

    fn sign_with<T>(&self, id: KeyPairId, sign: impl FnOnce(&KeyPair) -> T) -> Option<T> {
        let keys = self.keys.lock().clone();
        keys.iter().find(|key| key.id == id)?.signer.as_ref().map(sign)
    }

    /// The receipt of a consumed ask, signed with the key that signed it first. If that key has been retired, or is
    /// another replica's own, the same claims are signed with the current one.
    pub(crate) async fn receipt(&self, workspace: &str, ask: &Ask) -> Result<String> {
        let not_consumed = || StoreError::Failed("an ask that is not consumed has no receipt".into());
        let first = ask.consumption.ok_or_else(not_consumed)?.signer;
        if !self.keys.lock().iter().any(|key| key.id == first) {
            Box::pin(self.reload()).await?;
        }
        let sign = |signer: &KeyPair| receipt::receipt(signer, &self.issuer, workspace, ask);
        match self.sign_with(first, sign) {
            Some(receipt) => receipt,
            None => self.sign_with(self.last_loaded()?, sign).flatten(),
        }
        .ok_or_else(not_consumed)
    }

    pub(crate) async fn checkpoint(&self, workspace: &str, head: Position, now: Timestamp) -> Result<String> {
        self.sign_with(self.current().await?, |signer| {
            receipt::checkpoint(signer, &self.issuer, workspace, head, now)
        })
        .ok_or(StoreError::NotReady("The signing key has just changed. Try again."))
    }

    /// Returns the public keys, newest first. They are read from the database each time, so that a verifier finds a key
    /// that another replica has only just started to use. While the database is unavailable the cached keys are
    /// returned, so that receipts can still be checked.
    pub(crate) async fn public_keys(&self) -> Vec<PublicKey> {
        let keys = match self.store.published_signing_keys().await {
            Ok(keys) => Arc::new(keys),
            Err(_) => self.keys.lock().clone(),
        };
        keys.iter().rev().map(|key| key.public_key).collect()
    }
}
