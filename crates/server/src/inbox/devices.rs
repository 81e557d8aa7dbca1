//! The devices that get Web Push messages: their table, and the routes that add and remove one.

use askd_core::api::{self, NewDevice};
use askd_core::model::{Channel, Device};
use askd_core::present;
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::{get, post};
use maud::{Markup, html};
use serde_json::json;

use super::layout::time;
use super::{Routes, paging, text};
use crate::service::access::{Operator, Person};
use crate::web::{As, Form, Id, JsonBody, Reply, Shared, ok};

pub(super) fn routes() -> Routes {
    Routes::new().route("/inbox/devices", get(list).post(add)).route("/devices/{id}/remove", post(remove))
}

/// What the script needs in order to subscribe, and to know whether this browser gets messages.
async fn list(State(service): Shared, As(person): As<Person>) -> Reply {
    let me = service.me(&person).await?;
    let devices =
        Vec::from_iter(service.list_devices(&person, None, None).await?.into_iter().map(api::Device::from));
    ok(
        &json!({"push_key": me.push_key, "is_muted": me.principal.muted.contains(&Channel::Push), "devices": devices}),
    )
}

async fn add(
    State(service): Shared,
    As(operator): As<Operator>,
    JsonBody(new): JsonBody<NewDevice>,
) -> Reply {
    ok(&api::Device::from(service.add_device(&operator, new).await?))
}

async fn remove(
    State(service): Shared,
    As(person): As<Person>,
    Id(id): Id,
    Form(form): Form,
) -> Reply<Redirect> {
    service.remove_device(&person, id).await?;
    Ok(Redirect::to(paging::return_address(&form, "/me")))
}

/// `return_field` says which page a removal leads back to, unless that is the person's own.
pub(super) fn table(devices: &[Device], return_field: &Markup) -> Markup {
    html! {
        div #devices {
            @if devices.is_empty() {
                p.muted { "No device gets notifications." }
            } @else {
                div.table-wrap {
                    table.table {
                        thead { tr { th { "Device" } th { "Push service" } th { "Added" } th { span.sr-only { "Remove" } } } }
                        tbody { @for device in devices { (line(device, return_field)) } }
                    }
                }
            }
        }
    }
}

fn line(Device { id, label, service, created_at, error, .. }: &Device, return_field: &Markup) -> Markup {
    let label = label.as_deref().unwrap_or("A browser");
    html! {
        tr {
            td data-label="Device" {
                (text::line(label))
                @if let Some(error) = error { p.notice.bad { "Its messages are failing: " (text::line(error)) } }
            }
            td data-label="Push service" { (text::line(service)) }
            td.nowrap data-label="Added" { (time(*created_at)) }
            td.actions {
                form method="post" action={ "/devices/" (id) "/remove" } {
                    (return_field)
                    button.button.danger.small aria-label={ "Remove " (present::visible(label)) } { "Remove" }
                }
            }
        }
    }
}
