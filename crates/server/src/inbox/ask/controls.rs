//! The controls for answering a pending ask. A button is shown only if it can work.

use askd_core::model::{Caller, FullAsk, Kind, Right, Scope};
use askd_core::present;
use maud::{Markup, html};

use super::bound::{BoundAction, more_below, sending, warnings};
use crate::inbox::layout::key;
use crate::inbox::text;
use crate::inbox::votes::{CurrentAction, Eligibility};

pub(super) fn controls(
    caller: &Caller,
    full: &FullAsk,
    bound: &BoundAction,
    eligibility: &Eligibility,
) -> Markup {
    let (ask, request) = (&full.ask, &full.ask.request);
    let explanation = eligibility.explanation().unwrap_or_default();
    if !eligibility.may_deny() {
        return html! {
            p.muted.stance.while-pending { (explanation) }
            @if ask.needs().user && caller.may(Right::Answer) {
                div.buttons.while-pending { button.button.danger type="button" data-do="revoke" { "Revoke" } }
            }
        };
    }
    let may_approve = *eligibility == Eligibility::CanVote;
    let may_grant = |scope| ask.may_grant(caller, scope, ask.proposed().is_some()).is_ok();
    let deny_for_session = html! {
        @if ask.may_deny_for_session(caller).is_ok() {
            button.button.small type="button" data-do="deny-session" data-answers aria-disabled="true" { "Deny for session" }
        }
    };
    let (yes, no) =
        if request.kind == Kind::Question { ("Send answers", "Decline") } else { ("Approve", "Deny") };
    html! {
        p.notice.bad.late role="alert" hidden {}
        div.while-pending {
            p.notice.bad.fault role="alert" hidden {}
            @if let Some(editor) = CurrentAction::of(full).editor.filter(|_| may_approve) {
                p.notice.warn.changed data-blocker="changed" role="alert" hidden {
                    strong { (text::line(editor)) " changed the action while you had it open." }
                    (small_button("seen", "Read it again"))
                }
            }
            @if let Some(denial) = ask.denied_before() {
                p.notice.warn.denied-before {
                    span { (present::denied_before(denial, ask.created_at)) } (deny_for_session)
                }
            }
            @if request.editable {
                p.notice.warn.unsent data-blocker="unsent" hidden {
                    strong { "Your edit has not been sent." }
                    (small_button("edit", "Open the edit")) (small_button("discard-edit", "Discard the edit"))
                }
            }
            (warnings(full, bound))
        }
        textarea name="reason" rows="1" dir="auto" aria-label="Reason" data-pointer="/reason"
            placeholder="Reason (optional). The agent reads it." {}
        p.hint.deny-hint.while-pending {
            span { "This reason goes only with " b { (no) } "." }
            @if ask.denied_before().is_none() { (deny_for_session) }
            span data-blocker="denial" hidden { (small_button("discard-reason", "Discard it")) }
        }
        div.buttons.while-pending {
            (more_below())
            @if may_approve { (button("primary", "approve", yes, "Ctrl ↵")) } @else { p.stance { (explanation) } }
            (button("danger", "deny", no, "d"))
            (sending())
            span.others {
                @if request.editable { (button("quiet", "edit", "Edit", "e")) }
                @if may_grant(Scope::Session) {
                    (button("quiet", "session", "Allow for session", "s"))
                }
                @if may_grant(Scope::Always) {
                    (button("quiet", "always", "Always allow", "w"))
                }
            }
        }
    }
}

fn button(class: &str, action: &str, label: &str, shortcut: &str) -> Markup {
    // These two buttons stay disabled until the ask has been on the screen. The others only open a dialog.
    let answers = matches!(action, "approve" | "deny");
    html! {
        button class={ "button " (class) } type="button" data-do=(action) data-answers[answers]
            aria-disabled=[answers.then_some("true")] aria-keyshortcuts=(shortcut.replace("Ctrl ↵", "Control+Enter")) {
            (label) (key(shortcut))
            // Once the person has begun a denial, the stylesheet shows this shortcut in place of the other.
            @if action == "deny" { (key("Ctrl ↵")) }
        }
    }
}

fn small_button(action: &str, label: &str) -> Markup {
    html! { button.button.small type="button" data-do=(action) { (label) } }
}
