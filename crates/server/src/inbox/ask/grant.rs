//! The dialog that creates a grant. It first says what the grant would cover.

use std::sync::Arc;

use askd_core::api::GrantChoice;
use askd_core::json;
use askd_core::model::fields::Field;
use askd_core::model::limits::DAY_SECONDS;
use askd_core::model::{AskId, Decision, Pattern, Scope};
use askd_core::present;
use axum::extract::State;
use maud::html;

use super::bound::{BoundAction, warnings};
use super::{dialog, load};
use crate::inbox::Page;
use crate::inbox::layout::key;
use crate::inbox::text::BoundedWriter;
use crate::service::access::{Authorized as _, Operator, Person};
use crate::web::{As, Id, Params, Shared};

const LENGTHS: [(u32, &str); 6] = [
    (DAY_SECONDS / 24, "1 hour"),
    (DAY_SECONDS / 2, "12 hours"),
    (DAY_SECONDS, "1 day"),
    (7 * DAY_SECONDS, "7 days"),
    (30 * DAY_SECONDS, "30 days"),
    (365 * DAY_SECONDS, "365 days"),
];

pub(super) async fn terms(
    State(service): Shared,
    As(session): As<Operator>,
    Id(id): Id,
    params: Params,
) -> Page {
    let scope: Scope = params.only(&["scope"])?.fields.required("scope", Field::variant)?;
    let full = load(&service, &session, id).await?;
    let request = &full.ask.request;
    let bound = service
        .cpu
        .run(full.text.size_bytes(), || BoundAction::of(&mut BoundedWriter::new(), &full, false))
        .await;
    let covers = |pattern| {
        present::grant_covers(
            Decision::Approve,
            scope,
            pattern,
            &request.agent,
            &request.action_name,
            &request.binding,
        )
    };
    let choices = service.grant_choices(&Person::check(Arc::clone(&session))?, AskId(id)).await?;
    let body = html! {
        @match &choices[..] {
            [] => p.covers { (covers(&Pattern::Exact)) },
            [only] => p.covers { (covers(&only.pattern)) },
            all => fieldset.grant-choices data-pointer="/grant/pattern" {
                legend { "What it covers" }
                @for (index, GrantChoice { pattern, .. }) in all.iter().enumerate() {
                    label.option {
                        input type="radio" name="pattern" value=(json::to_string(pattern)) checked[index == 0];
                        span.covers { (covers(pattern)) }
                    }
                }
            },
        }
        p.muted {
            "That approves this ask, and any that match and are waiting already. Anything else is asked about as "
            "usual. You can revoke it under Grants."
        }
        div.filters {
            label.field {
                span { "Lasts" }
                select name="ttl_seconds" {
                    @for (seconds, name) in LENGTHS {
                        option value=(seconds) selected[seconds == scope.default_ttl_seconds()] { (name) }
                    }
                }
            }
            label.field {
                span { "Further uses" }
                input type="number" name="max_uses" data-pointer="/grant/max_uses" min="1" max="1000000000" placeholder="No limit";
            }
        }
        (bound.markup)
        (warnings(&full, &bound))
    };
    let title = if scope == Scope::Session { "Allow for this session" } else { "Always allow" };
    let buttons = html! {
        button.button.primary type="button" data-do="confirm" data-answers { "Approve and allow" (key("Ctrl ↵")) }
    };
    Ok(dialog(title, body, buttons))
}
