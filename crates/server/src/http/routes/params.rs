//! The OpenAPI entries of the parameters that several routes share. The extractors in `web` read them.

#![expect(dead_code, reason = "these types exist for their schemas")]

use askd_core::model::{Decision, Order, State};
use utoipa::IntoParams;
use uuid::Uuid;

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct ByName {
    /// A principal's name, percent-encoded.
    #[param(example = "builder")]
    name: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub(super) struct ById {
    /// A UUID in any letter case, with or without hyphens.
    #[param(example = "0193f1c2-7d1e-7a55-9c0b-2f6f1f0f3a11")]
    id: Uuid,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct InWorkspace {
    /// The workspace, which is the caller's own by default. Only the root key may name another.
    #[param(pattern = "^[A-Za-z0-9._-]{1,64}$")]
    workspace: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Waiting {
    /// Seconds to wait while the ask is pending. Stay under 55 behind a proxy.
    #[param(minimum = 0, maximum = 300, example = 0)]
    wait: Option<f64>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// The most items to return. A page can be shorter, even empty, and still have a `next_cursor`.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u32>,
    /// The `next_cursor` of the page before.
    #[param(pattern = "^[0-9]{1,18}$")]
    cursor: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filtering {
    /// The action's name.
    #[param(min_length = 1, max_length = 1000)]
    action: Option<String>,
    /// The agent's name.
    #[param(min_length = 1, max_length = 200)]
    agent: Option<String>,
    /// A binding entry that must be there, exactly. Any key works in place of `user`, and several can be given.
    #[param(rename = "binding.user")]
    binding_user: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct OfPrincipal {
    /// A principal's name.
    #[param(min_length = 1, max_length = 200)]
    name: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Searching {
    /// Every state by default.
    #[param(inline, example = "pending")]
    state: Option<State>,
    /// Whole words that must all be in the title or the arguments, in any letter case.
    #[param(max_length = 500)]
    q: Option<String>,
    /// A person who decided the ask, voted for it or gave its grant, or `policy:` and a rule's name.
    #[param(max_length = 500)]
    answered_by: Option<String>,
    #[param(inline)]
    decision: Option<Decision>,
    /// Asks made from this time on. It is an RFC 3339 time, or a date in UTC.
    #[param(example = "2026-03-01")]
    since: Option<String>,
    /// Asks made before this time, or up to the end of this date in UTC.
    #[param(example = "2126-03-31T12:00:00Z")]
    until: Option<String>,
    /// Only the pending asks that the caller may answer, and has not voted on.
    mine: Option<bool>,
    /// `oldest` by default.
    #[param(inline)]
    order: Option<Order>,
}
