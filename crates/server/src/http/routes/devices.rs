//! Adding, listing and removing the devices that get Web Push messages.

use askd_core::api::{Device, NewDevice, Page};
use askd_core::model::key::read_name;
use axum::extract::State;
use utoipa_axum::routes;

use super::Routes;
use super::params::{ById, InWorkspace, OfPrincipal};
use crate::service::access::{Operator, Person};
use crate::web::{As, Id, JsonBody, NoParams, Params, Reply, Shared, created, ok};

type DevicePage = Page<Device>;

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(add_device, list_devices)).routes(routes!(remove_device))
}

/// Add a device
///
/// For operators and admins, each for themselves. Subscribe the browser with the `push_key` of `GET /v1/me`. Each
/// message is JSON with a `title`, a `body` and a `url`. Adding an endpoint again updates its device. A device is
/// dropped when its push service answers 404 or 410, when the key that added it is revoked, and when its person has 20
/// newer ones.
#[utoipa::path(
    post, path = "/v1/devices", tag = "keys",
    request_body(content = NewDevice, example = json!({
        "endpoint": "http://127.0.0.1:9000/push",
        "keys": {
            "p256dh": "BGsX0fLhLEJH-Lzm5WOkQPJ3A32BLeszoPShOUXYmMKWT-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU",
            "auth": "AAECAwQFBgcICQoLDA0ODw"
        }
    })),
    responses((status = 201, description = "The device.", body = Device))
)]
async fn add_device(
    State(service): Shared,
    As(operator): As<Operator>,
    _: NoParams,
    JsonBody(new): JsonBody<NewDevice>,
) -> Reply {
    created(&Device::from(service.add_device(&operator, new).await?))
}

/// List a person's devices
///
/// For operators, auditors and admins. They are the caller's own, unless an admin names someone.
#[utoipa::path(
    get, path = "/v1/devices", tag = "keys", params(OfPrincipal, InWorkspace),
    responses((status = 200, description = "All of the devices, oldest first.", body = DevicePage))
)]
async fn list_devices(State(service): Shared, As(person): As<Person>, params: Params) -> Reply {
    let mut query = params.only(&["name", "workspace"])?;
    let name = query.fields.optional("name", read_name)?;
    let devices = service.list_devices(&person, query.workspace()?, name.as_deref()).await?;
    ok(&DevicePage { items: devices.into_iter().map(Device::from).collect(), next_cursor: None })
}

/// Remove a device
///
/// For its person, and for admins.
#[utoipa::path(
    delete, path = "/v1/devices/{id}", tag = "keys", params(ById),
    responses((status = 200, description = "The device, as it was.", body = Device))
)]
async fn remove_device(State(service): Shared, As(person): As<Person>, _: NoParams, Id(id): Id) -> Reply {
    ok(&Device::from(service.remove_device(&person, id).await?))
}
