//! One attempt to sign in, from the redirect to the provider until the browser comes back.
//!
//! Its `state` is signed with the browser's proof, from which the nonce and the PKCE verifier are also derived. So
//! nothing is stored for someone who has not signed in, any replica can finish an attempt that another began, and only
//! the browser that began it can finish it. A cookie would not be safe, because a server on another port of the host
//! can read and plant cookies.

use askd_core::model::digest::hmac;
use askd_core::model::{Digest, Secret, VerifiedSignIn};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::Mac as _;
use jsonwebtoken::get_current_timestamp;

use super::Failure;
use crate::auth::random_bytes;

const RANDOM_BYTES: usize = 16;
/// The longest path to return to after signing in. A longer one is dropped, since providers limit the length of an
/// address.
const NEXT_BYTES: usize = 512;
/// How far one replica's clock may be ahead of another's.
const SKEW_SECONDS: u64 = 60;

pub(crate) struct Attempt {
    /// Random bytes, followed by the start time and the path to return to.
    content: Vec<u8>,
    key: Digest,
    state: String,
}

impl Attempt {
    pub(crate) fn begin(proof: &Secret, next: &str) -> Self {
        Self::begun_at(get_current_timestamp(), proof, next)
    }

    fn begun_at(now: u64, proof: &Secret, next: &str) -> Self {
        let next = if next.len() > NEXT_BYTES { "/" } else { next };
        Self::of([&random_bytes()[..RANDOM_BYTES], &now.to_be_bytes(), next.as_bytes()].concat(), proof)
    }

    fn of(content: Vec<u8>, proof: &Secret) -> Self {
        // This must differ from the proof's own hash, which is visible in a session's cookie.
        let key = Digest::of(&[b"askd sign-on ", proof.expose().as_bytes()]);
        let mut attempt = Self { content, key, state: String::new() };
        attempt.state = format!("{}.{}", URL_SAFE_NO_PAD.encode(&attempt.content), attempt.derive("seal"));
        attempt
    }

    pub(crate) fn resume(proof: &Secret, state: &str) -> Result<Self, Failure> {
        let foreign =
            || Failure::Attempt("That sign-in did not begin in this browser at this address. Try again.");
        let content = state.split_once('.').and_then(|(content, _)| URL_SAFE_NO_PAD.decode(content).ok());
        // Whoever sent the state also sent the proof that the key comes from, so the timing of this comparison tells
        // them nothing.
        let attempt =
            content.map(|content| Self::of(content, proof)).filter(|attempt| attempt.state == state);
        let attempt = attempt.ok_or_else(foreign)?;
        let began = attempt.content.get(RANDOM_BYTES..).and_then(|rest| rest.first_chunk::<8>());
        let (began, now) = (u64::from_be_bytes(*began.ok_or_else(foreign)?), get_current_timestamp());
        if began > now + SKEW_SECONDS || began + u64::from(VerifiedSignIn::ATTEMPT_SECONDS) < now {
            return Err(Failure::Attempt("That sign-in took too long. Try again."));
        }
        Ok(attempt)
    }

    fn derive(&self, purpose: &str) -> String {
        URL_SAFE_NO_PAD
            .encode(hmac(&self.key.0, &[purpose.as_bytes(), &self.content]).finalize().into_bytes())
    }

    /// The path that the person wanted to visit. Anyone can sign a state with any path, so the caller must validate it
    /// again.
    pub(crate) fn next(&self) -> Option<&str> {
        str::from_utf8(self.content.get(RANDOM_BYTES + size_of::<u64>()..)?).ok()
    }

    pub(super) fn state(&self) -> &str {
        &self.state
    }

    pub(super) fn nonce(&self) -> String {
        self.derive("nonce")
    }

    pub(super) fn verifier(&self) -> Secret {
        Secret::new(self.derive("verifier"))
    }

    pub(super) fn challenge(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.verifier().hash().0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempt_resumes_only_within_its_time() {
        let (proof, now) = (Secret::new("p".repeat(64)), get_current_timestamp());
        let resumes = |began| Attempt::resume(&proof, Attempt::begun_at(began, &proof, "/").state()).is_ok();
        assert_eq!([now, now - 600, now + 30].map(resumes), [true; 3]);
        assert_eq!([now - 901, now + 600, 0, u64::MAX].map(resumes), [false; 4]);
        assert!(Attempt::resume(&proof, Attempt::of(vec![1, 2, 3], &proof).state()).is_err());
    }
}
