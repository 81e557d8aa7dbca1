//! Every route. Each is added through its OpenAPI entry, so none can be missing from the document.

pub(crate) mod accounts;
pub(crate) mod answer;
mod consume;
mod events;
pub(crate) mod grants;
pub(crate) mod keys;
mod login_links;
mod policy;
pub(crate) mod principals;
mod read;
mod request;
pub(super) mod service;
pub(crate) mod stream;
mod webhooks;
mod withdraw;

use std::sync::Arc;

use askd_core::api::AskView;
use askd_core::model::action::Effect;
use askd_core::rules::Act;
use serde::Serialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use uuid::Uuid;

use super::problem::Problem;
use super::{App, Reply, ok};
use crate::auth::Session;

type Routes = OpenApiRouter<Arc<App>>;

pub(super) fn all() -> Routes {
    let groups = [
        request::routes(),
        read::routes(),
        answer::routes(),
        consume::routes(),
        withdraw::routes(),
        stream::routes(),
        grants::routes(),
        keys::routes(),
        principals::routes(),
        policy::routes(),
        login_links::routes(),
        webhooks::routes(),
        accounts::routes(),
        events::routes(),
        service::routes(),
    ];
    groups.into_iter().fold(Routes::default(), Routes::merge)
}

#[derive(Serialize, ToSchema)]
struct AskChanged<'a> {
    ask: AskView<'a>,
    /// This had been done before, and nothing changed now.
    replayed: bool,
}

/// Runs a command about one ask, and replies with [`AskChanged`].
async fn change_ask(app: &App, session: &Session, act: Act) -> Reply {
    let (done, ask) = Problem::check_one(app.store.execute(&session.caller, act).await?)?;
    ok(&AskChanged { ask: (&ask).into(), replayed: done.replayed })
}

fn cursor(next: Option<i64>) -> Option<String> {
    next.map(|seq| seq.to_string())
}

/// Parts of the document that several routes share. They are read by `Params`, `Id` and `Action::read`.
#[expect(dead_code, reason = "these types exist for their schemas")]
mod shared {
    use askd_core::api::schema;

    use super::{Effect, IntoParams, ToSchema, Uuid};

    /// What will run.
    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    pub(super) struct NewAction {
        #[schema(min_length = 1, max_length = 1000)]
        name: String,
        /// `{}` by default. Numbers keep all their digits.
        #[schema(value_type = Option<schema::JsonObject>)]
        arguments: Option<()>,
        effect: Option<Effect>,
    }

    /// This route takes no fields.
    #[derive(ToSchema)]
    #[serde(deny_unknown_fields)]
    #[schema(example = json!({}))]
    pub(super) struct Nothing {}

    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub(super) struct ById {
        /// In any letter case, with or without hyphens.
        #[param(example = "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11")]
        id: Uuid,
    }

    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub(super) struct InWorkspace {
        /// Only the root key may name another than its own.
        #[param(pattern = "^[A-Za-z0-9._-]{1,64}$")]
        workspace: Option<String>,
    }

    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub(super) struct Waiting {
        /// Seconds to wait while the ask is pending. Stay under 55 behind a proxy.
        #[param(minimum = 0, maximum = 300, example = 0)]
        wait: Option<f64>,
    }

    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub(super) struct Paging {
        /// A page can be shorter, even empty, and still have a `next_cursor`.
        #[param(minimum = 1, maximum = 1000, default = 100)]
        limit: Option<u32>,
        /// The `next_cursor` of the page before.
        #[param(pattern = "^[0-9]{1,18}$")]
        cursor: Option<String>,
    }

    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub(super) struct Filtering {
        /// The action's name.
        #[param(min_length = 1, max_length = 1000)]
        action: Option<String>,
        /// The agent's name.
        #[param(min_length = 1, max_length = 200)]
        agent: Option<String>,
        /// A binding entry that must be there, exactly. Any key works in place of `user`, and several can be given.
        #[param(rename = "binding.user")]
        binding_user: Option<String>,
    }
}
