//! Checks a receipt as a service would that has only askd's public keys.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::{Signature, VerifyingKey};
use serde_json::Value;

use crate::reply::ValueExt;
use crate::server::Server;

#[derive(Debug)]
pub struct Jws {
    pub header: Value,
    pub claims: Value,
}

pub fn verify_jws(token: &str, jwks: &Value) -> Result<Jws, String> {
    let decode = |part: &str| URL_SAFE_NO_PAD.decode(part).map_err(|error| error.to_string());
    let json =
        |part: &str| serde_json::from_slice::<Value>(&decode(part)?).map_err(|error| error.to_string());
    let [header, claims, signature] = token.split('.').collect::<Vec<_>>()[..] else {
        return Err("not three parts".into());
    };
    let signed = format!("{header}.{claims}");
    let (header, claims) = (json(header)?, json(claims)?);
    let key =
        jwks["keys"].list().iter().find(|key| key["kid"] == header["kid"].text()).ok_or("unknown kid")?;
    if header["alg"] != "EdDSA" || key["kty"] != "OKP" || key["crv"] != "Ed25519" {
        return Err(format!("not Ed25519: {header} with {key}"));
    }
    let key = VerifyingKey::try_from(&decode(key["x"].text())?[..]).map_err(|_| "bad public key")?;
    let signature = Signature::from_slice(&decode(signature)?).map_err(|_| "bad signature")?;
    key.verify_strict(signed.as_bytes(), &signature).map_err(|_| "bad signature")?;
    Ok(Jws { header, claims })
}

impl Server {
    pub async fn jwks(&self) -> Value {
        self.anonymous().get("/.well-known/jwks.json").await.expect(200).json
    }

    /// Asserts that a token verifies against this replica's JWKS.
    pub async fn verify(&self, token: &Value) -> Jws {
        verify_jws(token.text(), &self.jwks().await).unwrap()
    }
}
