//! The grants: what each covers, and a way to revoke it.

use askd_core::model::fields::Field;
use askd_core::model::{
    Caller, Decision, FullGrant, GrantId, GrantState, Kind, Right, Scope, StringEnum as _,
};
use askd_core::present;
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::{get, post};
use maud::{Markup, html};

use super::layout::{Tab, tab_page, time};
use super::listing::{self, Listing, PARAMS};
use super::paging::{self, Paging};
use super::text::{self, BoundedWriter, Flow};
use super::{Page, Routes, shown};
use crate::service::GrantQuery;
use crate::service::access::{Operator, Person};
use crate::web::{As, Form, Id, Params, Reply, Shared};

const PAGE_GRANTS: usize = 20;

pub(super) fn routes() -> Routes {
    Routes::new().route("/grants", get(show)).route("/grants/{id}/revoke", post(revoke))
}

async fn revoke(
    State(service): Shared,
    As(session): As<Operator>,
    Id(id): Id,
    Form(form): Form,
) -> Reply<Redirect> {
    service.revoke_grant(&session, GrantId(id)).await?;
    Ok(paging::after_revoking(&form, "/grants?state=active", id))
}

async fn show(State(service): Shared, As(session): As<Person>, params: Params) -> Page {
    let (caller, mut query) =
        (&session.caller, params.ignoring_others(&[&PARAMS[..], &["revoked"]].concat())?);
    let listing = Listing::read("/grants", &mut query, Some(GrantState::Active), &[])?;
    // Look the grant up, so that a crafted link cannot claim that it has been revoked.
    let revoked = match query.fields.optional("revoked", Field::uuid)? {
        Some(id) => service.grant(&session, GrantId(id)).await?,
        None => None,
    };
    let revoked = revoked.filter(|full| full.state == GrantState::Revoked);

    let query = GrantQuery {
        filter: listing.filter()?,
        state: listing.state,
        after: listing.paging.cursor(),
        limit: PAGE_GRANTS,
    };
    let page = service.list_grants(&session, query).await?;
    let bytes = page.items.iter().map(|full| full.arguments.as_str().len()).sum();
    let cards = || html! { @for full in &page.items { (card(caller, full, &listing.paging)) } };
    let cards = service.cpu.run(bytes, cards).await;
    let notice = match &revoked {
        Some(full) => service.cpu.run(full.arguments.as_str().len(), || revoked_notice(full)).await,
        None => html! {},
    };

    let summary =
        "Standing answers. Each lets one agent do something without asking, or denies it for a session.";
    let content = html! {
        (notice)
        (listing.form(html! {}))
        (cards)
        @if page.items.is_empty() {
            div.empty {
                h2 { @if listing.has_terms() { "No grant matches" } @else { "No grants here" } }
                p { "Allowing an ask for its session, or always, makes one." }
            }
        }
        (listing.paging.links(page.next))
    };
    Ok(tab_page("Grants", summary, caller, Tab::Grants, content))
}

fn revoked_notice(FullGrant { grant, arguments, .. }: &FullGrant) -> Markup {
    let summary = present::summary(Kind::Approval, &grant.action_name, arguments);
    html! {
        div.notice.ok role="status" {
            "The grant of " (text::line(&grant.action_name)) " to " (text::line(&grant.agent)) " is revoked. "
            bdi.mono dir="ltr" { (BoundedWriter::new().text(&summary.text, Flow::Command)) } @if summary.more { " …" }
            " " (text::binding(&grant.binding))
        }
    }
}

fn card(caller: &Caller, FullGrant { grant, state, arguments }: &FullGrant, paging: &Paging) -> Markup {
    let is_active = *state == GrantState::Active;
    // A grant that is used up or expired can still have approvals that wait to be consumed.
    let is_revocable = *state != GrantState::Revoked && caller.may(Right::Answer);
    html! {
        section.card.grant {
            header {
                h2 { (text::line(&grant.action_name)) span.muted { " for " } (text::line(&grant.agent)) }
                span.badge.ok[is_active].bad[*state == GrantState::Revoked] { (listing::label(*state)) }
                @if grant.decision == Decision::Deny { span.badge.bad { "denial" } }
                span.badge.warn[grant.scope == Scope::Always] {
                    @match grant.scope { Scope::Session => "one session", Scope::Always => "every session" }
                }
            }
            p.muted[!is_active] {
                @if !is_active { "While it was active: " }
                (present::grant_covers(grant.decision, grant.scope, &grant.pattern, &grant.agent, &grant.action_name, &grant.binding))
            }
            @if grant.erased_at.is_some() {
                p.muted { "Its arguments have been erased." }
            } @else {
                @if grant.pattern.is_wide() { h3.label { "The ask that it was given with" } }
                div.covered { (shown::action(Kind::Approval, &grant.action_name, arguments)) }
            }
            dl.terms {
                div {
                    dt { "Given by" }
                    dd {
                        (text::line(&grant.granted_by)) ", "
                        a href={ "/asks/" (grant.ask_id.0) } { (time(grant.created_at)) }
                    }
                }
                div {
                    dt { "Uses" }
                    dd { (grant.uses) @if let Some(max) = grant.max_uses { " of " (max) } @else { ", no limit" } }
                }
                @if let Some(effect) = grant.effect { div { dt { "Effect" } dd { (effect.as_str()) } } }
                @if let Some((by, at)) = grant.revoked_by.as_ref().zip(grant.revoked_at) {
                    div { dt { "Revoked by" } dd { (text::line(by)) ", " (time(at)) } }
                } @else if let Some(at) = grant.revoked_at {
                    div { dt { "Revoked by askd" } dd { (time(at)) } }
                } @else {
                    div { dt { "Until" } dd { (time(grant.expires_at)) } }
                }
            }
            @if is_revocable {
                form method="post" action={ "/grants/" (grant.id.0) "/revoke" }
                    data-confirm="Revoke this grant? Its approvals that are not yet consumed end with it." {
                    (paging.return_field())
                    button.button.small.danger[is_active] { "Revoke" }
                }
            }
        }
    }
}
