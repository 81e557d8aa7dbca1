//! How a policy routed an ask and the approvals that it has, read from a reply and drawn.

use askd_core::json::Json;
use askd_core::model::binding::USER;
use askd_core::model::route::{Needs, Route, Then};
use askd_core::present::{self, Tally};

use super::line::{Line, Style};
use super::record::{Ask, Record};
use super::sheet::Sheet;

impl<'a> Record<'a> {
    /// Of an ask. A server that has no policy gives none.
    pub(super) fn route(self) -> Option<Route> {
        let route = self.part("route")?;
        let number = |key| route.0.get(key)?.as_integer();
        let then = match route.optional("then")? {
            "allow" => Then::Allow,
            "deny" => Then::Deny,
            _ => Then::Ask(Needs {
                approvals: number("approvals")?.try_into().ok()?,
                groups: route.texts("groups").into_iter().map(str::to_owned).collect(),
                exclude_requester: route.0.get("exclude_requester") == Some(&Json::Bool(true)),
            }),
        };
        let text = |key| route.optional(key).map(str::to_owned);
        Some(Route {
            policy_version: number("policy_version")?,
            policy_digest: None,
            rule: text("rule"),
            then,
            error: text("error"),
        })
    }

    fn votes(self) -> impl Iterator<Item = Self> {
        self.items("votes").iter().map(Record)
    }

    pub(super) fn voters(self) -> Vec<&'a str> {
        self.votes().filter_map(|vote| vote.optional("by")).collect()
    }

    /// Names the count that is under way by its first vote, so it differs whenever the count starts again.
    pub(super) fn count(self) -> Option<String> {
        let first = self.votes().next()?;
        Some(format!("{} {}", first.optional("at")?, first.optional("by")?))
    }

    /// One of the sentences of an ask's [`Tally`].
    pub(super) fn tally(self, say: impl FnOnce(&Tally<'_>) -> Option<String>) -> Option<String> {
        let (route, requester) = (self.route(), self.part("binding").and_then(|it| it.optional(USER)));
        say(&Tally { route: route.as_ref(), requester, voters: self.voters() })
    }

    /// "bob has approved. 1 of 2. Needs one more from finance."
    pub(super) fn standing(self) -> Option<String> {
        let parts = [self.tally(|it| it.given()), self.tally(|it| it.needed())];
        parts.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
    }
}

pub(super) fn agreement(ask: &Ask) -> Option<String> {
    let first = ask.record().votes().next()?;
    present::agreement(ask.kind, ask.arguments(), first.optional("by")?, first.optional("mode"))
}

/// The rule, and each approval with what came with it.
pub(super) fn draw(sheet: &mut Sheet, ask: Record<'_>) {
    let Some(route) = ask.route() else { return };
    sheet.gap().line(Line::of(Style::Faint, &present::routed(&route)));
    if let Some(why) = present::unevaluated(&route) {
        sheet.line(Line::of(Style::Warning, &why));
    }
    // A lone approval that decided the ask is told of as its answer.
    if ask.votes().count() == 1
        && ask.part("answer").is_some_and(|it| it.optional("decision") == Some("approve"))
    {
        return;
    }
    for vote in ask.votes() {
        let by = vote.optional("by").unwrap_or_default();
        sheet.section("approval", [Line::of(Style::Strong, by).and(Style::Plain, &vote.circumstances())]);
        super::drawing::choices(sheet, vote);
    }
}
