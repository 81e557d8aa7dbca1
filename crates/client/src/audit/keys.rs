//! The public keys that a verifier trusts.

use std::fs::File;
use std::io::Read as _;

use anyhow::{Context as _, Result, bail, ensure};
use askd_core::json::{self, Json};
use askd_core::model::PublicKey;
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::VerifyingKey;
use ed25519_dalek::pkcs8::DecodePublicKey as _;

use super::{MAX_NESTING, text};

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct PublicKeys(Vec<VerifyingKey>);

impl PublicKeys {
    /// Each source is the path of a file, or what such a file would hold.
    pub fn load(sources: &[String]) -> Result<Self> {
        let mut keys = Vec::new();
        for source in sources {
            let read = match File::open(source) {
                Ok(file) => Self::read(file),
                Err(_) if source.trim_start().starts_with(['{', '-']) => Self::parse(source.as_bytes()),
                // The error does not repeat the source, because it may be a secret key that was given by mistake.
                Err(error) => Self::parse(source.as_bytes()).ok().with_context(|| {
                    format!("it is neither a JWK's \"x\" nor a file that can be read: {error}")
                }),
            };
            keys.extend(read.context("cannot read a key from --public-key")?.0);
        }
        Ok(Self(keys))
    }

    fn read(file: File) -> Result<Self> {
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "the file is over the limit of {MAX_FILE_BYTES} bytes");
        Self::parse(&bytes)
    }

    /// Reads a JWKS, a JWK, a JWK's `x`, or PEM.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let plain = String::from_utf8_lossy(bytes);
        let plain = plain.trim_start_matches('\u{feff}').trim();
        if let Some(key) = from_x(plain.trim_matches('"')) {
            return Ok(Self(vec![key]));
        }
        if plain.starts_with("-----") {
            let lines: Vec<_> = plain.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            let key = VerifyingKey::from_public_key_pem(&lines.join("\n")).ok();
            return Ok(Self(vec![key.context("the PEM is not an Ed25519 \"PUBLIC KEY\"")?]));
        }

        let json = json::parse_bytes(bytes, MAX_NESTING)
            .context("it must be a JWKS such as /.well-known/jwks.json, a JWK, a JWK's \"x\", or PEM")?;
        let jwks = match json.get("keys") {
            Some(Json::Array(jwks)) => jwks.as_slice(),
            _ => std::slice::from_ref(&json),
        };
        // A set may hold other services' keys too.
        let is_ed25519 =
            |jwk: &&Json<'_>| text(jwk, "kty") == Some("OKP") && text(jwk, "crv") == Some("Ed25519");
        let keys = jwks.iter().filter(is_ed25519).map(|jwk| from_x(text(jwk, "x")?));
        match keys.collect::<Option<Vec<_>>>() {
            None => bail!("an \"x\" is not an Ed25519 public key in base64url"),
            Some(keys) if keys.is_empty() => bail!("no JWK has \"kty\": \"OKP\" and \"crv\": \"Ed25519\""),
            Some(keys) => Ok(Self(keys)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A `kid` is the key's thumbprint, so a bare `x` has one too.
    pub(super) fn find(&self, kid: &str) -> Option<&VerifyingKey> {
        self.0.iter().find(|key| PublicKey(key.to_bytes()).kid() == kid)
    }
}

fn from_x(x: &str) -> Option<VerifyingKey> {
    VerifyingKey::try_from(URL_SAFE_NO_PAD.decode(x.trim_end_matches('=')).ok()?.as_slice()).ok()
}
