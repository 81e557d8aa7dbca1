//! What the inbox says after the database has been restored.

use std::sync::Arc;

use askd_core::model::{Ask, State as AskState};
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::post;
use maud::{Markup, html};

use super::layout::time;
use super::{Page, Routes};
use crate::service::Service;
use crate::service::access::{Admin, Authorized as _, Person};
use crate::web::{As, Reply, Shared};

pub(super) fn routes() -> Routes {
    Routes::new().route("/restore/dismiss", post(dismiss))
}

async fn dismiss(State(service): Shared, As(session): As<Admin>) -> Reply<Redirect> {
    service.dismiss_restore_notice(&session).await?;
    Ok(Redirect::to("/"))
}

/// The notice of a restore. Admins see it until one of them dismisses it.
pub(super) async fn notice(service: &Service, person: &Person) -> Page {
    let noticed = match Admin::check(Arc::clone(person)) {
        Ok(admin) => service.restore_notice(&admin).await?,
        Err(_) => None,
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

/// The warning beside the buttons of a pending ask that is older than the restore.
pub(super) fn warning(ask: &Ask) -> Markup {
    html! {
        @if ask.predates_restore && ask.state == AskState::Pending {
            p.notice.warn {
                "This ask may have been answered before, and its action may have run: the database has been restored since."
            }
        }
    }
}
