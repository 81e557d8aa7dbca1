//! Sessions that are known to have a right.

use std::ops::Deref;
use std::sync::Arc;

use askd_core::model::{Refusal, Right};

use crate::auth::Session;

/// A session whose role has been checked.
pub(crate) trait Authorized: Sized {
    fn check(session: Arc<Session>) -> Result<Self, Refusal>;
}

macro_rules! authorized {
    ($($(#[$doc:meta])* $name:ident needs $right:expr;)+) => {$(
        $(#[$doc])*
        pub(crate) struct $name(Arc<Session>);

        impl Authorized for $name {
            fn check(session: Arc<Session>) -> Result<Self, Refusal> {
                if session.caller.may($right) { Ok(Self(session)) } else { Err(Refusal::Forbidden($right)) }
            }
        }

        impl Deref for $name {
            type Target = Arc<Session>;

            fn deref(&self) -> &Arc<Session> {
                &self.0
            }
        }
    )+};
}

authorized! {
    Agent needs Right::Ask;
    /// An operator or an admin.
    Operator needs Right::Answer;
    /// Anyone but an agent.
    Person needs Right::ReadGrants;
    /// An auditor or an admin.
    Auditor needs Right::ReadLog;
    Admin needs Right::Manage;
}

/// Every role may read, list and stream the asks that it sees.
impl Authorized for Arc<Session> {
    fn check(session: Arc<Session>) -> Result<Self, Refusal> {
        Ok(session)
    }
}
