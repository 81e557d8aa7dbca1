//! Single sign-on with OpenID Connect's code flow and PKCE. A successful sign-in yields a name, a role and groups.
//!
//! Nothing here runs until someone signs in, so an outage of the provider affects only signing in.

mod attempt;
mod claims;
mod fetch;
mod id_token;
mod mapping;
mod provider;
mod signature;

use askd_core::json::{self, excerpt};
use askd_core::model::{Digest, Secret, VerifiedSignIn};
pub(crate) use attempt::Attempt;
use claims::Claims;
pub(crate) use fetch::secure_url;
pub(crate) use mapping::Mapping;
use provider::Provider;
use reqwest::Url;

/// Where the provider sends people back to.
pub(crate) const CALLBACK: &str = "/login/oidc/callback";

/// askd's client registration at the provider.
pub(crate) struct Registration {
    /// The issuer, exactly as the provider reports it.
    pub(crate) issuer: String,
    pub(crate) client_id: String,
    pub(crate) client_secret: Secret,
    pub(crate) scopes: String,
}

pub(crate) struct Settings {
    pub(crate) registration: Registration,
    pub(crate) workspace: String,
    pub(crate) mapping: Mapping,
    pub(crate) session_seconds: u32,
}

/// The query parameters with which the provider sent the browser back.
pub(crate) struct CallbackParams<'a> {
    pub(crate) code: Option<&'a str>,
    pub(crate) issuer: Option<&'a str>,
    pub(crate) error: Option<&'a str>,
    pub(crate) description: Option<&'a str>,
}

/// Why a sign-in failed, in sentences meant for the person. No message holds a code, a token or a secret.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// The callback does not belong to a valid attempt that this browser began.
    Attempt(&'static str),
    /// The provider is unreachable, or what it sent is not acceptable.
    Provider(String),
    /// The provider refused to sign the person in.
    Declined(String),
    /// The provider authenticated this subject, but askd does not allow them in.
    NotAllowed { subject: String, why: String },
}

pub(crate) struct SignOn {
    provider: Provider,
    redirect_uri: String,
    mapping: Mapping,
    session_seconds: u32,
    pub(crate) workspace: String,
    /// The digest of all the settings that decide who gets which rights. A session that began under other settings is
    /// no longer valid.
    pub(crate) settings_digest: Digest,
}

impl SignOn {
    pub(crate) fn new(settings: Settings, public_url: &str) -> anyhow::Result<Self> {
        let Settings { registration, workspace, mapping, session_seconds } = settings;
        let access_settings =
            json::to_bytes(&(&registration.issuer, &registration.client_id, &workspace, &mapping));
        Ok(Self {
            settings_digest: Digest::of(&[&access_settings]),
            provider: Provider::new(registration)?,
            redirect_uri: format!("{public_url}{CALLBACK}"),
            mapping,
            session_seconds,
            workspace,
        })
    }

    pub(crate) fn issuer(&self) -> &str {
        &self.provider.registration.issuer
    }

    /// Returns the address to send the browser to. With `switch_account`, the provider asks who is signing in even if
    /// it already knows.
    pub(crate) async fn begin(&self, attempt: &Attempt, switch_account: bool) -> Result<Url, Failure> {
        let metadata = self.provider.metadata().await?;
        let mut url = metadata.authorization.clone();
        let Registration { client_id, scopes, .. } = &self.provider.registration;
        url.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", client_id)
            .append_pair("redirect_uri", &self.redirect_uri)
            .append_pair("scope", scopes)
            .append_pair("state", attempt.state())
            .append_pair("nonce", &attempt.nonce())
            .append_pair("code_challenge", &attempt.challenge())
            .append_pair("code_challenge_method", "S256")
            .extend_pairs(switch_account.then_some(("prompt", metadata.switch_prompt)));
        Ok(url)
    }

    pub(crate) async fn finish(
        &self,
        attempt: &Attempt,
        callback: CallbackParams<'_>,
    ) -> Result<VerifiedSignIn, Failure> {
        if callback.issuer.is_some_and(|issuer| issuer != self.issuer()) {
            return Err(Failure::Attempt(
                "This response is from another provider, and not the one that askd sent you to.",
            ));
        }
        if let Some(error) = callback.error {
            let more: String = callback.description.unwrap_or_default().chars().take(300).collect();
            let why = format!("The provider did not sign you in: {}. {more}", excerpt(error));
            return Err(Failure::Declined(why.trim_end().to_owned()));
        }
        let code = callback.code.ok_or(Failure::Attempt("The provider's answer has no code."))?;
        if callback.issuer.is_none() && self.provider.metadata().await?.sends_issuer {
            return Err(Failure::Provider(
                "The provider's answer has no iss, which its discovery document promises.".to_owned(),
            ));
        }

        let tokens = self.provider.redeem(code, &self.redirect_uri, &attempt.verifier()).await?;
        let (subject, in_token) = id_token::verify(&self.provider, &tokens.id, &attempt.nonce()).await?;
        let mut claims = Claims::new(in_token);
        if self.mapping.needs_user_info(&claims) {
            claims.add(self.provider.user_info(&tokens, &subject).await?);
        }
        match self.mapping.apply(&claims) {
            Err(why) => Err(Failure::NotAllowed { subject, why }),
            Ok((name, role, groups)) => Ok(VerifiedSignIn {
                email: claims.email(),
                workspace_name: self.workspace.clone(),
                issuer: self.issuer().to_owned(),
                subject,
                name,
                role,
                groups,
                settings_digest: self.settings_digest,
                seconds: self.session_seconds,
                state: Digest::of(&[b"state ", attempt.state().as_bytes()]),
            }),
        }
    }
}
