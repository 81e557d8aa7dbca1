//! Signing keys and single sign-on.

mod signing_keys;
mod sso;
