//! A person's own page: who they are, and how they are notified.

use askd_core::api::{Me, Preferences, Principal};
use askd_core::model::{Channel, Right, StringEnum as _};
use axum::extract::State;
use axum::routing::get;
use maud::{Markup, html};

use super::layout::{layout, push_switch};
use super::{Page, Routes, devices, text};
use crate::service::Service;
use crate::service::access::Person;
use crate::web::{As, Form, Shared};

pub(super) fn routes() -> Routes {
    Routes::new().route("/me", get(show).post(save))
}

async fn show(State(service): Shared, As(person): As<Person>) -> Page {
    page(&service, &person, &service.me(&person).await?, false).await
}

async fn save(State(service): Shared, As(person): As<Person>, Form(ticked): Form) -> Page {
    let muted =
        Channel::ALL.iter().copied().filter(|channel| ticked.get(channel.as_str()).is_none()).collect();
    page(&service, &person, &service.set_preferences(&person, Preferences { muted }).await?, true).await
}

async fn page(service: &Service, person: &Person, me: &Me, is_saved: bool) -> Page {
    let Principal { name, role, workspace, groups, email, aliases, .. } = &me.principal;
    let devices = service.list_devices(person, None, None).await?;
    let body = html! {
        div.page {
            header.page-head { h1 { (text::line(name)) } p.muted { "Your profile and notifications." } }
            section.card {
                dl.terms {
                    div { dt { "Role" } dd { (role.as_str()) } }
                    div { dt { "Workspace" } dd { (workspace) } }
                    div { dt { "Email" } dd { (email.as_deref().unwrap_or("none")) } }
                    @for (title, names) in [("Groups", groups), ("Aliases", aliases)] {
                        div { dt { (title) } dd { @if names.is_empty() { "none" } @else { (text::chips(names)) } } }
                    }
                    @if let Some(only) = &me.only { div { dt { "Sees only" } dd { (text::binding(only)) } } }
                }
                p.muted { "An admin can change these. To use askd from a shell, " a href="/terminal" { "sign a terminal in" } "." }
            }
            @if person.caller.may(Right::Answer) {
                (preferences(&me.principal, is_saved))
                h2 { "Devices" }
                div.card { (push_switch()) }
                (devices::table(&devices, &html! {}))
            } @else {
                p.notice { "askd notifies only the people who can answer an ask, and an auditor cannot." }
                @if !devices.is_empty() { (devices::table(&devices, &html! {})) }
            }
        }
    };
    Ok(layout("Profile", Some(&person.caller), None, body))
}

fn preferences(Principal { muted, email, .. }: &Principal, is_saved: bool) -> Markup {
    let checkbox = |channel: Channel, label| {
        html! { label.who { input type="checkbox" name=(channel.as_str()) checked[!muted.contains(&channel)]; (label) } }
    };
    html! {
        form.card method="post" action="/me" {
            h2 { "When an ask is mine to answer" }
            (checkbox(Channel::Push, "Send a push notification to my devices"))
            (checkbox(Channel::Email, "Send me an email"))
            @if email.is_none() { p.hint { "askd has no email address for you. An admin can add one." } }
            div.buttons {
                button.button.primary autofocus[is_saved] { "Save" }
                @if is_saved { span.badge.ok role="status" { "Saved." } }
            }
        }
    }
}
