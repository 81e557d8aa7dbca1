//! A cache of API keys, so that authenticating a request needs no query.
//!
//! All cached keys are checked against the database together, more than once a second. A key that has not been checked
//! for most of a second is looked up again, so a replica that has lost the database accepts no key.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use askd_core::model::{Caller, Digest, Key, KeyId, Refusal, Role, Secret, Ticket, Timestamp};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::periodic::{Again, repeat};
use crate::store::{Result, Store, StoreError};

const CHECK_EVERY: Duration = Duration::from_millis(200);
/// The interval between checks while no requests arrive. The streams and waits of a revoked key must still end within a
/// second.
const IDLE_CHECK_EVERY: Duration = Duration::from_millis(600);
const CACHE_TTL: Duration = Duration::from_millis(900);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(4);
const UNUSED_ENTRY_TTL: Duration = Duration::from_secs(30);

/// A caller whose key or sign-in was valid when it was presented.
pub(crate) struct Session {
    /// The caller's key. It is `None` for someone who used single sign-on, which gives access only to the inbox.
    pub(crate) key: Option<Key>,
    pub(crate) caller: Arc<Caller>,
    /// This token is cancelled once the key is revoked or expires. Streams and waits end with it.
    pub(crate) ended: CancellationToken,
}

struct Entry {
    session: Arc<Session>,
    /// When the last query that found the key valid was sent.
    confirmed: Instant,
    expires: Option<Instant>,
    used: Instant,
}

pub(crate) struct Callers {
    store: Arc<Store>,
    entries: Mutex<HashMap<Digest, Entry>>,
    /// One lock for each value of a hash's first byte, so that concurrent requests with the same key make only one
    /// query.
    lookup_locks: Vec<tokio::sync::Mutex<()>>,
}

impl Callers {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            entries: Mutex::default(),
            lookup_locks: (0..=u8::MAX).map(|_| Default::default()).collect(),
        }
    }

    pub(crate) async fn by_secret(
        &self,
        secret: &Secret,
    ) -> Result<std::result::Result<Arc<Session>, Refusal>> {
        let (hash, started_at) = (secret.hash(), Instant::now());
        if let Some(session) = self.cached(hash, started_at) {
            return Ok(Ok(session));
        }
        let look_up = async {
            let _guard = self.lookup_locks[usize::from(hash.0[0])].lock().await;
            if let Some(session) = self.cached(hash, started_at) {
                return Ok(Ok(session));
            }
            let started_at = Instant::now();
            let Some((key, now)) = self.store.key_by_hash(hash).await? else {
                return Ok(Err(Refusal::NoAccess));
            };
            let refusal = if key.is_valid(now) { Refusal::Suspended } else { Refusal::NoAccess };
            Ok(self.cache_if_valid(key, now, started_at).ok_or(refusal))
        };
        timeout(LOOKUP_TIMEOUT, Box::pin(look_up)).await.map_err(|_| StoreError::timed_out())?
    }

    fn cached(&self, hash: Digest, started_at: Instant) -> Option<Arc<Session>> {
        let mut entries = self.entries.lock();
        let entry = entries.get_mut(&hash)?;
        entry.used = started_at;
        let is_trusted = started_at < entry.confirmed + CACHE_TTL
            && entry.expires.is_none_or(|expires| started_at < expires);
        is_trusted.then(|| entry.session.clone())
    }

    pub(crate) async fn by_ticket(&self, ticket: &Ticket) -> Result<Option<Arc<Session>>> {
        let started_at = Instant::now();
        let found = self.store.key_by_id(ticket.key).await?.filter(|(key, now)| ticket.admits(key, *now));
        Ok(found.and_then(|(key, now)| self.cache_if_valid(key, now, started_at)))
    }

    /// Looks a key up by its id, for a caller who has proved in some other way that they hold it.
    pub(super) async fn by_id(&self, id: KeyId) -> Result<Option<Arc<Session>>> {
        let started_at = Instant::now();
        Ok(self.store.key_by_id(id).await?.and_then(|(key, now)| self.cache_if_valid(key, now, started_at)))
    }

    fn cache_if_valid(&self, key: Key, now: Timestamp, started_at: Instant) -> Option<Arc<Session>> {
        if !key.is_valid(now) || key.is_locked_out() {
            self.end(&key);
            return None;
        }
        let expires = key.expires_at.map(|at| started_at + Duration::from_secs_f64(at.seconds_since(now)));
        let mut entries = self.entries.lock();
        let entry = entries.entry(key.secret_hash).or_insert_with(|| {
            let session = Session {
                caller: Arc::new(key.holder.clone()),
                key: Some(key),
                ended: CancellationToken::new(),
            };
            Entry { session: Arc::new(session), confirmed: started_at, expires, used: started_at }
        });
        entry.confirmed = entry.confirmed.max(started_at);
        entry.used = started_at;
        Some(entry.session.clone())
    }

    /// Stops accepting a key on this replica at once, without waiting for the next check.
    pub(crate) fn end(&self, key: &Key) {
        if let Some(entry) = self.entries.lock().remove(&key.secret_hash) {
            entry.session.ended.cancel();
        }
    }

    /// Does the same as [`Self::end`] for every key of a person who has been suspended.
    pub(crate) fn end_person(&self, workspace_name: &str, name: &str) {
        let is_person =
            |it: &Caller| it.role != Role::Agent && it.workspace_name == workspace_name && it.name == name;
        let mut entries = self.entries.lock();
        entries
            .extract_if(|_, entry| is_person(&entry.session.caller))
            .for_each(|(_, entry)| entry.session.ended.cancel());
    }

    /// Checks the cached keys at intervals, and never returns.
    pub(crate) async fn keep_checking(&self) {
        repeat("checking keys", self.store.backoff(CHECK_EVERY, IDLE_CHECK_EVERY), || self.check()).await;
    }

    async fn check(&self) -> Result<Again> {
        let started_at = Instant::now();
        let (sessions, is_busy): (Vec<_>, _) = {
            let mut entries = self.entries.lock();
            entries.retain(|_, entry| {
                Arc::strong_count(&entry.session) > 1 || started_at < entry.used + UNUSED_ENTRY_TTL
            });
            let is_busy = entries.values().any(|entry| started_at < entry.used + CACHE_TTL);
            // If there is no stream or wait to end, skip the check. A key is then looked up when it is next used.
            if !is_busy && entries.values().all(|entry| Arc::strong_count(&entry.session) == 1) {
                return Ok(Again::Later);
            }
            (entries.values().map(|entry| entry.session.clone()).collect(), is_busy)
        };
        let keys = || sessions.iter().filter_map(|session| session.key.as_ref());
        let ended = self.store.ended_keys(&keys().map(|key| key.id).collect::<Vec<_>>()).await?;
        for key in keys() {
            if ended.contains(&key.id) {
                self.end(key);
            } else if let Some(entry) = self.entries.lock().get_mut(&key.secret_hash) {
                entry.confirmed = entry.confirmed.max(started_at);
            }
        }
        Ok(if is_busy { Again::SOON } else { Again::Later })
    }
}
