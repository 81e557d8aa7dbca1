//! A mock OpenID Connect provider, which can be told to misbehave. tests/browser has a real one.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use askd_testkit::*;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use parking_lot::{Mutex, MutexGuard};
use reqwest::Url;
use ring::rand::SystemRandom;
use ring::signature::{self as schemes, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use ring::{digest, hmac};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

pub(super) const CLIENT: &str = "askd-inbox";
pub(super) const SECRET: &str = "s3cret+with/odd:characters";
pub(super) const ACCESS_TOKEN: &str = "the-access-token";
pub(super) const DISCOVERY: &str = "/.well-known/openid-configuration";

static RSA: LazyLock<RsaKeyPair> = LazyLock::new(|| {
    let der =
        Command::new("openssl").args(["genpkey", "-algorithm", "RSA", "-outform", "DER"]).output().unwrap();
    RsaKeyPair::from_der(&der.stdout).or_else(|_| RsaKeyPair::from_pkcs8(&der.stdout)).unwrap()
});

fn b64(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

type Sign = Box<dyn Fn(&[u8]) -> Vec<u8> + Send + Sync>;

pub(super) struct SigningKey {
    pub(super) jwk: Value,
    pub(super) header: Value,
    sign: Sign,
}

impl SigningKey {
    pub(super) fn new(alg: &str, kid: &str) -> Self {
        let (jwk, sign): (Value, Sign) = match alg {
            "none" => (json!({}), Box::new(|_| Vec::new())),
            "HS256" => {
                let key = hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes());
                (
                    json!({"kty": "oct", "k": b64(SECRET)}),
                    Box::new(move |text| hmac::sign(&key, text).as_ref().to_vec()),
                )
            }
            "EdDSA" => {
                let key = Ed25519KeyPair::from_seed_unchecked(&new_id().as_bytes()[..32]).unwrap();
                let jwk = json!({"kty": "OKP", "crv": "Ed25519", "x": b64(key.public_key())});
                (jwk, Box::new(move |text| key.sign(text).as_ref().to_vec()))
            }
            "ES256" => Self::elliptic("P-256", &schemes::ECDSA_P256_SHA256_FIXED_SIGNING),
            "ES384" => Self::elliptic("P-384", &schemes::ECDSA_P384_SHA384_FIXED_SIGNING),
            _ => Self::rsa(alg),
        };
        Self { jwk: jwk.plus(json!({"kid": kid})), header: json!({"alg": alg, "kid": kid}), sign }
    }

    fn elliptic(curve: &str, scheme: &'static schemes::EcdsaSigningAlgorithm) -> (Value, Sign) {
        let random = SystemRandom::new();
        let der = EcdsaKeyPair::generate_pkcs8(scheme, &random).unwrap();
        let key = EcdsaKeyPair::from_pkcs8(scheme, der.as_ref(), &random).unwrap();
        let point = &key.public_key().as_ref()[1..];
        let (x, y) = point.split_at(point.len() / 2);
        let jwk = json!({"kty": "EC", "crv": curve, "x": b64(x), "y": b64(y)});
        (jwk, Box::new(move |text| key.sign(&random, text).unwrap().as_ref().to_vec()))
    }

    fn rsa(alg: &str) -> (Value, Sign) {
        let padding: &'static dyn schemes::RsaEncoding = match alg {
            "RS256" => &schemes::RSA_PKCS1_SHA256,
            "RS384" => &schemes::RSA_PKCS1_SHA384,
            "RS512" => &schemes::RSA_PKCS1_SHA512,
            "PS256" => &schemes::RSA_PSS_SHA256,
            "PS384" => &schemes::RSA_PSS_SHA384,
            "PS512" => &schemes::RSA_PSS_SHA512,
            _ => panic!("no such algorithm: {alg}"),
        };
        let public = schemes::RsaPublicKeyComponents::<Vec<u8>>::from(RSA.public());
        let sign = move |text: &[u8]| {
            let mut signature = vec![0; RSA.public().modulus_len()];
            RSA.sign(padding, &SystemRandom::new(), text, &mut signature).unwrap();
            signature
        };
        (json!({"kty": "RSA", "n": b64(public.n), "e": b64(public.e)}), Box::new(sign))
    }

    fn token(&self, claims: &Value) -> String {
        let text = format!("{}.{}", b64(self.header.to_string()), b64(claims.to_string()));
        format!("{text}.{}", b64((self.sign)(text.as_bytes())))
    }
}

pub(super) struct Script {
    pub(super) discovery: Value,
    pub(super) keys: Vec<Value>,
    pub(super) signer: SigningKey,
    pub(super) user_info: Value,
    /// Responses that replace the normal one at a path. A redirect leads to `/elsewhere`.
    pub(super) faults: HashMap<&'static str, (u16, String)>,
    pub(super) paths: Vec<String>,
    /// The codes, verifiers and ID tokens that have passed through.
    pub(super) secrets: Vec<String>,
    /// Each code's authorization request and token claims. Unlike a real provider's, a code works many times.
    codes: HashMap<String, (HashMap<String, String>, Value)>,
}

pub(super) struct Provider {
    pub(super) url: String,
    script: Arc<Mutex<Script>>,
    _task: AbortOnDropHandle<()>,
}

pub(super) fn query(url: &str) -> HashMap<String, String> {
    Url::parse(url).unwrap().query_pairs().into_owned().collect()
}

impl Provider {
    pub(super) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let signer = SigningKey::new("ES256", "first");
        let script = Arc::new(Mutex::new(Script {
            discovery: json!({
                "issuer": url,
                "authorization_endpoint": format!("{url}/authorize?tenant=7"),
                "token_endpoint": format!("{url}/token"),
                "userinfo_endpoint": format!("{url}/userinfo"),
                "jwks_uri": format!("{url}/keys"),
            }),
            keys: vec![json!({"kty": 7}), signer.jwk.clone()],
            signer,
            user_info: Value::Null,
            faults: HashMap::new(),
            paths: Vec::new(),
            secrets: Vec::new(),
            codes: HashMap::new(),
        }));
        let router = axum::Router::new().fallback(respond).with_state(script.clone());
        let task = tokio::spawn(async move { axum::serve(listener, router).await.unwrap() });
        Self { url, script, _task: AbortOnDropHandle::new(task) }
    }

    pub(super) fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock()
    }

    pub(super) fn requests(&self, path: &str) -> usize {
        self.script().paths.iter().filter(|seen| *seen == path).count()
    }

    /// Acts as a person who signs in at `url`, and returns the code. A claim that is `null` is left out.
    pub(super) fn authorize(&self, url: &str, claims: Value) -> String {
        let (asked, code, now) = (query(url), new_id(), time::OffsetDateTime::now_utc().unix_timestamp());
        let usual =
            json!({"iss": self.url, "aud": CLIENT, "iat": now, "exp": now + 600, "nonce": asked["nonce"]});
        let mut claims = usual.plus(claims);
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        self.script().codes.insert(code.clone(), (asked, claims));
        code
    }
}

async fn respond(
    State(script): State<Arc<Mutex<Script>>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let mut script = script.lock();
    script.paths.push(uri.path().to_owned());
    if let Some((status, body)) = script.faults.get(uri.path()) {
        return (StatusCode::from_u16(*status).unwrap(), [("location", "/elsewhere")], body.clone())
            .into_response();
    }
    let authorization = headers.get("authorization").map_or("", |value| value.to_str().unwrap());
    let outcome = match uri.path() {
        DISCOVERY => Ok(script.discovery.clone()),
        "/keys" => Ok(json!({"keys": script.keys})),
        "/token" => script.redeem(authorization, &query(&format!("http://form/?{body}"))),
        "/userinfo" if authorization == format!("Bearer {ACCESS_TOKEN}") => Ok(script.user_info.clone()),
        _ => Err("invalid_request"),
    };
    match outcome {
        Ok(body) => body.to_string().into_response(),
        Err(error) => {
            (StatusCode::BAD_REQUEST, json!({"error": error, "error_description": body}).to_string())
                .into_response()
        }
    }
}

impl Script {
    fn redeem(&mut self, authorization: &str, form: &HashMap<String, String>) -> Result<Value, &'static str> {
        let field = |name: &str| form.get(name).map_or("", String::as_str);
        let is_client =
            if self.discovery["token_endpoint_auth_methods_supported"] == json!(["client_secret_post"]) {
                (authorization, field("client_id"), field("client_secret")) == ("", CLIENT, SECRET)
            } else {
                authorization == format!("Basic {}", STANDARD.encode(format!("{CLIENT}:{}", escape(SECRET))))
            };
        if !is_client {
            return Err("invalid_client");
        }
        self.secrets.extend([field("code"), field("code_verifier")].map(String::from));
        let (asked, claims) = self.codes.get(field("code")).ok_or("invalid_grant")?;
        let challenge = b64(digest::digest(&digest::SHA256, field("code_verifier").as_bytes()));
        let expected = ("authorization_code", &*asked["redirect_uri"], &asked["code_challenge"]);
        if (field("grant_type"), field("redirect_uri"), &challenge) != expected {
            return Err("invalid_grant");
        }
        let token = self.signer.token(claims);
        self.secrets.push(token.clone());
        Ok(json!({"id_token": token, "access_token": ACCESS_TOKEN, "token_type": "Bearer"}))
    }
}
