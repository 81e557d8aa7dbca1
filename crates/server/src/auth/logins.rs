//! Browser sessions. A session has the rights of the key that started it, and ends with that key. A session from single
//! sign-on has the rights of its account.
//!
//! Browsers send a cookie to every port of a host, so the cookie alone is not enough. Every request also needs the
//! *proof*, a secret that the browser generated for this session and sent when it signed in. The browser keeps it where
//! only the inbox's origin can read it.
//!
//! A person can make a session for a terminal from their browser's. Its token is sent as a key is, and needs no proof.
//!
//! Every request looks its session up. Only the sessions that a stream is still using are checked in the background.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use askd_core::model::{Caller, Digest, Key, KeyId, Login, Secret, Timestamp, VerifiedSignIn};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Callers, Session, random_bytes};
use crate::periodic::{Again, repeat};
use crate::store::{Owner, Result, Store};
use askd_core::rules::access::SignInRefusal;

const CHECK_EVERY: Duration = Duration::from_millis(500);
/// A shorter proof could be guessed from its hash.
const MIN_PROOF_BYTES: usize = 32;

/// The start of a terminal's token. A cookie never starts with it, so a cookie cannot be sent in place of a key.
const TERMINAL_PREFIX: &str = "askd_login_";

pub(crate) fn is_terminal_token(secret: &Secret) -> bool {
    secret.expose().starts_with(TERMINAL_PREFIX)
}

struct InUse {
    browser: Arc<Session>,
    /// While this is held, [`Callers`] keeps checking the key.
    _key: Option<Arc<Session>>,
}

pub(crate) struct Logins {
    store: Arc<Store>,
    pub(crate) installation: Uuid,
    /// The digest of the single sign-on settings, if single sign-on is set up.
    settings_digest: Option<Digest>,
    in_use: Mutex<HashMap<Digest, InUse>>,
}

/// The secret that a browser keeps in its local storage.
pub(crate) struct Proof(Secret);

impl Proof {
    /// Returns `None` if the text is too short to be a proof.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        (text.len() >= MIN_PROOF_BYTES).then(|| Self(Secret::new(text)))
    }

    pub(crate) fn secret(&self) -> &Secret {
        &self.0
    }

    /// Whether the session with this token began with this proof.
    pub(crate) fn matches(&self, token: &Secret) -> bool {
        token.expose().ends_with(&self.suffix())
    }

    /// Generates a session token that ends in this proof's hash. Changing that ending gives a token that nobody has
    /// issued, so the session cannot be used with another proof.
    fn new_token(&self) -> Secret {
        Secret::new(hex::encode(random_bytes()) + &self.suffix())
    }

    fn suffix(&self) -> String {
        format!(".{}", hex::encode(self.0.hash().0))
    }
}

impl Logins {
    pub(crate) async fn open(store: Arc<Store>, settings_digest: Option<Digest>) -> Result<Self> {
        Ok(Self {
            installation: store.installation().await?,
            store,
            settings_digest,
            in_use: Mutex::default(),
        })
    }

    /// Creates a sign-in link, and returns its token and its expiry time.
    pub(crate) async fn issue_link(&self, key: KeyId) -> Result<(Secret, Timestamp)> {
        let token = Secret::new(hex::encode(random_bytes()));
        let expires_at = self.store.add_link(token.hash(), key).await?;
        Ok((token, expires_at))
    }

    /// Starts a session for a key, and returns its token.
    pub(crate) async fn begin(&self, key: &Key, proof: &Proof) -> Result<Secret> {
        let token = proof.new_token();
        self.store.begin_session(key, token.hash(), None).await.map(|_| token)
    }

    /// Starts a session for a person whom the provider has authenticated, and returns its token.
    pub(crate) async fn sign_on(
        &self,
        verified: &VerifiedSignIn,
        proof: &Proof,
    ) -> Result<std::result::Result<Secret, SignInRefusal>> {
        let token = proof.new_token();
        Ok(self.store.sign_in(verified, token.hash()).await?.map(|()| token))
    }

    /// Starts a session for a terminal from a browser's, and returns its token and its expiry time.
    pub(crate) async fn begin_terminal(
        &self,
        holder: &Caller,
        browser: &Secret,
    ) -> Result<Option<(Secret, Timestamp)>> {
        let token = Secret::new(format!("{TERMINAL_PREFIX}{}", hex::encode(random_bytes())));
        Ok(self
            .store
            .begin_terminal_session(holder, browser.hash(), token.hash())
            .await?
            .map(|expires_at| (token, expires_at)))
    }

    /// Uses up a sign-in link, and returns the new session's token.
    pub(crate) async fn redeem(
        &self,
        callers: &Callers,
        link: &Secret,
        proof: &Proof,
    ) -> Result<Option<Secret>> {
        let Some(Owner::Key(id)) = self.store.owner_of(Login::Link, link.hash()).await? else {
            return Ok(None);
        };
        let of_key = callers.by_id(id).await?;
        let Some(key) = of_key.as_ref().and_then(|session| session.key.as_ref()) else { return Ok(None) };
        let token = proof.new_token();
        Ok(self.store.begin_session(key, token.hash(), Some(link.hash())).await?.then_some(token))
    }

    pub(crate) async fn resume(&self, callers: &Callers, token: &Secret) -> Result<Option<Arc<Session>>> {
        let hash = token.hash();
        let found = match self.store.owner_of(Login::Session, hash).await? {
            None => None,
            Some(Owner::Key(id)) => callers.by_id(id).await?.map(|of_key| {
                // With the key, a terminal could make a sign-in link, and so a session that outlasts its own.
                let key = of_key.key.clone().filter(|_| !is_terminal_token(token));
                let session = Session::new(of_key.caller.clone(), key, of_key.ended.child_token());
                (session, Some(of_key))
            }),
            Some(Owner::Account(id)) => {
                let account = self
                    .store
                    .account_by_id(id)
                    .await?
                    .filter(|account| Some(account.settings_digest) == self.settings_digest);
                let caller = account.map(|account| Arc::new(account.holder));
                caller.map(|caller| (Session::new(caller, None, CancellationToken::new()), None))
            }
        };
        let Some((session, of_key)) = found else { return Ok(None) };

        let mut in_use = self.in_use.lock();
        if let Some(known) =
            in_use.get(&hash).map(|known| &known.browser).filter(|known| !known.outdated.is_cancelled())
        {
            if known.caller.version == session.caller.version {
                return Ok(Some(known.clone()));
            }
            known.outdated.cancel();
        }
        let browser = Arc::new(session);
        in_use.insert(hash, InUse { browser: browser.clone(), _key: of_key });
        Ok(Some(browser))
    }

    pub(crate) async fn end(&self, callers: &Callers, token: &Secret) -> Result<()> {
        let Some(session) = self.resume(callers, token).await? else { return Ok(()) };
        self.store.end_session(&session.caller, token.hash()).await?;
        self.end_here(token.hash());
        Ok(())
    }

    fn end_here(&self, hash: Digest) {
        if let Some(ended) = self.in_use.lock().remove(&hash) {
            ended.browser.ended.cancel();
        }
    }

    /// Checks the sessions that are in use at intervals, and never returns.
    pub(crate) async fn keep_checking(&self) {
        repeat("checking sessions", CHECK_EVERY, || self.check()).await;
    }

    async fn check(&self) -> Result<Again> {
        let hashes: Vec<_> = {
            let mut in_use = self.in_use.lock();
            in_use.retain(|_, known| Arc::strong_count(&known.browser) > 1);
            in_use.keys().copied().collect()
        };
        if !hashes.is_empty() {
            let remaining = self.store.remaining_sessions(&hashes).await?;
            for hash in hashes {
                let Some(version) = remaining.get(&hash) else {
                    self.end_here(hash);
                    continue;
                };
                self.in_use
                    .lock()
                    .get(&hash)
                    .filter(|it| it.browser.caller.version < *version)
                    .inspect(|it| it.browser.outdated.cancel());
            }
        }
        Ok(Again::Later)
    }
}
