use askd_core::model::receipt::CHECKPOINT_TYP;
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use super::*;

#[test]
fn an_export_must_begin_with_a_checkpoint() {
    assert_eq!(tampered(|export| export.0.clear()).fault(), Some(Fault::NoCheckpoint));
    assert_eq!(tampered(|export| drop(export.0.remove(0))).fault(), Some(Fault::NoCheckpoint));
    assert_eq!(tampered(|export| export.replace(0, "{", "{\"seq\":7,")).fault(), Some(Fault::NoCheckpoint));
}

#[test]
fn only_a_checkpoint_that_a_trusted_key_signed_as_one_is_accepted() {
    let head = Export::new("w", 8).position(8);
    let claims = |kind| json!({"workspace": "w", "kind": kind, "seq": 8, "hash": head.hash, "iat": 0});
    let with = |token: &str| tampered(|export| export.0[0] = envelope("w", head, token)).fault();
    let good = signer().sign(CHECKPOINT_TYP, &claims("checkpoint"));
    assert_eq!(with(&good), None);

    let stranger = token(&KeyPair::from_seed(&[8; 32]), "w", head);
    let ((header, rest), (_, strangers_rest)) =
        (good.split_once('.').unwrap(), stranger.split_once('.').unwrap());
    let no_algorithm = json!({"alg": "none", "kid": signer().public_key().kid(), "typ": CHECKPOINT_TYP});
    for token in [
        format!("{header}.{strangers_rest}"),
        format!("{}.{}.", URL_SAFE_NO_PAD.encode(no_algorithm.to_string()), rest.split_once('.').unwrap().0),
        signer().sign("JWT", &claims("checkpoint")),
        signer().sign(CHECKPOINT_TYP, &claims("approval")),
        signer().sign(CHECKPOINT_TYP, &json!({"kind": "checkpoint"})),
        format!("{good}.x"),
        String::new(),
        stranger,
    ] {
        assert_eq!(with(&token), Some(Fault::BadCheckpoint), "{token}");
    }
}

#[test]
fn the_readable_copy_of_the_claims_must_agree_with_the_token() {
    for (old, new) in
        [("\"seq\":8", "\"seq\":7"), ("\"w\"", "\"v\""), ("sha256:", "sha256:0"), ("{", "{\"x\":1,")]
    {
        assert_eq!(
            tampered(|export| export.replace(0, old, new)).fault(),
            Some(Fault::BadCheckpoint),
            "{new}"
        );
    }
}

#[test]
fn another_workspaces_log_is_caught_by_its_events_by_name_and_by_an_earlier_checkpoint() {
    let (ours, theirs) = (Export::new("w", 8), Export::new("v", 8));
    let spliced = tampered(|export| export.0[1..].clone_from_slice(&theirs.0[1..]));
    assert_eq!(spliced.fault(), Some(Fault::OtherWorkspace));
    assert_eq!(theirs.fault_against(ours.as_of(2)), Some(Fault::OtherWorkspace));
    let named = |name: &str| Expected { earlier: None, workspace: Some(name.into()) };
    assert_eq!(theirs.fault_against(named("w")), Some(Fault::OtherWorkspace));
    assert_eq!(theirs.fault_against(named("v")), None);
}

#[test]
fn a_public_key_is_read_in_each_of_its_forms() {
    let key = signer().public_key();
    let jwk = json!({"kty": "OKP", "crv": "Ed25519", "x": key.x()});
    let der = [hex::decode("302a300506032b6570032100").unwrap(), key.0.into()].concat();
    for text in [
        format!("\u{feff}{:#}\r\n", json!({"keys": [{"kty": "RSA"}, jwk]})),
        jwk.to_string(),
        format!("\"{}=\"\r\n", key.x()),
        format!("-----BEGIN PUBLIC KEY-----\r\n{}\r\n-----END PUBLIC KEY-----\r\n", STANDARD.encode(der)),
    ] {
        assert!(PublicKeys::parse(text.as_bytes()).unwrap().find(&key.kid()).is_some(), "{text}");
    }
    for text in
        ["", "{\"keys\":[]}", &jwk.to_string().replace("Ed25519", "X25519"), &Export::new("w", 1).text()]
    {
        assert!(PublicKeys::parse(text.as_bytes()).is_err(), "{text}");
    }
}
