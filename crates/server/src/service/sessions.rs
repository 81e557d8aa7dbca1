//! Finding out who is calling, and signing people in to the inbox and out of it.

use std::sync::Arc;

use askd_core::api::{self, Code, LoginLink, NewToken, Problem};
use askd_core::model::{
    AskId, Caller, FullAsk, Key, NameError, Refusal, Secret, Ticket, Timestamp, Token, VerifiedSignIn,
};
use askd_core::rules::access::SignInRefusal;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::access::{Authorized as _, Operator, Person, Portal};
use super::{AccountChange, Result, Service, Session};
use crate::auth::sso::{Attempt, CallbackParams, Failure};
use crate::auth::{Proof, is_terminal_token};

/// Returns the session's key, or refuses if it has none. Tickets, links and sessions are made from a key, and end with
/// it.
fn key_of(session: &Session) -> Result<&Key> {
    session
        .key
        .as_ref()
        .ok_or_else(|| Problem::new(Code::Forbidden, "This needs a key, and your sign-in has none. Use a key, or sign in to the inbox as you did before."))
}

impl Service {
    pub(crate) async fn authenticate(&self, secret: &Secret) -> Result<Arc<Session>> {
        if is_terminal_token(secret) {
            let ended =
                || Problem::new(Code::Unauthenticated, "This sign-in has ended. Run `askd login` again.");
            return Box::pin(self.resume_session(secret)).await?.ok_or_else(ended);
        }
        if let Some(token) = Token::parse(secret.expose()) {
            let ended = || {
                Problem::new(Code::Unauthenticated, "This token has expired or is not valid. Get a new one.")
            };
            let end_user = Some((token.user.as_str(), token.expires_micros));
            let session = self.callers.by_proof(token.key, end_user, |key, now| token.admits(key, now));
            return Box::pin(session).await?.ok_or_else(ended);
        }
        Ok(self.callers.by_secret(secret).await??)
    }

    pub(crate) async fn authenticate_ticket(&self, ticket: &str) -> Result<Arc<Session>> {
        let detail = "This ticket is unknown or has expired. Get a new one from POST /v1/stream/tickets.";
        let unknown = || Problem::new(Code::Unauthenticated, detail);
        let ticket = Ticket::parse(ticket).ok_or_else(unknown)?;
        let end_user = ticket.end_user.as_deref().map(|user| (user, ticket.expires_micros));
        self.callers
            .by_proof(ticket.key, end_user, |key, now| ticket.admits(key, now))
            .await?
            .ok_or_else(unknown)
    }

    /// Authenticates a person whom a chat service has identified, by finding an account or a key of theirs that may
    /// answer the ask. If there is none, the inner error says why, in words that can follow "who".
    pub(crate) async fn authenticate_name(
        &self,
        workspace_name: &str,
        name: &str,
        ask: AskId,
    ) -> Result<std::result::Result<(Operator, FullAsk), &'static str>> {
        let mut why = "has no live key and no recent sign-in, or is suspended";
        let settings_digest = self.sign_on.as_ref().map(|sign_on| sign_on.settings_digest);
        for caller in self.store.callers_of(workspace_name, name, settings_digest).await? {
            // The person acts, and none of their keys does.
            let session =
                Session::new(Arc::new(Caller { key: None, ..caller }), None, CancellationToken::new());
            let Ok(operator) = Operator::check(Arc::new(session)) else {
                return Ok(Err("is not an operator or an admin"));
            };
            match self.store.ask(&operator.caller, ask).await? {
                Some(full) => return Ok(Ok((operator, full))),
                None => why = "has no key that reaches this ask",
            }
        }
        Ok(Err(why))
    }

    pub(crate) async fn holder_of_alias(&self, workspace_name: &str, alias: &str) -> Result<Option<String>> {
        Ok(self.store.holder_of_alias(workspace_name, alias).await?)
    }

    /// Makes a token for a terminal from the browser's session `token`. It has that session's rights and deadline.
    pub(crate) async fn sign_in_terminal(
        &self,
        person: &Person,
        token: &Secret,
    ) -> Result<(Secret, Timestamp)> {
        Ok(self.logins.begin_terminal(&person.caller, token).await?.ok_or(Refusal::NoAccess)?)
    }

    pub(crate) async fn create_ticket(&self, session: &Session) -> Result<api::Ticket> {
        let expires_at = match session.deadline {
            Some((_, at)) => at,
            None => self.now(session).await?.plus_seconds(self.ticket_seconds),
        };
        let ticket = Ticket::issue(key_of(session)?, session.caller.end_user.as_deref(), expires_at);
        Ok(api::Ticket { ticket, expires_at })
    }

    /// `secret` is that of the portal's key, which signs the token.
    pub(crate) async fn create_token(
        &self,
        portal: &Portal,
        secret: &Secret,
        new: NewToken,
    ) -> Result<api::Token> {
        let expires_at =
            self.now(portal).await?.plus_seconds(new.ttl_seconds.unwrap_or(Token::DEFAULT_SECONDS));
        Ok(api::Token { token: Token::issue(key_of(portal)?.id, secret, &new.user, expires_at), expires_at })
    }

    pub(crate) async fn create_login_link(&self, person: &Person) -> Result<LoginLink> {
        let (token, expires_at) = self.logins.issue_link(key_of(person)?.id).await?;
        Ok(LoginLink { url: self.public_url.login_link(&token), expires_at })
    }

    /// Begins a browser's session with the person's key, and returns its token.
    pub(crate) async fn sign_in(&self, person: &Person, proof: &Proof) -> Result<Secret> {
        Ok(self.logins.begin(key_of(person)?, proof).await?)
    }

    /// Starts a session from a sign-in link. Returns `None` if the link has been used or has expired.
    pub(crate) async fn sign_in_with_link(&self, link: &Secret, proof: &Proof) -> Result<Option<Secret>> {
        Ok(self.logins.redeem(&self.callers, link, proof).await?)
    }

    /// Completes single sign-on. Returns the session's token, and for how many seconds it lasts.
    pub(crate) async fn sign_in_with_provider(
        &self,
        attempt: &Attempt,
        callback: CallbackParams<'_>,
        proof: &Proof,
    ) -> Result<std::result::Result<(Secret, u32), Failure>> {
        let sign_on = self.sign_on.as_ref().ok_or(Refusal::NotFound)?;
        let failure = match sign_on.finish(attempt, callback).await {
            Ok(verified) => match self.logins.sign_on(&verified, proof).await? {
                Ok(token) => return Ok(Ok((token, verified.seconds))),
                Err(refusal) => explain(refusal, verified),
            },
            Err(failure) => failure,
        };
        // The provider's current claims replace those that started the person's other sessions, so those sessions end.
        if let Failure::NotAllowed { subject, .. } = &failure {
            let known = self.store.account_by_subject(&sign_on.workspace, sign_on.issuer(), subject).await?;
            if let Some(account) = known {
                self.store.change_account(None, &account, AccountChange::Refuse).await?;
            }
        }
        Ok(Err(failure))
    }

    /// The browser's session with this token, unless it has ended.
    pub(crate) async fn resume_session(&self, token: &Secret) -> Result<Option<Arc<Session>>> {
        Ok(self.logins.resume(&self.callers, token).await?)
    }

    pub(crate) async fn sign_out(&self, token: &Secret) -> Result<()> {
        Ok(self.logins.end(&self.callers, token).await?)
    }

    /// An id that distinguishes this database from any other askd's.
    pub(crate) fn installation(&self) -> Uuid {
        self.logins.installation
    }
}

fn explain(refusal: SignInRefusal, VerifiedSignIn { name, subject, .. }: VerifiedSignIn) -> Failure {
    let why = match refusal {
        SignInRefusal::Replayed => return Failure::Attempt("That sign-in has been used already. Try again."),
        SignInRefusal::AgentsName => {
            format!("The name {name} is an agent's or a portal's, so no person can have it.")
        }
        SignInRefusal::Suspended => format!("{name} has been suspended here. An admin can resume them."),
        SignInRefusal::Name(NameError::Hidden) => {
            format!("The name {name} has characters that cannot be seen.")
        }
        SignInRefusal::Name(NameError::LooksLike(other)) => {
            format!("The name {name} looks the same as {other}, which belongs to someone else.")
        }
        SignInRefusal::NameTaken => {
            format!("The name {name} belongs to another account. An admin can remove that one from askd.")
        }
        SignInRefusal::Renamed(before) => {
            format!(
                "This account is known here as {before}. To become {name}, have an admin remove it from askd."
            )
        }
    };
    Failure::NotAllowed { subject, why }
}
