//! Authentication and signing: the API keys, browser sessions and signing keys that a replica holds in memory, and how
//! they are kept in step with the database.

mod callers;
mod logins;
mod signer;
pub(crate) mod sso;

pub(crate) use callers::{CACHE_TTL, Callers, Session};
pub(crate) use logins::{Logins, Proof, is_terminal_token};
pub(crate) use signer::Signer;

/// Returns 32 random bytes from the operating system.
pub fn random_bytes() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}
