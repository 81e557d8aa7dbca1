//! Every route. Each is added through its OpenAPI entry, so none can be missing from the document.

mod accounts;
mod asks;
mod consume;
mod events;
mod grants;
mod keys;
mod params;
mod policy;
mod principals;
pub(super) mod status;
mod stream;
mod webhooks;
mod withdraw;

use utoipa_axum::router::OpenApiRouter;

use crate::web::App;

type Routes = OpenApiRouter<App>;

pub(super) fn all() -> Routes {
    let groups = [
        asks::routes(),
        consume::routes(),
        withdraw::routes(),
        stream::routes(),
        grants::routes(),
        keys::routes(),
        principals::routes(),
        policy::routes(),
        webhooks::routes(),
        accounts::routes(),
        events::routes(),
        status::routes(),
    ];
    groups.into_iter().fold(Routes::default(), Routes::merge)
}
