//! The web inbox. Its handlers take the API's extractors and run the API's commands; only the way in differs, a
//! session in place of a key. Paths under `/inbox/` are for its script, and are no part of the API.

mod accounts;
mod ask;
mod assets;
mod cookie;
mod failed_sign_ins;
mod grants;
mod guard;
mod history;
mod key_form;
mod keys;
mod layout;
mod listing;
mod live;
mod login;
mod markdown;
mod paging;
mod pending;
mod restore;
mod row;
mod shown;
mod sign_on;
mod suspensions;
mod text;
mod timeline;
mod votes;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
pub(crate) use guard::stray;

use crate::http::auth::Overseer;
use crate::http::params::Params;
use crate::http::problem::Problem;
use crate::http::routes::{answer, stream};
use crate::http::{App, Reply, Shared};

type Routes = Router<Arc<App>>;
/// An error is shown as a page too.
type Page = Result<maud::Markup, Problem>;

pub(crate) fn router(app: &Arc<App>) -> Routes {
    let private = [
        commands(),
        live::routes(),
        pending::routes(),
        ask::routes(),
        history::routes(),
        grants::routes(),
        keys::routes(),
        accounts::routes(),
        suspensions::routes(),
        restore::routes(),
    ];
    let limit = from_fn_with_state(failed_sign_ins::Limit::new(), failed_sign_ins::limit);
    let public = [login::routes().merge(sign_on::routes()).route_layer(limit), assets::routes()];

    let private = private.into_iter().fold(Routes::new(), Routes::merge);
    let private = private.route_layer(from_fn_with_state(app.clone(), guard::require_session));
    public
        .into_iter()
        .fold(private, Routes::merge)
        .route_layer(from_fn_with_state(app.clone(), guard::protect))
}

fn commands() -> Routes {
    Routes::new()
        .route("/inbox/stream", get(follow))
        .route("/inbox/asks/{id}/answer", post(answer::answer_ask))
}

async fn follow(
    State(app): Shared,
    Overseer(session): Overseer,
    headers: HeaderMap,
    params: Params,
) -> Reply {
    stream::follow(app, session, &headers, params)
}
