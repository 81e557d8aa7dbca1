//! Verifies that an ID token comes from the provider, is meant for askd, is current, and belongs to this attempt
//! (OpenID Connect Core, 3.1.3.7).

use askd_core::model::Secret;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation, decode, decode_header};
use serde_json::Value;

use super::fetch::Object;
use super::provider::Provider;
use super::{Failure, Registration, signature};

const SUBJECT_BYTES: usize = 255;

fn refuse(reason: &str) -> Failure {
    Failure::Provider(format!("The provider's ID token {reason}."))
}

/// Verifies the token, and returns its subject and all its claims.
pub(super) async fn verify(
    provider: &Provider,
    token: &Secret,
    nonce: &str,
) -> Result<(String, Object), Failure> {
    signature::install();
    let header =
        decode_header(token.expose()).ok().filter(|header| header.alg.family() != AlgorithmFamily::Hmac);
    let header = header.ok_or_else(|| refuse("is not signed with a public-key algorithm that askd knows"))?;
    let Registration { issuer, client_id, .. } = &provider.registration;
    let mut validation = Validation::new(header.alg);
    validation.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
    validation.set_issuer(&[issuer]);
    validation.set_audience(&[client_id]);
    validation.validate_nbf = true;

    let mut claims = decode_with_keys(token, &header, &provider.metadata().await?.keys, &validation)?;
    if claims.is_none() {
        claims = decode_with_keys(token, &header, &provider.refresh_metadata().await?.keys, &validation)?;
    }
    let claims = claims.ok_or_else(|| refuse("is not signed by any of its keys"))?;

    let text = |name: &str| claims.get(name).and_then(Value::as_str);
    let is_shared = claims.get("aud").and_then(Value::as_array).is_some_and(|audience| audience.len() > 1);
    if (is_shared || claims.contains_key("azp")) && text("azp") != Some(client_id) {
        return Err(refuse("was issued to another client"));
    }
    if text("nonce") != Some(nonce) {
        return Err(refuse("is for another sign-in"));
    }
    let subject =
        text("sub").filter(|sub| (1..=SUBJECT_BYTES).contains(&sub.len()) && !sub.contains(char::is_control));
    let subject = subject.ok_or_else(|| refuse("has no usable sub"))?.to_owned();
    Ok((subject, claims))
}

/// Returns the token's claims, or `None` if none of these keys signed it.
fn decode_with_keys(
    token: &Secret,
    header: &Header,
    keys: &[Jwk],
    validation: &Validation,
) -> Result<Option<Object>, Failure> {
    let fits = |key: &&Jwk| {
        let key = &key.common;
        (header.kid.is_none() || key.key_id.is_none() || key.key_id == header.kid)
            && key.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature)
    };
    for key in keys.iter().filter(fits).filter_map(|key| DecodingKey::from_jwk(key).ok()) {
        let error = match decode::<Object>(token.expose(), &key, validation) {
            Ok(token) => return Ok(Some(token.claims)),
            Err(error) => error,
        };
        return Err(match error.kind() {
            ErrorKind::InvalidSignature => continue,
            ErrorKind::InvalidIssuer => refuse("is from another issuer"),
            ErrorKind::InvalidAudience => refuse("is for another client"),
            ErrorKind::ExpiredSignature => refuse("has expired; check the clocks of askd and the provider"),
            ErrorKind::ImmatureSignature => {
                refuse("is not valid yet; check the clocks of askd and the provider")
            }
            ErrorKind::MissingRequiredClaim(claim) => refuse(&format!("has no usable {claim}")),
            _ => refuse("is malformed"),
        });
    }
    Ok(None)
}
