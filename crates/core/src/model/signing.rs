//! Ed25519 keys, and the compact JWS that receipts and checkpoints are made of.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use ed25519_dalek::pkcs8::DecodePrivateKey as _;
use ed25519_dalek::{Signer as _, SigningKey};
use serde::Serialize;

use super::digest::Digest;
use crate::json;

/// The id of a signing key's row in the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeyPairId(pub i32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(pub [u8; 32]);

impl PublicKey {
    /// The `x` of its JWK.
    pub fn x(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.0)
    }

    /// Its RFC 7638 thumbprint.
    pub fn kid(&self) -> String {
        let jwk = format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{}"}}"#, self.x());
        URL_SAFE_NO_PAD.encode(Digest::of(&[jwk.as_bytes()]).0)
    }
}

#[derive(Clone)]
pub struct KeyPair {
    key: SigningKey,
    kid: String,
}

impl KeyPair {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let key = SigningKey::from_bytes(seed);
        Self { kid: PublicKey(key.verifying_key().to_bytes()).kid(), key }
    }

    /// Reads PKCS#8 PEM, or the 32-byte seed in either base64 alphabet.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let seed = if text.starts_with("-----") {
            let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            SigningKey::from_pkcs8_pem(&lines.join("\n")).ok()?.to_bytes()
        } else {
            let digits = text.trim_end_matches('=');
            STANDARD_NO_PAD
                .decode(digits)
                .or_else(|_| URL_SAFE_NO_PAD.decode(digits))
                .ok()?
                .try_into()
                .ok()?
        };
        Some(Self::from_seed(&seed))
    }

    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.key.verifying_key().to_bytes())
    }

    /// Signs `claims` as a compact JWS. Ed25519 is deterministic, so the same claims always give the same token.
    pub fn sign(&self, typ: &str, claims: &impl Serialize) -> String {
        let header = format!(r#"{{"alg":"EdDSA","kid":"{}","typ":"{typ}"}}"#, self.kid);
        let mut token = String::with_capacity(640);
        URL_SAFE_NO_PAD.encode_string(header, &mut token);
        token.push('.');
        URL_SAFE_NO_PAD.encode_string(json::to_bytes(claims), &mut token);
        let signature = self.key.sign(token.as_bytes());
        token.push('.');
        URL_SAFE_NO_PAD.encode_string(signature.to_bytes(), &mut token);
        token
    }
}
