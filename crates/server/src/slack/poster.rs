//! Keeps the channel's messages current. An event only says which ask to look at, and the message is built from the
//! ask's current state, so an event that comes twice or late does no harm.
//!
//! Slack limits each method separately, so posts and updates have a cursor each, and neither waits for the other.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use askd_core::model::{AskId, Digest, Event, EventType, State, StringEnum as _, WorkspaceId};
use askd_core::present::Masked;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::api::member;
use super::error::Error;
use super::pace::{Method, Pacer};
use super::{Slack, message};
use crate::notify::{self, Failure, Sink};
use crate::periodic::FailureLog;
use crate::store::{self, Claim, SlackMessage, Store, cursor_id};

/// After this many consecutive failures, which take about half a minute, the message's text may be what causes Slack's
/// error. The brief message is then tried too.
const FAILURES_UNTIL_BRIEF: u32 = 5;
/// After this many consecutive failures, which take about ten minutes, an update is skipped so that it no longer holds
/// up all other updates.
const FAILURES_UNTIL_SKIPPED: u32 = 10;

struct Poster {
    slack: Arc<Slack>,
    store: Arc<Store>,
    sink_name: String,
    post_cursor: Uuid,
    update_cursor: Uuid,
    /// A message that was posted but may not be in the database yet. Forgetting it would mean posting it again.
    unsaved: Mutex<Option<(AskId, SlackMessage)>>,
}

/// What the poster knows about the cursor that a worker is serving.
struct CursorState {
    workspace: WorkspaceId,
    /// Whether this cursor is for posts or for updates.
    method: Method,
    /// The `seq` of the first event that the worker delivers. `failures` is how often that event has failed.
    first_seq: i64,
    failures: u32,
    /// The asks in this page of the log that may need a call. A rule or a grant can answer thousands of asks a second,
    /// and those must not cost a query each.
    asks: HashSet<AskId>,
}

/// Returns soon after the server begins to stop.
pub(super) async fn run(slack: Arc<Slack>, store: Arc<Store>, shutdown: &CancellationToken) {
    let workspace_name = &slack.config.workspace_name;
    let sink_name = format!("slack:{workspace_name}");
    let poster = Poster {
        post_cursor: cursor_id(&[&sink_name, workspace_name]),
        update_cursor: cursor_id(&[&sink_name, workspace_name, "updates"]),
        sink_name,
        slack,
        store: store.clone(),
        unsaved: Mutex::default(),
    };
    if shutdown.run_until_cancelled(poster.find_workspace()).await.is_some() {
        notify::run(&store, poster, shutdown).await;
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { retry_after: error.retry_after(), error: error.to_string() }
    }
}

impl Sink for Poster {
    type Target = CursorState;

    fn name(&self) -> &str {
        &self.sink_name
    }

    fn kind(&self) -> &'static str {
        "slack"
    }

    async fn open(&self, cursor: &Claim) -> store::Result<Option<CursorState>> {
        let (workspace, failures) = (cursor.workspace, cursor.failures);
        let method = if cursor.id == self.post_cursor { Method::Post } else { Method::Update };
        Ok(Some(CursorState { workspace, method, first_seq: cursor.seq + 1, failures, asks: HashSet::new() }))
    }

    async fn prefetch(&self, cursor: &mut CursorState, page: &[Event]) -> store::Result<()> {
        let asks = Vec::from_iter(page.iter().filter_map(|event| event.ask_id).collect::<HashSet<_>>());
        cursor.asks = self.store.asks_for_slack(cursor.workspace, &asks).await?.into_iter().collect();
        cursor.asks.extend(self.unsaved.lock().as_ref().map(|(id, _)| *id));
        Ok(())
    }

    fn wants(&self, cursor: &CursorState, event: &Event) -> bool {
        let methods: &[Method] = match EventType::parse(&event.kind) {
            Some(EventType::AskRequested | EventType::AskReminded) => &[Method::Post],
            Some(EventType::AskEscalated) => &[Method::Post, Method::Update],
            Some(EventType::AskMismatch | EventType::AskOutcome) => &[],
            _ if event.kind.starts_with("ask.") => &[Method::Update],
            _ => &[],
        };
        methods.contains(&cursor.method) && event.ask_id.is_some_and(|id| cursor.asks.contains(&id))
    }

    async fn deliver(&self, cursor: &CursorState, event: &Event) -> Result<(), Failure> {
        let Some(id) = event.ask_id else { return Ok(()) };
        let failures = if event.position.seq == cursor.first_seq { cursor.failures } else { 0 };
        let mut pacer = Pacer::new(&self.slack, cursor.method);
        let delivered = match (cursor.method, EventType::parse(&event.kind)) {
            (Method::Post, Some(kind @ (EventType::AskReminded | EventType::AskEscalated))) => {
                self.follow_up(&mut pacer, cursor.workspace, id, kind).await
            }
            (Method::Post, _) => self.post(&mut pacer, cursor.workspace, id, failures).await,
            _ => self.update(&mut pacer, cursor.workspace, id, failures).await,
        };
        // Pause while this replica still holds the cursor, so that the rate limit is kept even if another replica
        // claims it next. A `Retry-After` is returned at once instead, because a shutdown during the pause would lose it.
        if !delivered.as_ref().is_err_and(|failure| failure.retry_after.is_some()) {
            pacer.wait().await;
        }
        delivered
    }
}

impl Poster {
    /// Waits until the workspace exists, and creates its cursors. A workspace is created by its first key, which may
    /// come after askd has started.
    async fn find_workspace(&self) {
        let (name, mut failure_log) =
            (&self.slack.config.workspace_name, FailureLog::new("posting to Slack"));
        loop {
            let cursors = [self.post_cursor, self.update_cursor];
            let found = self
                .store
                .ensure_cursors(&self.sink_name, name, &cursors)
                .await
                .map_err(|error| error.to_string());
            let missing = || format!("ASKD_SLACK_WORKSPACE is {name}, and there is no such workspace yet");
            if failure_log.record(found.and_then(|workspace| workspace.ok_or_else(missing))).is_some() {
                return;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn post(
        &self,
        pacer: &mut Pacer<'_>,
        workspace: WorkspaceId,
        id: AskId,
        failures: u32,
    ) -> Result<(), Failure> {
        self.save_post(workspace).await?;
        let mut posted = self.store.slack_message(workspace, id).await?;
        // An ask that is no longer pending, or that its end user alone answers, is not posted.
        if posted.is_none()
            && let Some(masked) = self.read(workspace, id).await?.filter(|it| it.ask.state == State::Pending)
            && masked.ask.needs().approvals > 0
        {
            posted = self.show(pacer, &masked, None, failures).await?;
            *self.unsaved.lock() = posted.clone().map(|message| (id, message));
            self.save_post(workspace).await?;
        }
        // If the ask changed before its message was stored, the update cursor found no message and skipped that event,
        // so rewind it.
        if let Some(posted) = posted
            && let Some(now) = self.read(workspace, id).await?
            && content_of(&message::whole(&now, &self.slack.public_url)) != posted.content
        {
            self.store.rewind_cursor(self.update_cursor, now.ask.seq).await?;
        }
        Ok(())
    }

    /// Replies to a pending ask's message with a reminder or an escalation, which the whole channel sees.
    async fn follow_up(
        &self,
        pacer: &mut Pacer<'_>,
        workspace: WorkspaceId,
        id: AskId,
        kind: EventType,
    ) -> Result<(), Failure> {
        let Some(posted) = self.store.slack_message(workspace, id).await? else { return Ok(()) };
        let Some(masked) = self.read(workspace, id).await?.filter(|it| it.ask.state == State::Pending) else {
            return Ok(());
        };
        let mut body = message::follow_up(&masked, kind, &self.slack.public_url);
        (body["thread_ts"], body["reply_broadcast"]) = (json!(posted.ts), json!(true));
        match send(pacer, body, &posted.channel, None).await {
            // These would hold up every later post.
            Err(error) if error.is_permanent() || error.is_about_channel() => {
                tracing::warn!(%error, ask = %id.0, "Slack refused a message")
            }
            sent => drop(sent?),
        }
        Ok(())
    }

    async fn update(
        &self,
        pacer: &mut Pacer<'_>,
        workspace: WorkspaceId,
        id: AskId,
        failures: u32,
    ) -> Result<(), Failure> {
        if let Some(posted) = self.store.slack_message(workspace, id).await?
            && let Some(masked) = self.read(workspace, id).await?
            && let Some(updated) = self.show(pacer, &masked, Some(&posted), failures).await?
        {
            self.store.save_slack_message(workspace, id, &updated).await?;
        }
        Ok(())
    }

    async fn read(&self, workspace: WorkspaceId, id: AskId) -> store::Result<Option<Masked>> {
        Ok(self.store.tailing().asks(&[(workspace, id)]).await?.pop().map(|(_, full)| Masked::of(&full)))
    }

    async fn save_post(&self, workspace: WorkspaceId) -> store::Result<()> {
        let Some((id, message)) = self.unsaved.lock().clone() else { return Ok(()) };
        self.store.save_slack_message(workspace, id, &message).await?;
        *self.unsaved.lock() = None;
        Ok(())
    }

    /// Posts or updates an ask's message. Returns `None` if there was nothing to change, or if Slack will never accept
    /// the change.
    async fn show(
        &self,
        pacer: &mut Pacer<'_>,
        masked: &Masked,
        posted: Option<&SlackMessage>,
        failures: u32,
    ) -> Result<Option<SlackMessage>, Error> {
        let whole = message::whole(masked, &self.slack.public_url);
        let content = content_of(&whole);
        if posted.is_some_and(|posted| posted.content == content) {
            return Ok(None);
        }
        let default = &self.slack.config.channel;
        let routed = masked.ask.needs().slack_channel.as_ref().unwrap_or(default);
        let mut channel = posted.map_or(routed, |posted| &posted.channel);
        let is_misplaced = channel != routed && channel == default;
        let tries = [
            (whole, failures >= FAILURES_UNTIL_BRIEF),
            // A post is never skipped, because if a brief message cannot be posted, no other message could be.
            (
                message::brief(masked, &self.slack.public_url),
                posted.is_some() && failures >= FAILURES_UNTIL_SKIPPED,
            ),
        ];
        // A message that could not go to its rule's channel stays brief.
        for (body, has_failed_often) in tries.into_iter().skip(is_misplaced.into()) {
            let should_give_up = |error: &Error| {
                error.is_permanent()
                    || (has_failed_often && error.is_server_error())
                    || (channel != default && error.is_about_channel())
            };
            match send(pacer, body, channel, posted.map(|posted| posted.ts.as_str())).await {
                Ok(ts) => return Ok(Some(SlackMessage { channel: channel.clone(), ts, content })),
                Err(error) if should_give_up(&error) => {
                    tracing::warn!(%error, ask = %masked.ask.id.0, "Slack refused a message");
                    // If a rule's channel is closed to askd, the default one gets the brief message, which has no
                    // details.
                    if posted.is_none() && error.is_about_channel() {
                        channel = default;
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}

fn content_of(message: &Value) -> Digest {
    Digest::of(&[message.to_string().as_bytes()])
}

/// Sends a post, or an update if `ts` is given. Returns the message's `ts`.
async fn send(
    pacer: &mut Pacer<'_>,
    mut body: Value,
    channel: &str,
    ts: Option<&str>,
) -> Result<String, Error> {
    body["channel"] = json!(channel);
    body["parse"] = json!("none");
    if let Some(ts) = ts {
        body["ts"] = json!(ts);
        return pacer.call(&body).await.map(|_| ts.to_owned());
    }
    for feature in ["mrkdwn", "unfurl_links", "unfurl_media"] {
        body[feature] = json!(false);
    }
    member(&pacer.call(&body).await?, "ts")
}
