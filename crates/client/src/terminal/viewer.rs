//! Which pending asks a person is shown, and what they can do with each.

use askd_core::api::{Ask, Me};
use askd_core::model::Right;
use askd_core::model::name::is_one_person;
use askd_core::present::count;

/// Whose asks `askd pending` and `askd watch` show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Whose {
    Mine,
    All,
    /// This is `Mine` for someone whose role can answer, and `All` for the other roles and for JSON.
    Default,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    ShouldAnswer,
    /// The person's vote counts, and they can still deny or edit the ask.
    HasApproved,
    CannotAnswer,
}

pub(super) struct Viewer {
    pub(super) me: Me,
    pub(super) sees_all: bool,
}

impl Viewer {
    pub(super) fn new(me: Me, whose: Whose) -> Self {
        let can_answer = Right::Answer.roles().contains(&me.principal.role);
        Self { sees_all: whose == Whose::All || (whose == Whose::Default && !can_answer), me }
    }

    pub(super) fn standing(&self, ask: &Ask) -> Standing {
        if self.me.should_answer(ask) {
            Standing::ShouldAnswer
        } else if ask.voters().iter().any(|voter| is_one_person(voter, &self.me.principal.name)) {
            Standing::HasApproved
        } else {
            Standing::CannotAnswer
        }
    }

    /// Whether a watch shows the ask. It keeps those that the person has approved, so that they see how each ends.
    pub(super) fn watches(&self, ask: &Ask) -> bool {
        self.sees_all || self.standing(ask) != Standing::CannotAnswer
    }
}

/// Says how many pending asks were left out.
pub(super) fn others(number: usize) -> Option<String> {
    let verb = if number == 1 { "is" } else { "are" };
    (number > 0)
        .then(|| format!("{} {verb} waiting for someone else. --all shows every ask.", count(number, "ask")))
}
