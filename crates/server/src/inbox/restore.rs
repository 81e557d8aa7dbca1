//! What the inbox says after the database has been restored.

use askd_core::model::ask::{Ask, State as AskState};
use askd_core::model::principal::{Caller, Right};
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::post;
use maud::{Markup, html};

use super::layout::time;
use super::{Page, Routes};
use crate::http::auth::Admin;
use crate::http::problem::Problem;
use crate::http::{App, Shared};

pub(super) fn routes() -> Routes {
    Routes::new().route("/restore/dismiss", post(dismiss))
}

async fn dismiss(State(app): Shared, Admin(session): Admin) -> Result<Redirect, Problem> {
    app.store.dismiss_restore_notice(&session.caller).await?;
    Ok(Redirect::to("/"))
}

/// For admins, until one of them dismisses it.
pub(super) async fn notice(app: &App, caller: &Caller) -> Page {
    let noticed = match caller.may(Right::Manage) {
        true => app.store.restore_notice(caller.workspace).await?,
        false => None,
    };
    Ok(html! {
        @if let Some(at) = noticed {
            form.notice.warn.restored method="post" action="/restore/dismiss" role="status" {
                p {
                    strong { "The database was restored or failed over" } " (noticed " (time(at)) "). "
                    "askd has ended all approvals, grants and sessions. It cannot know what else was lost: keys, "
                    "suspensions, policy and webhooks are as of the backup. Repeat any change that was made since."
                }
                button.button.small { "Dismiss" }
            }
        }
    })
}

/// Beside the buttons of a pending ask.
pub(super) fn warning(ask: &Ask) -> Markup {
    html! {
        @if ask.predates_restore && ask.state == AskState::Pending {
            p.notice.warn {
                "This ask may have been answered before, and its action may have run: the database has been restored since."
            }
        }
    }
}
