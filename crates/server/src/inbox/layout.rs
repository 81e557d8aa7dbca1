//! The layout that every page has around its content.

use askd_core::model::{Caller, Right, Role, StringEnum as _, Timestamp};
use maud::{DOCTYPE, Markup, html};

use super::{assets, live, text};

pub(super) const NEEDS_SCRIPT: &str = "The inbox needs JavaScript and this site's local storage.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Pending,
    History,
    Grants,
    Suspend,
    Policy,
    Keys,
}

/// Renders a whole page. `caller` is `None` for someone who is not signed in.
pub(super) fn layout(title: &str, caller: Option<&Caller>, tab: Option<Tab>, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content";
                meta name="color-scheme" content="light dark";
                title { (title) " · askd" }
                link rel="icon" href=(assets::url("logo.svg"));
                link rel="stylesheet" href=(assets::url("style.css"));
                // The script blocks rendering, because a form that is sent before it has run has no proof.
                script type="module" blocking="render"
                    src=(assets::url(if caller.is_some() { "main.js" } else { "login.js" })) {}
            }
            @if let Some(caller) = caller {
                body data-viewer=(live::viewer(caller)) {
                    a.skip href="#main" { "Skip to the content" }
                    (top_bar(caller, tab))
                    main #main { (body) }
                    (banners())
                    (help())
                }
            } @else {
                body.outside {
                    main #main { (brand()) noscript { p.notice.warn { (NEEDS_SCRIPT) } } (body) }
                }
            }
        }
    }
}

/// The loader page, which is the same for everyone. Its script fetches the real page with the proof, and writes it into
/// this document.
pub(super) fn loader() -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="color-scheme" content="light dark";
                noscript { (NEEDS_SCRIPT) }
                script src=(assets::url("loader.js")) {}
            }
        }
    }
}

fn brand() -> Markup {
    html! { a.brand href="/" { img src=(assets::url("logo.svg")) alt="" width="24" height="24"; span { "askd" } } }
}

fn top_bar(caller: &Caller, current: Option<Tab>) -> Markup {
    let link = |tab, href, name| {
        html! {
            a href=(href) aria-current=[(current == Some(tab)).then_some("page")] {
                (name) @if tab == Tab::Pending { span.count #count hidden {} }
            }
        }
    };
    html! {
        header.top {
            (brand())
            nav aria-label="Pages" {
                (link(Tab::Pending, "/", "Pending"))
                (link(Tab::History, "/history", "History"))
                (link(Tab::Grants, "/grants", "Grants"))
                @if caller.may_suspend(Role::Agent).is_ok() { (link(Tab::Suspend, "/suspended", "Suspend")) }
                @if caller.may(Right::Manage) { (link(Tab::Policy, "/policy", "Policy")) (link(Tab::Keys, "/keys", "Keys")) }
            }
            span.link #link data-link="connecting" { span { "Connecting" } }
            details.menu {
                summary aria-label={ "Signed in as " (caller.name) } {
                    (avatar(&caller.name))
                    span { (text::line(&caller.name)) }
                }
                div {
                    p {
                        strong { (text::line(&caller.name)) }
                        span.muted { (caller.role.as_str()) " in " (text::line(&caller.workspace_name)) }
                        @if let Some(only) = &caller.only { span.muted { "Sees only " (text::binding(only)) } }
                    }
                    button #notify type="button" data-do="notify" aria-pressed="false" { "Desktop notifications" }
                    small.hint #notify-hint hidden {}
                    button type="button" data-do="help" { "Keyboard shortcuts" (key("?")) }
                    button type="button" data-do="sign-out" { "Sign out" }
                }
            }
        }
    }
}

/// The status banners. They lie over the page, so that nothing moves when one appears.
fn banners() -> Markup {
    html! {
        div.signs role="status" {
            p.sign.bad #lost hidden { strong { "Disconnected. " } "This page may be out of date. Reconnecting…" }
            p.sign.bad #signed-out hidden {
                strong { "Signed out. " } "This page is no longer current. "
                a href="/login" { "Sign in again" }
            }
            p.sign #toast hidden {}
        }
    }
}

fn help() -> Markup {
    let groups: [(_, &[(&[_], _)]); 3] = [
        (
            "Move",
            &[
                (&["j", "k"], "Next and previous ask"),
                (&["Space", "End"], "Read on, or go to the end"),
                (&["o"], "Open the ask's own page"),
                (&["r"], "Raw JSON"),
                (&["/"], "Search"),
                (&["f"], "Filter"),
                (&["Esc"], "Leave a field, or close"),
            ],
        ),
        (
            "Answer",
            &[
                (&["Ctrl Enter"], "Approve, send a question's answers, or confirm a dialog"),
                (&["d"], "Deny: type a reason, then Ctrl Enter"),
                (&["e"], "Edit, then approve"),
                (&["s"], "Allow for the session"),
                (&["w"], "Always allow"),
                (&["1", "9"], "Choose an option or a mode, from first to ninth"),
            ],
        ),
        (
            "Several at once",
            &[
                (&["x"], "Select this ask"),
                (&["*"], "Select all, or none"),
                (&["Shift A"], "Review and approve"),
                (&["Shift D"], "Review and deny"),
                (&["c"], "Clear finished asks"),
            ],
        ),
    ];
    html! {
        dialog.sheet #help aria-labelledby="help-title" {
            header { h2 #help-title { "Keyboard shortcuts" } (close()) }
            div.sheet-body.shortcuts tabindex="0" autofocus {
                @for (name, keys) in groups {
                    section {
                        h3 { (name) }
                        dl { @for (keys, what) in keys { div { dt { @for key in *keys { kbd { (key) } } } dd { (what) } } } }
                    }
                }
            }
        }
    }
}

/// A button that closes the dialog that it is in.
pub(super) fn close() -> Markup {
    html! { button.button.quiet.small type="button" data-do="close" { "Close" (key("Esc")) } }
}

/// A button's shortcut.
pub(super) fn key(name: &str) -> Markup {
    html! { kbd aria-hidden="true" { (name) } }
}

/// A principal's initial, in a colour that goes with its name.
pub(super) fn avatar(name: &str) -> Markup {
    let hue = name.bytes().fold(0, |hash, byte| (hash * 37 + u32::from(byte)) % 65_521) % 6;
    html! { span class={ "avatar hue-" (hue) } aria-hidden="true" data-initial=[name.chars().next()] {} }
}

/// Renders a time in UTC. The script then converts it to the reader's time zone.
pub(super) fn time(at: Timestamp) -> Markup {
    let exact = at.to_string();
    html! { time datetime=(exact) title=(exact) { (exact[..19].replace('T', " ")) " UTC" } }
}
