//! A cache of API keys, so that authenticating a request needs no query.
//!
//! All cached keys are checked against the database together, more than once a second. A key that has not been checked
//! for most of a second is looked up again, so a replica that has lost the database accepts no key.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use askd_core::model::{Caller, Digest, Key, KeyId, Refusal, Role, Secret, Timestamp, Token};
use parking_lot::Mutex;
use time::OffsetDateTime;
use tokio::time::{timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::periodic::{Again, repeat};
use crate::store::{Result, Store, StoreError};

const CHECK_EVERY: Duration = Duration::from_millis(200);
/// The interval between checks while no requests arrive. The streams and waits of a revoked key must still end within a
/// second.
const IDLE_CHECK_EVERY: Duration = Duration::from_millis(600);
/// No replica trusts a key's cached rights for longer than this.
pub(crate) const CACHE_TTL: Duration = Duration::from_millis(900);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(4);
/// How often a replica records that a key is still in use.
const RECORD_USE_EVERY: Duration = Duration::from_secs(50);
const UNUSED_ENTRY_TTL: Duration = Duration::from_secs(30);

/// A caller whose key or sign-in was valid when it was presented.
pub(crate) struct Session {
    /// The caller's key. It is `None` for someone who used single sign-on, and for a terminal's sign-in.
    pub(crate) key: Option<Key>,
    pub(crate) caller: Arc<Caller>,
    /// This token is cancelled once the key is revoked or expires. Streams and waits end with it.
    pub(crate) ended: CancellationToken,
    /// This token is also cancelled when the principal's rights change. Streams and waits then end without an error, and
    /// their clients come back with the new rights.
    pub(crate) outdated: CancellationToken,
    /// When an end user's token ends, by this replica's clock and by the database's.
    pub(crate) deadline: Option<(Instant, Timestamp)>,
    /// The session of the portal that issued the token. Holding it keeps its key among those that are checked.
    _portal: Option<Arc<Session>>,
}

impl Session {
    pub(crate) fn new(caller: Arc<Caller>, key: Option<Key>, ended: CancellationToken) -> Self {
        Self { key, caller, outdated: ended.child_token(), ended, deadline: None, _portal: None }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.is_cancelled() || self.deadline.is_some_and(|(at, _)| at <= Instant::now())
    }

    /// Returns when a stream or a wait must end, so that its client authenticates again.
    pub(crate) async fn until_outdated(&self) {
        match self.deadline {
            Some((at, _)) => drop(timeout_at(at.into(), self.outdated.cancelled()).await),
            None => self.outdated.cancelled().await,
        }
    }
}

struct Entry {
    session: Arc<Session>,
    /// When the last query that found the key valid was sent.
    confirmed: Instant,
    /// What the database's clock showed at one instant.
    clock: (Instant, Timestamp),
    expires: Option<Instant>,
    used: Instant,
    /// When its use was last recorded in the database.
    recorded: Option<Instant>,
}

impl Entry {
    fn is_trusted(&self, at: Instant) -> bool {
        at < self.confirmed + CACHE_TTL && self.expires.is_none_or(|expires| at < expires)
    }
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
        entry.is_trusted(started_at).then(|| entry.session.clone())
    }

    /// The session of a cached key, and the database's time.
    fn cached_by_id(&self, id: KeyId, started_at: Instant) -> Option<(Arc<Session>, Timestamp)> {
        let entries = self.entries.lock();
        let entry =
            entries.values().find(|it| it.session.caller.key == Some(id) && it.is_trusted(started_at))?;
        Some((entry.session.clone(), (OffsetDateTime::from(entry.clock.1) + entry.clock.0.elapsed()).into()))
    }

    /// Authenticates a ticket or a token of the key `id`, which `admits` checks. `end_user` is the user that it names,
    /// and its deadline in microseconds.
    pub(crate) async fn by_proof(
        &self,
        id: KeyId,
        end_user: Option<(&str, i64)>,
        admits: impl Fn(&Key, Timestamp) -> bool,
    ) -> Result<Option<Arc<Session>>> {
        let started_at = Instant::now();
        let look_up = async {
            let _guard = self.lookup_locks[usize::from(id.0.as_bytes()[15])].lock().await;
            if let Some(found) = self.cached_by_id(id, started_at) {
                return Result::Ok(Some(found));
            }
            let started_at = Instant::now();
            let found = self.store.key_by_id(id).await?.filter(|(key, now)| admits(key, *now));
            Ok(found.and_then(|(key, now)| Some((self.cache_if_valid(key, now, started_at)?, now))))
        };
        let found = timeout(LOOKUP_TIMEOUT, look_up).await.map_err(|_| StoreError::timed_out())??;
        let Some((session, now)) = found else { return Ok(None) };
        let Some(key) = session.key.as_ref().filter(|key| admits(key, now)) else { return Ok(None) };
        self.entries.lock().entry(key.secret_hash).and_modify(|entry| entry.used = started_at);
        let Some((user, expires_micros)) = end_user else { return Ok(Some(session)) };
        // A portal can sign a token itself, with any deadline.
        let left = Duration::from_micros(expires_micros.abs_diff(now.unix_micros()));
        if left > Duration::from_secs(2 * u64::from(Token::MAX_SECONDS)) {
            return Ok(None);
        }
        Ok(Some(Arc::new(Session {
            key: session.key.clone(),
            caller: Arc::new(Caller { end_user: Some(user.to_owned()), ..Caller::clone(&session.caller) }),
            ended: session.ended.clone(),
            outdated: session.outdated.clone(),
            deadline: Some((started_at + left, (OffsetDateTime::from(now) + left).into())),
            _portal: Some(session),
        })))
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
        if entries
            .get(&key.secret_hash)
            .is_some_and(|entry| entry.session.caller.version != key.holder.version)
        {
            entries.remove(&key.secret_hash).inspect(|entry| entry.session.outdated.cancel());
        }
        let entry = entries.entry(key.secret_hash).or_insert_with(|| {
            let session = Session::new(Arc::new(key.holder.clone()), Some(key), CancellationToken::new());
            Entry {
                session: Arc::new(session),
                confirmed: started_at,
                clock: (started_at, now),
                expires,
                used: started_at,
                recorded: None,
            }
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
        tokio::join!(
            repeat("checking keys", self.store.backoff(CHECK_EVERY, IDLE_CHECK_EVERY), || self.check()),
            repeat("recording the use of keys", IDLE_CHECK_EVERY, || self.record_uses()),
        );
    }

    async fn record_uses(&self) -> Result<Again> {
        let now = Instant::now();
        let mut ids = Vec::new();
        for entry in self.entries.lock().values_mut() {
            if entry.recorded.is_none_or(|at| entry.used > at + RECORD_USE_EVERY) {
                entry.recorded = Some(now);
                ids.extend(entry.session.caller.key);
            }
        }
        if !ids.is_empty() {
            self.store.record_key_uses(&ids).await?;
        }
        Ok(Again::Later)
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
        let versions = self.store.check_keys(&keys().map(|key| key.id).collect::<Vec<_>>()).await?;
        for key in keys() {
            let Some(version) = versions.get(&key.id) else {
                self.end(key);
                continue;
            };
            let mut entries = self.entries.lock();
            match entries.get_mut(&key.secret_hash) {
                Some(entry) if entry.session.caller.version == *version => {
                    entry.confirmed = entry.confirmed.max(started_at)
                }
                _ => drop(entries.remove(&key.secret_hash).inspect(|entry| entry.session.outdated.cancel())),
            }
        }
        Ok(if is_busy { Again::SOON } else { Again::Later })
    }
}
