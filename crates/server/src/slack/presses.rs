//! Handles a press of Approve or Deny as an answer from the operator to whom that Slack user is mapped.

use std::time::Duration;

use askd_core::api::{Code, NewAnswer, Problem};
use askd_core::model::principal::SLACK_ALIAS;
use askd_core::model::{AskId, Decision, Digest, State, StringEnum as _};
use askd_core::present::{self, Masked};
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, Receiver};
use tokio::time::sleep;

use super::Slack;
use super::action::ActionView;
use super::api::Installation;
use super::blocks::{self, Section};
use super::pace::{Method, Pacer};
use crate::service::Service;

const AT_ONCE: usize = 4;
const MAX_WAITING_NOTICES: usize = 64;
/// A notice that would come later than this is no use.
const LONGEST_NOTICE_WAIT: Duration = Duration::from_secs(30);
const UNKNOWN: &str =
    "askd had trouble with its database, so your answer may not have been recorded. Press again.";
const EDITED: &str = "The action has been edited since that message was drawn. Read it again, then answer.";
const OTHER_WORKSPACE: &str =
    "Only members of the Slack workspace that askd is installed in can answer here, so use the inbox.";
const OTHER_CHANNEL: &str = "askd takes answers in another channel now, so use the inbox.";

pub(super) struct Press {
    user: String,
    channel: String,
    /// Whether the user is a member of the Slack workspace that askd is installed in.
    is_from_member: bool,
    decision: Decision,
    ask: AskId,
    /// The digest of the action that the message showed.
    digest: Digest,
}

impl Press {
    /// Parses an interaction's payload. Returns `None` unless it is a press of one of askd's buttons.
    pub(super) fn read(payload: &Value, installation: &Installation) -> Option<Self> {
        if payload["type"] != "block_actions" {
            return None;
        }
        let id_of = |name: &str| payload[name]["id"].as_str().filter(|id| id.len() <= 64).map(str::to_owned);
        let button = &payload["actions"][0];
        let (ask, digest) = button["value"].as_str()?.split_once(' ')?;
        Some(Self {
            user: id_of("user")?,
            channel: id_of("channel")?,
            is_from_member: is_from_member(payload, installation),
            decision: Decision::parse(button["action_id"].as_str()?)?,
            ask: AskId(ask.parse().ok()?),
            digest: Digest::parse(digest)?,
        })
    }
}

fn is_from_member(payload: &Value, Installation { team, enterprise }: &Installation) -> bool {
    // For an app that is installed for a whole Enterprise organisation, `team` is null.
    if payload["team"].is_null() {
        return enterprise.as_deref().is_some_and(|id| payload["enterprise"]["id"] == id);
    }
    // In a channel that is shared with another company, `team` is the bot's team no matter who presses. In an
    // Enterprise organisation, a user's own team can be any of its workspaces.
    let is_outsider = payload["user"]["team_id"].as_str().is_some_and(|own| own != team)
        && payload["enterprise"]["id"].is_null()
        && payload["team"]["enterprise_id"].is_null();
    payload["team"]["id"] == *team && !is_outsider
}

/// Why a press changed nothing, for the person who pressed.
struct Notice(String);

impl From<Problem> for Notice {
    /// Rewords those of the API's messages that are written for programs.
    fn from(problem: Problem) -> Self {
        Self(match problem.code {
            Code::DigestMismatch => EDITED.into(),
            Code::Unavailable | Code::TooMany | Code::Internal => UNKNOWN.into(),
            _ => problem.detail,
        })
    }
}

/// Handles presses until their channel closes. Notices have a queue of their own, so that Slack's rate limit holds up
/// no answer.
pub(super) async fn handle_all(slack: &Slack, service: &Service, mut presses: Receiver<Press>) {
    let (refused, mut notices) = mpsc::channel(MAX_WAITING_NOTICES);
    let refused = &refused;
    let answer_all = stream::poll_fn(|context| presses.poll_recv(context)).for_each_concurrent(
        AT_ONCE,
        |press| async move {
            if let Err(notice) = answer(slack, service, &press).await {
                tracing::info!(user = press.user, ask = %press.ask.0, "a press in Slack changed nothing");
                let _ = refused.try_send((press, notice));
            }
        },
    );
    let send_notices = async {
        let mut pacer = Pacer::new(slack, Method::Ephemeral);
        while let Some((press, notice)) = notices.recv().await {
            send_notice(slack, &mut pacer, &press, notice).await;
        }
    };
    tokio::select! {
        () = answer_all => {}
        () = send_notices => {}
    }
}

async fn answer(slack: &Slack, service: &Service, press: &Press) -> Result<(), Notice> {
    let refuse = |why: &str| {
        tracing::warn!(
            user = press.user,
            channel = press.channel,
            why,
            "a press in Slack came from elsewhere"
        );
        Err(Notice(why.into()))
    };
    if !press.is_from_member {
        return refuse(OTHER_WORKSPACE);
    }
    let (workspace_name, alias) = (&slack.config.workspace_name, format!("{SLACK_ALIAS}{}", press.user));
    let name = match slack.config.users.get(&press.user) {
        Some(name) => Some(name.clone()),
        None => service.holder_of_alias(workspace_name, &alias).await?,
    };
    let Some(name) = name else {
        return Err(Notice(format!(
            "You are not mapped to an operator, so you cannot answer. An admin can give you the alias {alias} on askd's \
         People page, or add your member id to ASKD_SLACK_USERS."
        )));
    };
    let found = service.authenticate_name(workspace_name, &name, press.ask).await?;
    let (operator, full) =
        found.map_err(|why| Notice(format!("You cannot answer: in askd you are {name}, who {why}.")))?;
    if ![Some(&slack.config.channel), full.ask.needs().slack_channel.as_ref()].contains(&Some(&press.channel))
    {
        return refuse(OTHER_CHANNEL);
    }
    if full.ask.state == State::Pending && press.decision == Decision::Approve {
        if press.digest != full.ask.digest_to_approve() {
            return Err(Notice(EDITED.into()));
        }
        // The button may be from an older version of the message, so check again that the ask can be approved in Slack.
        if let Some(why) = ActionView::of(&Masked::of(&full)).needs_inbox {
            return Err(Notice(why.into()));
        }
    }
    let answer = NewAnswer { on_behalf_of: Some(alias), ..NewAnswer::new(press.decision, press.digest) };
    match service.answer(&(&operator).into(), press.ask, answer).await {
        Ok(changed) if changed.replayed => Err(Notice("You have already given this answer.".into())),
        Ok(_) => Ok(()),
        Err(Problem { code: Code::AlreadyDecided | Code::Expired, .. }) => {
            let ended = service.ask(&operator, press.ask).await?;
            Err(Notice(format!("This ask is no longer open. {}", present::ending(&ended.ask))))
        }
        Err(problem) => Err(problem.into()),
    }
}

async fn send_notice(slack: &Slack, pacer: &mut Pacer<'_>, press: &Press, Notice(why): Notice) {
    let section =
        Section::default().text(&why).text(" ").link(slack.public_url.ask(press.ask), "Open in the inbox");
    let arguments = json!({
        "channel": press.channel,
        "user": press.user,
        "text": "Your press changed nothing.",
        "blocks": [blocks::rich_text(vec![section.into()])],
    });
    let mut sent = pacer.call(&arguments).await;
    if let Some(wait) = sent.as_ref().err().and_then(|error| error.retry_after()) {
        sleep(wait).await;
        if wait <= LONGEST_NOTICE_WAIT {
            sent = pacer.call(&arguments).await;
        }
    }
    if let Err(error) = sent {
        tracing::warn!(%error, "could not tell someone in Slack why their press changed nothing");
    }
}
