//! The list of pending asks, beside the one that is being read.

use askd_core::model::fields::Read;
use askd_core::model::{Caller, Filter, Right, Search, State as AskState, Term};
use axum::extract::State;
use axum::routing::get;
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::layout::{Tab, key, layout, push_switch};
use super::text::{self, BoundedWriter};
use super::{Page, Routes, assets, restore, row};
use crate::service::access::Person;
use crate::service::{AskQuery, Service};
use crate::web::{As, BINDING, Params, Shared};

const PAGE_ROWS: usize = 200;

pub(super) fn routes() -> Routes {
    Routes::new().route("/", get(inbox)).route("/inbox/rows", get(more_rows))
}

/// The address of the list with just this filter.
pub(super) fn filtered(name: &str, value: &str) -> String {
    let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    format!("/?{}={}", encode(name), encode(value))
}

/// Which of the pending asks a list shows.
struct Selection {
    filter: Filter,
    /// Only those that are the viewer's to answer. A filter selects from all the asks.
    mine: bool,
    after: Option<i64>,
}

impl Selection {
    fn read(service: &Service, caller: &Caller, params: Params) -> Read<Self> {
        let wants_all = params.get("show") == Some("all");
        let mut query = params.ignoring_others(&["agent", "action", BINDING, "cursor"])?;
        let filter = query.filter(&service.limits)?;
        let mine = !wants_all && caller.may(Right::Answer) && filter.terms().next().is_none();
        Ok(Self { filter, mine, after: query.cursor("cursor")? })
    }
}

async fn more_rows(State(service): Shared, As(session): As<Person>, params: Params) -> Page {
    rows(&service, &session, &Selection::read(&service, &session.caller, params)?).await
}

async fn rows(service: &Service, person: &Person, selection: &Selection) -> Page {
    let first_page = AskQuery::new(selection.filter.clone(), &[AskState::Pending], PAGE_ROWS);
    let search = Search { mine: selection.mine, ..Search::default() };
    let query = AskQuery { after: selection.after, search, ..first_page };
    let page = service.list_asks(person, query).await?;
    let bytes = page.items.iter().map(|full| full.text.size_bytes()).sum();
    let render = || {
        html! {
            ol.rows #rows data-next=[page.next] data-mine[selection.mine] {
                @for full in &page.items { (row::pending(full, &person.caller)) }
            }
        }
    };
    Ok(service.cpu.run(bytes, render).await)
}

async fn inbox(State(service): Shared, As(session): As<Person>, params: Params) -> Page {
    let caller = &*session.caller;
    let selection = Selection { after: None, ..Selection::read(&service, caller, params)? };
    let rows = rows(&service, &session, &selection).await?;
    let restored = restore::notice(&service, &session).await?;
    let body = html! {
        (restored)
        div.inbox #inbox {
            section.list aria-labelledby="list-title" {
                h1.sr-only #list-title { "Pending asks" }
                (tools(caller, &selection))
                div.list-body #list-body {
                    (rows)
                    p.list-note #list-note {}
                }
                @if caller.may(Right::Answer) {
                    div.push-offer #push-offer hidden {
                        (push_switch())
                        button.button.quiet.small type="button" data-do="decline-push" { "Not now" }
                    }
                }
                footer.list-foot {
                    span.muted #tally {}
                    button.button.quiet.small #sweep type="button" data-do="sweep" hidden { "Clear finished" (key("c")) }
                    @if caller.may(Right::Answer) {
                        button.button.quiet.small #select-all type="button" data-do="select-all" { "Select all" }
                        span #batch hidden {
                            button.button.small type="button" data-do="deny-selected" { "Deny…" }
                            button.button.primary.small type="button" data-do="approve-selected" { "Approve…" }
                        }
                    }
                }
            }
            div.pane #pane {}
            (welcome(&service, caller))
        }
        dialog.sheet #sheet aria-labelledby="sheet-title" {}
    };
    Ok(layout("Pending", Some(caller), Some(Tab::Pending), body))
}

fn tools(caller: &Caller, Selection { filter, mine, .. }: &Selection) -> Markup {
    let mut writer = BoundedWriter::new();
    html! {
        div.list-tools {
            @if caller.may(Right::Answer) {
                nav.choices aria-label="Whose asks" {
                    a href="/" aria-current=[mine.then_some("true")] { "Mine" }
                    a href="/?show=all" aria-current=[(!mine).then_some("true")] { "All" span #others {} }
                }
            }
            input #search type="search" placeholder="Search" aria-label="Search the list" autocomplete="off";
            details.menu #filter {
                summary.button { "Filter" }
                form.stack {
                    label.field { span { "Agent" } input type="text" name="agent"; }
                    label.field { span { "Action" } input type="text" name="action"; }
                    label.field {
                        span { "Binding" }
                        input type="text" name="binding" placeholder="user=u-7" pattern="[^=]+=.*" title="key=value";
                    }
                    button.button.primary { "Apply" }
                }
            }
            @if filter.terms().next().is_some() {
                p.chips {
                    @for term in filter.terms() {
                        span.chip {
                            @match term {
                            Term::EndUser(_) => {},
                                Term::Agent(name) => (text::entry(&mut writer, "agent", name)),
                                Term::Action(name) => (text::entry(&mut writer, "action", name)),
                                Term::Binding(key, value) => (text::entry(&mut writer, key, value)),
                            }
                        }
                    }
                    a href="/" { "Clear the filter" }
                }
            }
        }
    }
}

/// The welcome panel, which is shown when there is no ask to show.
fn welcome(service: &Service, caller: &Caller) -> Markup {
    let first_ask = format!(
        r#"curl {}/v1/asks \
  -H "Authorization: Bearer $ASKD_KEY" \
  -d '{{"action": {{"name": "shell", "arguments": {{"command": "ls"}}}}}}'"#,
        service.public_url
    );
    html! {
        section.welcome #welcome hidden {
            img src=(assets::url("logo.svg")) alt="" width="44" height="44";
            h2 { "Nothing is waiting for you" }
            @if caller.may(Right::Answer) { div.card { (push_switch()) } }
            p.muted { "An ask appears here the moment an agent sends it. To send a first one:" }
            ol {
                li {
                    p {
                        @if caller.may(Right::Manage) { a href="/keys" { "Make a key" } } @else { "Ask an admin for a key" }
                        " with the role " code { "agent" } ", and put it in " code { "ASKD_KEY" } "."
                    }
                }
                li {
                    p { "Ask before a command runs:" }
                    (snippet("first-run", &format!("askd run --url {} -- echo hello", service.public_url)))
                    p { "Or ask from any program:" }
                    (snippet("first-ask", &first_ask))
                }
            }
        }
    }
}

fn snippet(id: &str, command: &str) -> Markup {
    html! {
        div.command.snippet {
            pre { code id=(id) { (command) } }
            button.button.small type="button" data-copy={ "#" (id) } { "Copy" }
        }
    }
}
