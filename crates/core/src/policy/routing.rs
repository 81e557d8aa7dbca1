//! All that a policy works out for one request, before the workspace is locked.

use std::sync::Arc;

use super::limit::{Budget, Charge};
use crate::call::Coverage;
use crate::model::{Amount, Route};

#[derive(Clone, Debug, Default)]
pub struct Routing {
    /// The route if no budget runs out, or `None` if there is no policy.
    pub route: Option<Arc<Route>>,
    /// A sentence about the part of the call that decided the route.
    pub why: Option<String>,
    /// What allowing the request takes from budgets.
    pub charges: Vec<Charge>,
    /// The route if a budget runs out.
    pub over_limit: Option<Route>,
    pub coverage: Coverage,
}

/// A request's route, once its budgets are known.
pub struct Settled<'a> {
    pub route: Option<Arc<Route>>,
    pub why: Option<String>,
    /// The charges to make, if the request is then approved.
    pub charges: &'a [Charge],
}

impl Routing {
    /// Whether the route lets a grant approve.
    pub fn is_plain(&self) -> bool {
        self.route.as_deref().is_none_or(Route::is_plain)
    }

    /// `spent` gives what has been taken from a budget within its window.
    pub fn settle(&self, spent: impl Fn(&Budget) -> Amount) -> Settled<'_> {
        let left = |charge: &Charge| charge.max.saturating_sub(spent(&charge.budget));
        match self.charges.iter().find(|charge| charge.amount > left(charge)).zip(self.over_limit.clone()) {
            Some((charge, route)) => Settled {
                route: Some(Arc::new(Route { rule: Some(charge.rule.clone()), ..route })),
                why: Some(format!(
                    "{}, and this ask needs {}.",
                    charge.describe(left(charge)),
                    charge.amount
                )),
                charges: &[],
            },
            None => {
                let after =
                    self.charges.first().map(|it| it.describe(left(it).saturating_sub(it.amount)) + ".");
                Settled {
                    route: self.route.clone(),
                    why: after.or_else(|| self.why.clone()),
                    charges: &self.charges,
                }
            }
        }
    }
}
