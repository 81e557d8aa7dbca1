//! The layout that every page has around its content.

use askd_core::model::{Caller, Right, Role, StringEnum as _, Timestamp};
use maud::{DOCTYPE, Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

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
    People,
    Insights,
}

/// A phone has room for four tabs, so an admin's other pages share one tab and have a second bar.
const ADMIN_PAGES: [(Tab, &str, &str); 5] = [
    (Tab::People, "/people", "People"),
    (Tab::Keys, "/keys", "Keys"),
    (Tab::Policy, "/policy", "Policy"),
    (Tab::Insights, "/insights", "Insights"),
    (Tab::Suspend, "/suspended", "Suspend"),
];

/// Renders a tab's whole page, with a heading and a line that says what the page is for.
pub(super) fn tab_page(title: &str, summary: &str, caller: &Caller, tab: Tab, content: Markup) -> Markup {
    let body = html! {
        div.page {
            header.page-head { h1 { (title) } p.muted { (summary) } }
            (content)
        }
    };
    layout(title, Some(caller), Some(tab), body)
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
                link rel="apple-touch-icon" href=(assets::url("icon-maskable.png"));
                link rel="manifest" href="/manifest.json";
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
                    div.signs role="status" { p.sign #toast hidden {} }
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
    let is_admin = caller.may(Right::Manage);
    let is_admin_page = is_admin && ADMIN_PAGES.iter().any(|(tab, ..)| current == Some(*tab));
    html! {
        header.top {
            (brand())
            nav aria-label="Pages" {
                (link(Tab::Pending, "/", "Pending"))
                (link(Tab::History, "/history", "History"))
                (link(Tab::Grants, "/grants", "Grants"))
                @if is_admin { a href="/people" aria-current=[is_admin_page.then_some("true")] { "Admin" } }
                @else if caller.may_suspend(Role::Agent).is_ok() { (link(Tab::Suspend, "/suspended", "Suspend")) }
                @else if caller.may(Right::ReadLog) && caller.only.is_none() { (link(Tab::Insights, "/insights", "Insights")) }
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
                    a href="/me" { "Profile and notifications" }
                    @if caller.may(Right::Answer) {
                        (push_switch())
                        button.switch #notify type="button" data-do="notify" aria-pressed="false" { "Notify me from open tabs" }
                        small.hint #notify-hint hidden {}
                    }
                    button type="button" data-do="help" { "Keyboard shortcuts" (key("?")) }
                    button type="button" data-do="sign-out" { "Sign out" }
                }
            }
        }
        @if is_admin_page {
            nav.admin-pages aria-label="Admin" { @for (tab, href, name) in ADMIN_PAGES { (link(tab, href, name)) } }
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

/// The switch for Web Push. The script sets it, and says below it what stands in its way.
pub(super) fn push_switch() -> Markup {
    html! {
        button.switch type="button" data-do="push" aria-pressed="false" { "Notify me on this device" }
        small.hint.push-hint aria-live="polite" hidden {}
    }
}

/// A secret that is shown once, with a button that copies it and a link that leads on.
pub(super) fn secret(secret: &str, onward: &str, href: &str) -> Markup {
    html! {
        code.secret #secret { (secret) }
        div.buttons {
            button.button.primary type="button" data-copy="#secret" autofocus { "Copy" }
            a.button href=(href) { (onward) }
        }
    }
}

/// The address of an admin's page for a principal. The name is in the query, because a browser would drop `..` from a
/// path.
pub(super) fn principal_path(workspace: &str, name: &str) -> String {
    format!("/principal?workspace={workspace}&name={}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

pub(super) fn principal_link(workspace: &str, name: &str, is_viewer: bool) -> Markup {
    html! {
        span.who {
            (avatar(name)) a href=(principal_path(workspace, name)) { (text::line(name)) }
            @if is_viewer { span.badge.info { "you" } }
        }
    }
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
