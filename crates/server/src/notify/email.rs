//! Email, as plain text through one SMTP server. No error quotes the server's URL, which can hold a password.

use std::time::Duration;

use anyhow::{Context as _, bail};
use askd_core::model::Channel;
use askd_core::net::is_this_machine;
use askd_core::present::Notification;
use askd_core::public_url::PublicUrl;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Mailbox, Message};
use lettre::{AsyncSmtpTransport, AsyncTransport as _, Tokio1Executor};
use reqwest::Url;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::Failure;
use super::people::Transport;
use crate::store::Subscription;

const SEND_TIMEOUT: Duration = Duration::from_secs(20);
/// Mail servers limit how many connections one client may have.
const MAX_CONNECTIONS: usize = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "Email")]
pub(crate) struct EmailArgs {
    /// Send email through this server, such as smtps://user:password@smtp.example.com
    #[arg(long, env = "ASKD_SMTP_URL", hide_env_values = true, value_name = "URL")]
    smtp_url: Option<String>,
    /// Send email from this address, such as "askd <askd@example.com>"
    #[arg(long, env = "ASKD_MAIL_FROM", value_name = "ADDRESS")]
    mail_from: Option<String>,
}

pub(crate) struct Email {
    server: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
    connections: Semaphore,
    public_url: PublicUrl,
}

impl EmailArgs {
    /// Returns `None` if email is not set up. It makes no connection.
    pub(crate) fn open(&self, public_url: &PublicUrl) -> anyhow::Result<Option<Email>> {
        let (url, from) = match (&self.smtp_url, &self.mail_from) {
            (None, None) => return Ok(None),
            (Some(url), Some(from)) => (url.trim(), from.trim()),
            _ => bail!(
                "email is only partly configured: set both ASKD_SMTP_URL and ASKD_MAIL_FROM, or neither"
            ),
        };
        let advice = "ASKD_SMTP_URL must look like smtps://user:password@host or smtp://host:587, with special \
            characters in \
            the password percent-encoded";
        let mut url = Url::parse(url).ok().context(advice)?;
        // lettre would speak plain text to an `smtp:` server, and send it the password.
        if url.scheme() == "smtp" && url.query().is_none() && !is_this_machine(&url) {
            url.set_query(Some(if url.password().is_some() { "tls=required" } else { "tls=opportunistic" }));
            let _ = url.set_port(url.port().or(url.password().is_none().then_some(25)));
        }
        crate::outbound::install_tls();
        let server = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).ok().context(advice)?;
        Ok(Some(Email {
            server: server.build(),
            from: from
                .parse()
                .ok()
                .context("ASKD_MAIL_FROM must be one address, such as askd@example.com")?,
            connections: Semaphore::new(MAX_CONNECTIONS),
            public_url: public_url.clone(),
        }))
    }
}

impl Email {
    fn message(&self, address: &str, notification: &Notification) -> anyhow::Result<Message> {
        let mut paragraphs = Vec::new();
        for item in &notification.items {
            let title = item.title.as_ref().map(|title| format!("In the agent's own words: {title}\n"));
            paragraphs.push(format!("{}.\n{}{}", item.heading, title.unwrap_or_default(), item.url));
        }
        if notification.others > 0 {
            paragraphs.push(format!("The inbox has {} more.\n{}", notification.others, notification.url));
        }
        let settings = format!("{}/me", self.public_url);
        paragraphs.push(format!(
            "You get this message because you may answer. To switch email off, open\n{settings}\n"
        ));
        let header =
            |name, value: &str| HeaderValue::new(HeaderName::new_from_ascii_str(name), value.to_owned());
        let message = Message::builder()
            .from(self.from.clone())
            .to(Mailbox::new(None, address.parse()?))
            // A mail program would decode `=?…?=` in a subject, and show text that was never checked.
            .subject(format!("[askd] {}", notification.title.replace("=?", "= ?")))
            .message_id(None)
            .header(ContentType::TEXT_PLAIN)
            .raw_header(header("Auto-Submitted", "auto-generated"));
        Ok(message.body(paragraphs.join("\n\n"))?)
    }
}

impl Transport for Email {
    const CHANNEL: Channel = Channel::Email;

    async fn send(&self, to: &Subscription, notification: &Notification) -> Result<(), Failure> {
        let message =
            self.message(&to.address, notification).map_err(|error| Failure::new(error.to_string()))?;
        let _permit = self.connections.acquire().await;
        match timeout(SEND_TIMEOUT, self.server.send(message)).await {
            Ok(sent) => {
                sent.map(drop).map_err(|error| Failure::new(format!("the mail server failed: {error}")))
            }
            Err(_) => Err(Failure::new("the mail server did not answer in time")),
        }
    }
}
