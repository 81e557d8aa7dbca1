//! How the database can fail a request.

use askd_core::api::{Code, Problem};
use askd_core::model::{AskId, Refusal};

use crate::share::OverShare;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum StoreError {
    /// A retry may succeed. If the statement was a write, its outcome is unknown.
    #[error("{0}")]
    Unavailable(String),
    /// The database answers, but this replica cannot serve, for a reason that the caller may be told.
    #[error("{0}")]
    NotReady(&'static str),
    /// The caller has lost access since their key was last checked. Nothing was done.
    #[error("the caller has lost access")]
    Refused(Refusal),
    /// The writer's queue is full. Nothing was done.
    #[error("the queue of commands is full")]
    Busy,
    /// The caller has its share of the connections or the memory. Nothing was done.
    #[error("the caller is using its share of the server")]
    OverShare,
    /// The writer did not run the command, because its reply would need the text of these large asks.
    #[error("the asks keep changing")]
    NeedsText(Vec<AskId>),
    /// The database refused the statement, or holds something unreadable. Trying again will not help.
    #[error("{0}")]
    Failed(String),
}

impl StoreError {
    pub(crate) fn timed_out() -> Self {
        Self::Unavailable("the database did not answer in time".into())
    }

    pub(super) fn not_yet_safe() -> Self {
        Self::Unavailable("the database may have lost commits, and is being made safe".into())
    }

    pub(super) fn corrupt(what: &str) -> Self {
        Self::Failed(format!("the database holds an unreadable {what}"))
    }

    /// Checks a guarded statement's row count. Under the workspace's lock, only a write from outside askd can
    /// make it differ.
    pub(super) fn check_rows(what: &str, changed: u64, expected: usize) -> Result<(), Self> {
        match changed == expected as u64 {
            true => Ok(()),
            false => Err(Self::Failed(format!("{changed} {what} changed where {expected} should have"))),
        }
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        // These SQLSTATE classes are about the server's condition and not the statement: connection, transaction state,
        // login, no such database, rollback, resources, locks, shutdown or cancel, and I/O.
        const RETRYABLE_CLASSES: [&str; 9] = ["08", "25", "28", "3D", "40", "53", "55", "57", "58"];
        let is_permanent = match &error {
            sqlx::Error::Database(refusal) => refusal
                .code()
                .is_some_and(|code| !RETRYABLE_CLASSES.iter().any(|class| code.starts_with(class))),
            sqlx::Error::ColumnDecode { .. } | sqlx::Error::Decode(_) | sqlx::Error::Encode(_) => true,
            sqlx::Error::RowNotFound => true,
            _ => false,
        };
        if is_permanent { Self::Failed(error.to_string()) } else { Self::Unavailable(error.to_string()) }
    }
}

impl From<OverShare> for StoreError {
    fn from(_: OverShare) -> Self {
        Self::OverShare
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unavailable(cause) => {
                tracing::warn!(cause, "the database is unavailable");
                Self::database_unavailable()
            }
            StoreError::NotReady(cause) => {
                tracing::warn!(cause, "this replica is not ready");
                Self::new(Code::Unavailable, cause)
            }
            StoreError::Refused(refusal) => refusal.into(),
            StoreError::OverShare => OverShare.into(),
            StoreError::NeedsText(_) => {
                Self::new(Code::Unavailable, "The ask was edited meanwhile. Nothing was done; try again.")
            }
            StoreError::Busy => Self::new(
                Code::TooMany,
                "Too many changes are waiting to be written (ASKD_MAX_QUEUE). Nothing was done; try again shortly.",
            ),
            StoreError::Failed(cause) => internal_error(&cause),
        }
    }
}

/// Builds a 500 problem. Its cause goes to the log, and not to the caller.
pub(crate) fn internal_error(cause: &str) -> Problem {
    tracing::error!(cause, "a request failed");
    Problem::new(Code::Internal, "askd failed. Its log has the cause, under this response's x-request-id.")
}
