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
    ($($(#[$doc:meta])* $name:ident needs $right:expr $(, end_users: $end_users:literal)?;)+) => {$(
        $(#[$doc])*
        pub(crate) struct $name(Arc<Session>);

        impl Authorized for $name {
            fn check(session: Arc<Session>) -> Result<Self, Refusal> {
                let may = session.caller.may($right) $(|| ($end_users && session.caller.end_user.is_some()))?;
                if may { Ok(Self(session)) } else { Err(Refusal::Forbidden($right)) }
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
    /// An operator, an auditor or an admin.
    Person needs Right::ReadGrants;
    /// An auditor or an admin.
    Auditor needs Right::ReadLog;
    Admin needs Right::Manage;
    Portal needs Right::IssueTokens;
    /// An agent or a person.
    Member needs Right::Read;
    /// A member, or an end user with a token.
    Reader needs Right::Read, end_users: true;
    /// An operator, an admin, or an end user with a token.
    Answerer needs Right::Answer, end_users: true;
}

impl From<&Operator> for Answerer {
    fn from(operator: &Operator) -> Self {
        Self(operator.0.clone())
    }
}
