//! Whom the current task works for, and the memory that it has been allowed.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash as _, Hasher as _};

use askd_core::model::Caller;

use super::semaphore::{FairSemaphore, Permit, Tenant};

/// Each memory semaphore holds this many bodies of the largest size, or of the default size if that is larger.
const LARGE_BODIES: usize = 24;
const DEFAULT_BODY_BYTES: usize = 4 << 20;

/// The bytes that all accounts share.
#[derive(Clone)]
pub(crate) struct Memory {
    pub(crate) requests: FairSemaphore,
    pub(crate) replies: FairSemaphore,
}

impl Memory {
    pub(crate) fn new(max_body_bytes: usize) -> Self {
        let capacity = LARGE_BODIES * max_body_bytes.max(DEFAULT_BODY_BYTES);
        Self { requests: FairSemaphore::new(capacity), replies: FairSemaphore::new(capacity) }
    }
}

/// The account of one request or stream. It is task-local, so that every query and computation is charged to it
/// without having to be told. askd's own tasks have none.
#[derive(Default)]
pub(crate) struct Account {
    pub(crate) tenant: Tenant,
    /// Whether it is for a response that goes on after its handler has returned.
    pub(crate) is_stream: bool,
    /// Whether it has committed anything. From then on a failure must not say that nothing was done.
    pub(crate) has_committed: bool,
    pub(super) memory: Option<Memory>,
    /// The permit for the request's body.
    pub(super) request: Option<Permit>,
    /// The permit for the text that was last loaded.
    pub(super) reply: Option<Permit>,
}

tokio::task_local! {
    static ACCOUNT: RefCell<Account>;
}

impl Account {
    pub(crate) fn new(memory: Memory) -> Self {
        Self { memory: Some(memory), ..Self::default() }
    }

    /// An account that shares a workspace with no caller, and with no account that has another number.
    pub(crate) fn numbered(number: usize) -> Self {
        Self { tenant: Tenant { workspace: -1 - number as i32, key: 0 }, ..Self::default() }
    }

    /// A new account of the same tenant, for the part of a response that comes after its handler has returned.
    pub(crate) fn for_stream(&self) -> Self {
        Self { tenant: self.tenant, memory: self.memory.clone(), is_stream: true, ..Self::default() }
    }

    /// Runs `work` under this account.
    pub(crate) fn scope<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        ACCOUNT.scope(RefCell::new(self), work)
    }

    /// Uses the current account, or an empty one if the task has none.
    pub(crate) fn with<T>(use_it: impl FnOnce(&mut Self) -> T) -> T {
        match ACCOUNT.try_with(|_| ()) {
            Ok(()) => ACCOUNT.with(|account| use_it(&mut account.borrow_mut())),
            Err(_) => use_it(&mut Self::default()),
        }
    }

    pub(crate) fn tenant() -> Tenant {
        Self::with(|account| account.tenant)
    }

    /// Charges the rest of the current request to the caller who has been authenticated. Each end user counts as a key
    /// of their own.
    pub(crate) fn assign(caller: &Caller) {
        let mut hasher = DefaultHasher::new();
        (caller.key.map(|id| id.0), &caller.name, &caller.end_user).hash(&mut hasher);
        Self::with(|account| account.tenant = Tenant { workspace: caller.workspace.0, key: hasher.finish() });
    }
}
