//! The keys that a replica holds in memory, and how they are kept true to the database.

mod callers;
mod logins;
mod notary;

pub(crate) use callers::{Callers, Session};
pub(crate) use logins::{Logins, Proof};
pub(crate) use notary::Notary;

/// 32 bytes from the operating system.
pub(crate) fn entropy() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}
