//! Every route. Each is added through its OpenAPI entry, so none can be missing from the document.

mod accounts;
mod asks;
mod consume;
mod devices;
mod events;
mod grants;
mod history;
mod keys;
mod me;
mod params;
mod policy;
mod principals;
pub(super) mod status;
mod stream;
mod tokens;
mod webhooks;
mod withdraw;

use utoipa_axum::router::OpenApiRouter;

use crate::web::App;

type Routes = OpenApiRouter<App>;

pub(super) fn all() -> Routes {
    let groups = [
        asks::routes(),
        history::routes(),
        consume::routes(),
        withdraw::routes(),
        stream::routes(),
        grants::routes(),
        keys::routes(),
        tokens::routes(),
        principals::routes(),
        me::routes(),
        devices::routes(),
        policy::routes(),
        webhooks::routes(),
        accounts::routes(),
        events::routes(),
        status::routes(),
    ];
    groups.into_iter().fold(Routes::default(), Routes::merge)
}
