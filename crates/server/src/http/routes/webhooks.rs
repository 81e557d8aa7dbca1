//! Adding, reading, replaying, rotating and removing webhooks.

use askd_core::api::schema;
use askd_core::model::event::EventType;
use askd_core::model::fields::{Field, Invalid, Read};
use askd_core::model::time::Timestamp;
use askd_core::model::webhook::{Endpoint, MAX_OLD_SECRETS, MAX_PER_WORKSPACE, Webhook};
use askd_core::model::word::Word;
use askd_core::rules::Refusal;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use reqwest::Url;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::shared::{ById, Nothing, Paging};
use super::{Routes, cursor};
use crate::auth::entropy;
use crate::http::auth::Admin;
use crate::http::params::{Id, NoParams, Params};
use crate::http::problem::{Code, Problem};
use crate::http::{Reply, Shared, ok, reply};
use crate::notify::webhooks::show_secret;
use crate::store::WebhookRefusal;

const URL_CHARS: usize = 2_000;
const MAX_TYPES: usize = 64;
const MAX_SEQ: i64 = (1 << 53) - 1;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(create_webhook, list_webhooks))
        .routes(routes!(read_webhook, remove_webhook))
        .routes(routes!(replay_webhook))
        .routes(routes!(rotate_webhook))
}

impl From<WebhookRefusal> for Problem {
    fn from(refusal: WebhookRefusal) -> Self {
        match refusal {
            WebhookRefusal::NotFound => Refusal::NotFound.into(),
            WebhookRefusal::TooMany => Self::new(
                Code::Conflict,
                format!(
                    "This workspace has the most webhooks that it may, {MAX_PER_WORKSPACE}. Remove one first."
                ),
            ),
            WebhookRefusal::TooManyOldSecrets => Self::new(
                Code::Conflict,
                format!(
                    "This webhook still signs with {MAX_OLD_SECRETS} old secrets. Wait until they expire, or add a new \
                     webhook."
                ),
            ),
            WebhookRefusal::LogEnds(seq) => Self::new(
                Code::Conflict,
                format!("The log ends at {seq}. Give that `seq` or an earlier one."),
            )
            .at("/after"),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Webhook)]
struct WebhookView<'a> {
    id: Uuid,
    url: &'a str,
    /// Null for all.
    #[schema(required, value_type = Option<Vec<EventType>>)]
    types: Option<&'a [String]>,
    created_by: &'a str,
    #[schema(value_type = schema::Time)]
    created_at: Timestamp,
    /// A `seq`. Every event up to it has been delivered, or was not wanted. It can be a second behind.
    position: i64,
    /// The events after `position`, of any type.
    backlog: i64,
    /// Failed attempts in a row. 0 while deliveries work.
    failures: u32,
    /// It stays after deliveries work again.
    #[schema(required)]
    last_error: Option<&'a str>,
    #[schema(required, value_type = Option<schema::Time>)]
    last_error_at: Option<Timestamp>,
    /// Null unless it is failing and will be tried again.
    #[schema(required, value_type = Option<schema::Time>)]
    next_attempt_at: Option<Timestamp>,
    /// When its endpoint answered 410. Nothing is sent until a replay. Null unless it is disabled.
    #[schema(required, value_type = Option<schema::Time>)]
    disabled_at: Option<Timestamp>,
    /// Until when the secrets that a rotation replaced also sign. Null if none does.
    #[schema(required, value_type = Option<schema::Time>)]
    old_secrets_expire_at: Option<Timestamp>,
}

impl<'a> From<&'a Webhook> for WebhookView<'a> {
    fn from(webhook: &'a Webhook) -> Self {
        Self {
            id: webhook.id,
            url: &webhook.url,
            types: webhook.types.as_deref(),
            created_by: &webhook.created_by,
            created_at: webhook.created_at,
            position: webhook.position,
            backlog: webhook.backlog,
            failures: webhook.failures,
            last_error: webhook.last_error.as_deref(),
            last_error_at: webhook.last_error_at,
            next_attempt_at: webhook.next_attempt_at,
            disabled_at: webhook.disabled_at,
            old_secrets_expire_at: webhook.old_secrets_expire_at,
        }
    }
}

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = NewWebhook)]
struct WebhookBody {
    /// With no user, password or fragment. Its host must have a public address, or one in `ASKD_WEBHOOK_ALLOW`.
    #[schema(value_type = String, pattern = "^[Hh][Tt][Tt][Pp][Ss]?://", max_length = 2000)]
    url: Url,
    /// All by default, those of later versions too.
    #[schema(min_items = 1, max_items = 64)]
    types: Option<Vec<EventType>>,
}

impl WebhookBody {
    fn read(body: Field<'_>) -> Read<Self> {
        let mut fields = body.object(&["url", "types"])?;
        let read_types =
            |types: Field<'_>| types.items(1..=MAX_TYPES)?.into_iter().map(Field::word).collect();
        Ok(Self { url: fields.required("url", read_url)?, types: fields.optional("types", read_types)? })
    }
}

/// No error here repeats the text, which may hold a token.
fn read_url(field: Field<'_>) -> Read<Url> {
    let text = field.text(1..=URL_CHARS)?;
    let invalid = |fault: &str| Invalid::at("/url", fault);
    if !text
        .split_once("://")
        .is_some_and(|(scheme, _)| matches!(&*scheme.to_ascii_lowercase(), "http" | "https"))
    {
        return Err(invalid("must begin with https:// or http://"));
    }
    let url = Url::parse(&text).map_err(|error| invalid(&format!("is not a URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
        return Err(invalid("must have no user, password or fragment; a token can go in its path or query"));
    }
    Ok(url)
}

#[derive(Serialize, ToSchema)]
#[schema(as = WebhookCreated)]
struct WebhookWithSecret<'a> {
    #[serde(flatten)]
    webhook: WebhookView<'a>,
    /// `whsec_` and the signing key in base64. Shown only here.
    secret: String,
}

/// Add a webhook
///
/// For admins. From now on each event is posted to it as `{type, timestamp, data}`, at least once and in order, signed
/// as Standard Webhooks describes. `data` is the event, with its ask's `url`.
#[utoipa::path(
    post, path = "/v1/webhooks", tag = "webhooks",
    request_body(content = WebhookBody, example = json!({"url": "http://127.0.0.1:9000/askd", "types": ["ask.requested"]})),
    responses(
        (status = 201, description = "The webhook, with its secret.", body = WebhookWithSecret),
        (status = 409, description = "`conflict`: the workspace has 20 webhooks."),
    )
)]
async fn create_webhook(State(app): Shared, Admin(session): Admin, _: NoParams, body: Body) -> Reply {
    let WebhookBody { url, types } = app.read_body(&session, body, WebhookBody::read).await?;
    app.webhooks.check(&url).await.map_err(|why| Invalid::at("/url", format!("cannot be used: {why}")))?;
    let once_each = |types: Vec<EventType>| {
        EventType::ALL
            .iter()
            .filter(|kind| types.contains(kind))
            .map(|kind| kind.as_str().to_owned())
            .collect()
    };
    let endpoint = Endpoint {
        url: url.to_string(),
        types: types.map(once_each),
        secret: entropy(),
        old_secrets: Vec::new(),
    };
    let origin = url.origin().ascii_serialization();
    let webhook = app.store.create_webhook(&session.caller, &endpoint, &origin).await??;
    reply(
        StatusCode::CREATED,
        &WebhookWithSecret { webhook: (&webhook).into(), secret: show_secret(&endpoint.secret) },
    )
}

#[derive(Serialize, ToSchema)]
struct WebhookPage<'a> {
    items: Vec<WebhookView<'a>>,
    #[schema(required)]
    next_cursor: Option<String>,
}

/// List webhooks
///
/// For admins.
#[utoipa::path(
    get, path = "/v1/webhooks", tag = "webhooks", params(Paging),
    responses((status = 200, description = "A page of webhooks, oldest first.", body = WebhookPage))
)]
async fn list_webhooks(State(app): Shared, Admin(session): Admin, params: Params) -> Reply {
    let mut query = params.only(&["limit", "cursor"])?;
    let (after, limit) = (query.cursor("cursor")?.unwrap_or(0), query.limit()?);
    let page = app.store.list_webhooks(session.caller.workspace, after, limit).await?;
    ok(&WebhookPage {
        items: page.items.iter().map(WebhookView::from).collect(),
        next_cursor: cursor(page.next),
    })
}

/// Read a webhook
///
/// For admins.
#[utoipa::path(
    get, path = "/v1/webhooks/{id}", tag = "webhooks", params(ById),
    responses((status = 200, description = "The webhook, and how its deliveries stand.", body = WebhookView))
)]
async fn read_webhook(State(app): Shared, Admin(session): Admin, _: NoParams, Id(id): Id) -> Reply {
    let webhook = app.store.webhook(session.caller.workspace, id).await?.ok_or(WebhookRefusal::NotFound)?;
    ok(&WebhookView::from(&webhook))
}

#[derive(Serialize, ToSchema)]
struct WebhookChanged<'a> {
    webhook: WebhookView<'a>,
}

#[derive(ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = WebhookReplay)]
struct ReplayBody {
    /// The last `seq` not to send. 0 is the whole log, and the webhook's `position` only ends its backoff.
    #[schema(minimum = 0, maximum = 9007199254740991_i64)]
    after: i64,
}

impl ReplayBody {
    fn read(body: Field<'_>) -> Read<Self> {
        let read_seq = |after: Field<'_>| {
            let seq = after.value.as_integer().filter(|seq| (0..=MAX_SEQ).contains(seq));
            seq.ok_or_else(|| after.invalid("must be an event's `seq`, or 0"))
        };
        Ok(Self { after: body.object(&["after"])?.required("after", read_seq)? })
    }
}

/// Replay a webhook
///
/// For admins. It goes on at once from the event after `after`, whether that repeats events or skips them. This
/// also enables a webhook that was disabled.
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/replay", tag = "webhooks", params(ById),
    request_body(content = ReplayBody, example = json!({"after": 0})),
    responses(
        (status = 200, description = "The webhook, at its new position.", body = WebhookChanged),
        (status = 409, description = "`conflict`: the log ends before `after`."),
    )
)]
async fn replay_webhook(
    State(app): Shared,
    Admin(session): Admin,
    _: NoParams,
    Id(id): Id,
    body: Body,
) -> Reply {
    let ReplayBody { after } = app.read_body(&session, body, ReplayBody::read).await?;
    let webhook = app.store.replay_webhook(&session.caller, id, after).await??;
    ok(&WebhookChanged { webhook: (&webhook).into() })
}

/// Rotate a webhook's secret
///
/// For admins. For a day, each delivery is signed with the old secret as well as the new one. Rotating again within
/// that day keeps both, so a rotation whose reply was lost can be repeated.
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/rotate", tag = "webhooks", params(ById), request_body = Nothing,
    responses(
        (status = 200, description = "The webhook, with its new secret.", body = WebhookWithSecret),
        (status = 409, description = "`conflict`: 10 old secrets still sign."),
    )
)]
async fn rotate_webhook(
    State(app): Shared,
    Admin(session): Admin,
    _: NoParams,
    Id(id): Id,
    body: Body,
) -> Reply {
    app.read_no_body(&session, body).await?;
    let secret = entropy();
    let webhook = app.store.rotate_webhook(&session.caller, id, &secret).await??;
    ok(&WebhookWithSecret { webhook: (&webhook).into(), secret: show_secret(&secret) })
}

/// Remove a webhook
///
/// For admins. Deliveries stop within about a second, and its backlog is not sent.
#[utoipa::path(
    delete, path = "/v1/webhooks/{id}", tag = "webhooks", params(ById),
    responses((status = 200, description = "The webhook, as it was.", body = WebhookChanged))
)]
async fn remove_webhook(State(app): Shared, Admin(session): Admin, _: NoParams, Id(id): Id) -> Reply {
    let webhook = app.store.remove_webhook(&session.caller, id).await??;
    ok(&WebhookChanged { webhook: (&webhook).into() })
}
