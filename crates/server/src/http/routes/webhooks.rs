//! Adding, reading, replaying, rotating and removing webhooks.

use askd_core::api::{NewWebhook, Nothing, Page, Webhook, WebhookChanged, WebhookCreated, WebhookReplay};
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, Paging};
use crate::service::access::Admin;
use crate::web::{As, Id, JsonBody, NoParams, Params, Reply, Shared, created, ok, ok_page};

type WebhookPage = Page<Webhook>;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(create_webhook, list_webhooks))
        .routes(routes!(read_webhook, remove_webhook))
        .routes(routes!(replay_webhook))
        .routes(routes!(rotate_webhook))
}

/// Add a webhook
///
/// For admins. From now on each event is posted to it as `{type, timestamp, data}`, at least once and in order, signed
/// as Standard Webhooks describes. `data` is the event, with its ask's `url`.
#[utoipa::path(
    post, path = "/v1/webhooks", tag = "webhooks",
    request_body(content = NewWebhook, example = json!({"url": "http://127.0.0.1:9000/askd", "types": ["ask.requested"]})),
    responses(
        (status = 201, description = "The webhook, with its secret.", body = WebhookCreated),
        (status = 200, description = "The webhook that an earlier request with this `id` made, without its \
            secret.", body = WebhookCreated),
        (status = 409, description = "`conflict`: the workspace has 20 webhooks. `id_conflict`: the id is that of a \
            different one."),
    )
)]
async fn create_webhook(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    JsonBody(new): JsonBody<NewWebhook>,
) -> Reply {
    let reply = service.create_webhook(&admin, new).await?;
    if reply.secret.is_some() { created(&reply) } else { ok(&reply) }
}

/// List webhooks
///
/// For admins.
#[utoipa::path(
    get, path = "/v1/webhooks", tag = "webhooks", params(Paging),
    responses((status = 200, description = "A page of webhooks, oldest first.", body = WebhookPage))
)]
async fn list_webhooks(State(service): Shared, As(admin): As<Admin>, params: Params) -> Reply {
    let mut query = params.only(&["limit", "cursor"])?;
    ok_page(service.list_webhooks(&admin, query.cursor("cursor")?, query.limit()?).await?, Webhook::from)
}

/// Read a webhook
///
/// For admins.
#[utoipa::path(
    get, path = "/v1/webhooks/{id}", tag = "webhooks", params(ById),
    responses((status = 200, description = "The webhook, and how its deliveries stand.", body = Webhook))
)]
async fn read_webhook(State(service): Shared, As(admin): As<Admin>, _: NoParams, Id(id): Id) -> Reply {
    ok(&Webhook::from(service.webhook(&admin, id).await?))
}

/// Replay a webhook
///
/// For admins. It goes on at once from the event after `after`, whether that repeats events or skips them. This
/// also enables a webhook that was disabled.
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/replay", tag = "webhooks", params(ById),
    request_body(content = WebhookReplay, example = json!({"after": 0})),
    responses(
        (status = 200, description = "The webhook, at its new position.", body = WebhookChanged),
        (status = 409, description = "`conflict`: the log ends before `after`."),
    )
)]
async fn replay_webhook(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    Id(id): Id,
    JsonBody(replay): JsonBody<WebhookReplay>,
) -> Reply {
    ok(&service.replay_webhook(&admin, id, replay).await?)
}

/// Rotate a webhook's secret
///
/// For admins. For a day, each delivery is signed with the old secret as well as the new one. Rotating again within
/// that day keeps both, so a rotation whose reply was lost can be repeated.
#[utoipa::path(
    post, path = "/v1/webhooks/{id}/rotate", tag = "webhooks", params(ById), request_body = Nothing,
    responses(
        (status = 200, description = "The webhook, with its new secret.", body = WebhookCreated),
        (status = 409, description = "`conflict`: 10 old secrets still sign."),
    )
)]
async fn rotate_webhook(
    State(service): Shared,
    As(admin): As<Admin>,
    _: NoParams,
    Id(id): Id,
    _: JsonBody<Nothing>,
) -> Reply {
    ok(&service.rotate_webhook(&admin, id).await?)
}

/// Remove a webhook
///
/// For admins. Deliveries stop within about a second, and its backlog is not sent.
#[utoipa::path(
    delete, path = "/v1/webhooks/{id}", tag = "webhooks", params(ById),
    responses((status = 200, description = "The webhook, as it was.", body = WebhookChanged))
)]
async fn remove_webhook(State(service): Shared, As(admin): As<Admin>, _: NoParams, Id(id): Id) -> Reply {
    ok(&service.remove_webhook(&admin, id).await?)
}
