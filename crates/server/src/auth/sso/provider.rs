//! The provider's endpoints and keys, as its discovery document names them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context as _;
use askd_core::json::excerpt;
use askd_core::model::Secret;
use jsonwebtoken::jwk::Jwk;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize as _;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::fetch::{Fetcher, Object, REQUEST_TIMEOUT, secure_url};
use super::{Failure, Registration};

/// How long the provider's metadata is cached. This is also the longest that a key is trusted after the provider has
/// withdrawn it.
const CACHE_TTL: Duration = Duration::from_secs(300);
const FAILURE_CACHE_TTL: Duration = Duration::from_secs(2);
/// The shortest interval between the fetches that tokens with an unknown key cause.
const REFETCH_PAUSE: Duration = Duration::from_secs(10);
const MAX_KEYS: usize = 100;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) struct Metadata {
    pub(super) authorization: Url,
    pub(super) keys: Vec<Jwk>,
    /// Whether the provider promises to send `iss` in its callbacks (RFC 9207).
    pub(super) sends_issuer: bool,
    /// The `prompt` that lets a person choose another account.
    pub(super) switch_prompt: &'static str,
    token: Url,
    user_info: Option<Url>,
    wants_secret_in_body: bool,
}

pub(super) struct Tokens {
    pub(super) id: Secret,
    access: Option<Secret>,
}

#[derive(Default)]
struct Cache {
    /// The result of the last fetch, and when it expires.
    latest: Option<(Result<Arc<Metadata>, Failure>, Instant)>,
    refetched: Option<Instant>,
}

pub(super) struct Provider {
    pub(super) registration: Registration,
    fetcher: Fetcher,
    /// The lock is held during a fetch, so that concurrent sign-ins make only one request.
    cache: Mutex<Cache>,
}

fn text<'a>(object: &'a Object, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str()
}

fn list<'a>(object: &'a Object, name: &str) -> &'a [Value] {
    object.get(name).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Provider {
    pub(super) fn new(registration: Registration) -> anyhow::Result<Self> {
        let issuer = secure_url(&registration.issuer).context("ASKD_OIDC_ISSUER must be an https address")?;
        Ok(Self { fetcher: Fetcher::new(&issuer)?, registration, cache: Mutex::default() })
    }

    pub(super) async fn metadata(&self) -> Result<Arc<Metadata>, Failure> {
        self.cached(false).await
    }

    /// Fetches the metadata again, unless that has just been done.
    pub(super) async fn refresh_metadata(&self) -> Result<Arc<Metadata>, Failure> {
        self.cached(true).await
    }

    async fn cached(&self, force_refresh: bool) -> Result<Arc<Metadata>, Failure> {
        let busy = |_| Failure::Provider("The provider is taking too long to answer.".to_owned());
        let mut cache = timeout(REQUEST_TIMEOUT, self.cache.lock()).await.map_err(busy)?;
        if force_refresh && cache.refetched.is_none_or(|at| at.elapsed() >= REFETCH_PAUSE) {
            *cache = Cache { latest: None, refetched: Some(Instant::now()) };
        }
        if let Some((known, _)) = cache.latest.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return known.clone();
        }
        let found = self.discover().await.map(Arc::new);
        cache.latest =
            Some((found.clone(), Instant::now() + if found.is_ok() { CACHE_TTL } else { FAILURE_CACHE_TTL }));
        found
    }

    async fn discover(&self) -> Result<Metadata, Failure> {
        let (issuer, http) = (&self.registration.issuer, &self.fetcher.http);
        let address = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let document = self.fetcher.object("discovery document", http.get(address)).await?;
        let named = text(&document, "issuer").unwrap_or_default();
        if named.contains("{tenantid}") {
            return Err(Failure::Provider(
                "ASKD_OIDC_ISSUER is an address that all of Entra ID's tenants share. Put your directory's tenant ID in \
                 it, as in https://login.microsoftonline.com/TENANT-ID/v2.0."
                    .to_owned(),
            ));
        }
        if named != issuer {
            let named = if named.len() > 300 { excerpt(named) } else { format!("{named:?}") };
            return Err(Failure::Provider(format!(
                "The provider calls itself {named}, and ASKD_OIDC_ISSUER must be exactly that."
            )));
        }
        // Only a provider that is itself on this machine may name plain HTTP endpoints here.
        let may_be_plain = secure_url(issuer).is_some_and(|issuer| issuer.scheme() == "http");
        let endpoint = |name: &str| {
            let url = text(&document, name).and_then(secure_url);
            url.filter(|url| may_be_plain || url.scheme() == "https").ok_or_else(|| {
                Failure::Provider(format!(
                    "The provider's discovery document has no https address as {name}."
                ))
            })
        };
        let (authorization, token) = (endpoint("authorization_endpoint")?, endpoint("token_endpoint")?);
        let user_info =
            text(&document, "userinfo_endpoint").map(|_| endpoint("userinfo_endpoint")).transpose()?;
        let takes = |method: &str| {
            list(&document, "token_endpoint_auth_methods_supported").iter().any(|listed| listed == method)
        };
        let wants_secret_in_body = takes("client_secret_post") && !takes("client_secret_basic");
        let sends_issuer =
            document.get("authorization_response_iss_parameter_supported") == Some(&Value::Bool(true));
        // Many providers refuse or ignore `select_account`. Google has it in place of `login`, but does not list it.
        let has_chooser = authorization.host_str() == Some("accounts.google.com")
            || list(&document, "prompt_values_supported").iter().any(|listed| listed == "select_account");
        let switch_prompt = if has_chooser { "select_account" } else { "login" };

        let set = self.fetcher.object("key set", http.get(endpoint("jwks_uri")?)).await?;
        // Skip any key of an unknown kind, so that the others can still be used.
        let keys =
            list(&set, "keys").iter().filter_map(|key| Jwk::deserialize(key).ok()).take(MAX_KEYS).collect();
        Ok(Metadata {
            authorization,
            keys,
            sends_issuer,
            switch_prompt,
            token,
            user_info,
            wants_secret_in_body,
        })
    }

    /// Trades a code for tokens.
    pub(super) async fn redeem(
        &self,
        code: &str,
        redirect_uri: &str,
        verifier: &Secret,
    ) -> Result<Tokens, Failure> {
        let metadata = self.metadata().await?;
        let (id, secret) =
            (encode(&self.registration.client_id), encode(self.registration.client_secret.expose()));
        let form = format!(
            "grant_type=authorization_code&code={}&redirect_uri={}&code_verifier={}",
            encode(code),
            encode(redirect_uri),
            verifier.expose(),
        );
        let request = self.fetcher.http.post(metadata.token.clone());
        let request = match metadata.wants_secret_in_body {
            true => request.body(format!("{form}&client_id={id}&client_secret={secret}")),
            false => request.basic_auth(id, Some(secret)).body(form),
        };
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let tokens = self.fetcher.object("token endpoint", request).await?;
        let missing = || Failure::Provider("The provider's token endpoint sent no ID token.".to_owned());
        Ok(Tokens {
            id: text(&tokens, "id_token").map(Secret::new).ok_or_else(missing)?,
            access: text(&tokens, "access_token").map(Secret::new),
        })
    }

    /// Fetches more claims about `subject`. Returns none if the provider has no userinfo endpoint.
    pub(super) async fn user_info(&self, tokens: &Tokens, subject: &str) -> Result<Object, Failure> {
        let metadata = self.metadata().await?;
        let (Some(url), Some(token)) = (&metadata.user_info, &tokens.access) else {
            return Ok(Object::new());
        };
        let request = self.fetcher.http.get(url.clone()).bearer_auth(token.expose());
        let claims = self.fetcher.object("userinfo endpoint", request).await?;
        match text(&claims, "sub") == Some(subject) {
            true => Ok(claims),
            false => Err(Failure::Provider("The provider's userinfo is about someone else.".to_owned())),
        }
    }
}
