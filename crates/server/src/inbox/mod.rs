//! The web inbox. Its handlers call the same service as the API, with a browser's session in place of a key. Paths
//! under `/inbox/` are for its script, and are no part of the API.

mod ask;
mod assets;
mod cookie;
mod devices;
mod erasure;
mod failed_sign_ins;
mod form;
mod grants;
mod guard;
mod history;
mod insights;
mod invitation;
mod key_form;
mod key_table;
mod keys;
mod layout;
mod listing;
mod live;
mod login;
mod markdown;
mod me;
mod paging;
mod pending;
mod people;
mod policy;
mod prefix;
mod principal;
mod restore;
mod row;
mod session;
mod shown;
mod sign_on;
mod suspensions;
mod terminal;
mod text;
mod timeline;
mod votes;

use axum::Router;
use axum::middleware::from_fn_with_state;
pub(crate) use guard::unmatched;
pub(crate) use prefix::under_prefix;

use crate::web::{App, Reply};

type Routes = Router<App>;
/// The result of a page's handler. An error is shown as a page too.
type Page = Reply<maud::Markup>;

pub(crate) fn router(app: &App) -> Routes {
    let private = [
        live::routes(),
        pending::routes(),
        ask::routes(),
        history::routes(),
        grants::routes(),
        keys::routes(),
        policy::routes(),
        people::routes(),
        principal::routes(),
        me::routes(),
        devices::routes(),
        terminal::routes(),
        erasure::routes(),
        insights::routes(),
        suspensions::routes(),
        restore::routes(),
    ];
    let limit = from_fn_with_state(failed_sign_ins::Limit::new(), failed_sign_ins::limit);
    let signing_in = login::routes().merge(sign_on::routes()).merge(invitation::routes());
    let public = [signing_in.route_layer(limit), assets::routes()];

    let private = private.into_iter().fold(Routes::new(), Routes::merge);
    let private = private.route_layer(from_fn_with_state(app.clone(), guard::require_session));
    public
        .into_iter()
        .fold(private, Routes::merge)
        .route_layer(from_fn_with_state(app.clone(), guard::protect))
}
