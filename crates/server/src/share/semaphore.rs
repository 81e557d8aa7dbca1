//! A weighted semaphore that is fair between workspaces, and between the keys of each.
//!
//! Two rules make it fair. Waiters are served in rotation, by workspace and then by key. And the more that a key and its
//! workspace hold, the more they must leave free, so there is room for others even if they never give anything back.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

/// A key gets more only while its holding plus its workspace's is under this many times what would be left. So a key
/// that is alone can take three quarters, and the keys of one workspace six sevenths.
const HELD_PER_FREE: usize = 6;
/// A wait for memory ends when the caller's key has been given nothing for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(2);
const WAIT_TIMEOUT: Duration = Duration::from_secs(20);

/// One client. The default stands for askd's own tasks, and for requests that are not authenticated yet.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tenant {
    pub(super) workspace: i32,
    pub(super) key: u64,
}

impl Tenant {
    /// The tenant that stands for all the streams of this one's workspace.
    pub(crate) fn streams(self) -> Self {
        Self { key: 0, ..self }
    }
}

/// The caller has its share of a resource, and waited in vain for more.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OverShare;

#[derive(Default)]
struct KeyState {
    held: usize,
    /// How many permits it has been given, by which a waiter sees that its queue moves.
    served: u64,
    waiters: VecDeque<(usize, oneshot::Sender<Permit>)>,
}

#[derive(Default)]
struct WorkspaceState {
    held: usize,
    keys: HashMap<u64, KeyState>,
    /// The keys that have waiters, in the order of their turns.
    turns: VecDeque<u64>,
}

#[derive(Default)]
struct State {
    capacity: usize,
    held: usize,
    workspaces: HashMap<i32, WorkspaceState>,
    /// The workspaces that have waiters, in the order of their turns.
    turns: VecDeque<i32>,
}

fn room(free: usize, held_by_tenant: usize) -> usize {
    free.saturating_sub(held_by_tenant / HELD_PER_FREE)
}

impl State {
    fn key(&self, Tenant { workspace, key }: Tenant) -> Option<&KeyState> {
        self.workspaces.get(&workspace)?.keys.get(&key)
    }

    /// The most that the tenant may take now.
    fn room(&self, tenant: Tenant) -> usize {
        let of_workspace = self.workspaces.get(&tenant.workspace).map_or(0, |it| it.held);
        room(self.capacity.saturating_sub(self.held), of_workspace + self.key(tenant).map_or(0, |it| it.held))
    }

    /// Records that one of the tenant's permits has gone from `before` units to `after`.
    fn record(&mut self, tenant: Tenant, before: usize, after: usize) {
        let workspace = self.workspaces.entry(tenant.workspace).or_default();
        let key = workspace.keys.entry(tenant.key).or_default();
        key.served += u64::from(before == 0 && after > 0);
        for held in [&mut key.held, &mut workspace.held, &mut self.held] {
            *held = *held + after - before;
        }
        if key.held == 0 && key.waiters.is_empty() {
            workspace.keys.remove(&tenant.key);
        }
        if workspace.keys.is_empty() {
            self.workspaces.remove(&tenant.workspace);
        }
    }

    /// Takes the next waiter in the rotation who has room, or who has left. The latter comes with no units.
    fn next_waiter(&mut self) -> Option<(Tenant, usize, oneshot::Sender<Permit>)> {
        let free = self.capacity.saturating_sub(self.held);
        let can_go = |workspace: &WorkspaceState, key: &u64| {
            let key = &workspace.keys[key];
            let room = room(free, workspace.held + key.held);
            key.waiters.front().is_some_and(|(units, waiter)| *units <= room || waiter.is_closed())
        };
        let (place, key_place) =
            self.turns.iter().enumerate().filter(|_| free > 0).find_map(|(place, id)| {
                let workspace = &self.workspaces[id];
                Some((place, workspace.turns.iter().position(|key| can_go(workspace, key))?))
            })?;
        let id = self.turns.remove(place)?;
        let workspace = self.workspaces.get_mut(&id)?;
        let key = workspace.turns.remove(key_place)?;
        let waiters = &mut workspace.keys.get_mut(&key)?.waiters;
        let (units, waiter) = waiters.pop_front()?;
        workspace.turns.extend((!waiters.is_empty()).then_some(key));
        self.turns.extend((!workspace.turns.is_empty()).then_some(id));
        Some((Tenant { workspace: id, key }, if waiter.is_closed() { 0 } else { units }, waiter))
    }
}

/// Clones share the same units.
#[derive(Clone)]
pub(crate) struct FairSemaphore(Arc<Mutex<State>>);

impl FairSemaphore {
    pub(crate) fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(State { capacity, ..State::default() })))
    }

    /// The most units that the caller could take now.
    pub(super) fn room(&self, tenant: Tenant) -> usize {
        self.0.lock().room(tenant)
    }

    /// Whether the tenant is a caller whose workspace holds any units.
    pub(crate) fn is_held_by(&self, tenant: Tenant) -> bool {
        tenant.workspace > 0 && self.0.lock().workspaces.get(&tenant.workspace).is_some_and(|it| it.held > 0)
    }

    pub(crate) fn held(&self) -> usize {
        self.0.lock().held
    }

    /// A permit for no units, which can be resized.
    pub(super) fn empty(&self, tenant: Tenant) -> Permit {
        Permit { semaphore: self.clone(), tenant, units: 0 }
    }

    /// Waits for the caller's turn, however long that takes. More units than there are count as all of them.
    pub(crate) async fn acquire(&self, tenant: Tenant, units: usize) -> Permit {
        let mut permit = self.empty(tenant);
        let granted = {
            let mut state = self.0.lock();
            let units = units.min(state.capacity);
            if units <= state.room(tenant) && state.key(tenant).is_none_or(|key| key.waiters.is_empty()) {
                state.record(tenant, 0, units);
                permit.units = units;
                return permit;
            }
            let (sender, granted) = oneshot::channel();
            let State { workspaces, turns, .. } = &mut *state;
            let workspace = workspaces.entry(tenant.workspace).or_default();
            let waiters = &mut workspace.keys.entry(tenant.key).or_default().waiters;
            turns.extend(workspace.turns.is_empty().then_some(tenant.workspace));
            workspace.turns.extend(waiters.is_empty().then_some(tenant.key));
            // Waiters mostly give up in the order that they came, so this bounds a queue that does not move.
            while waiters.pop_front_if(|(_, waiter)| waiter.is_closed()).is_some() {}
            waiters.push_back((units, sender));
            granted
        };
        self.serve_waiters();
        granted.await.unwrap_or(permit)
    }

    /// Waits for the caller's turn for as long as its queue moves.
    pub(super) async fn acquire_or_refuse(&self, tenant: Tenant, units: usize) -> Result<Permit, OverShare> {
        let served = || self.0.lock().key(tenant).map(|key| key.served);
        let (mut acquiring, began) = (std::pin::pin!(self.acquire(tenant, units)), Instant::now());
        loop {
            let before = served().unwrap_or(0);
            if let Ok(permit) = timeout(STALL_TIMEOUT, &mut acquiring).await {
                return Ok(permit);
            }
            // A larger request in front of this one may have given up meanwhile.
            self.serve_waiters();
            if served() == Some(before) || began.elapsed() >= WAIT_TIMEOUT {
                return Err(OverShare);
            }
        }
    }

    fn serve_waiters(&self) {
        loop {
            let mut state = self.0.lock();
            let Some((tenant, units, waiter)) = state.next_waiter() else { return };
            state.record(tenant, 0, units);
            drop(state);
            // If the waiter has just left, the permit is dropped, which gives it back.
            let _ = waiter.send(Permit { semaphore: self.clone(), tenant, units });
        }
    }
}

/// Dropping it gives its units back.
pub(crate) struct Permit {
    semaphore: FairSemaphore,
    tenant: Tenant,
    units: usize,
}

impl Permit {
    pub(crate) fn units(&self) -> usize {
        self.units
    }

    /// Changes the size at once, even beyond the tenant's share, which then holds up its next requests.
    pub(crate) fn resize(&mut self, units: usize) {
        let before = std::mem::replace(&mut self.units, units);
        if before != units {
            self.semaphore.0.lock().record(self.tenant, before, units);
            self.semaphore.serve_waiters();
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt as _;

    use super::*;

    fn waiting(semaphore: &FairSemaphore, workspace: i32, key: u64) -> impl Future<Output = Permit> + Unpin {
        Box::pin(semaphore.acquire(Tenant { workspace, key }, 1))
    }

    fn take_all(semaphore: &FairSemaphore, workspace: i32, key: u64) -> Vec<Permit> {
        std::iter::from_fn(|| waiting(semaphore, workspace, key).now_or_never()).collect()
    }

    #[test]
    fn a_key_leaves_room_for_its_workspace_and_a_workspace_for_others() {
        let semaphore = FairSemaphore::new(840);
        let first = take_all(&semaphore, 1, 0);
        assert_eq!(first.len(), 630);
        let others = Vec::from_iter((1..200).flat_map(|key| take_all(&semaphore, 1, key)));
        assert_eq!(first.len() + others.len(), 720);
        assert_eq!(take_all(&semaphore, 2, 0).len(), 90);
        drop((first, others));
        let state = semaphore.0.lock();
        assert!(state.held == 0 && state.workspaces.is_empty() && state.turns.is_empty());
    }

    #[test]
    fn waiters_are_served_in_rotation_by_workspace_and_then_by_key() {
        let semaphore = FairSemaphore::new(1);
        let mut held = Vec::from_iter(waiting(&semaphore, 1, 0).now_or_never());
        let arrivals = [(1, 1), (1, 1), (1, 1), (1, 2), (2, 1), (2, 1)];
        let mut waiters = Vec::from(arrivals.map(|it| (it, waiting(&semaphore, it.0, it.1))));
        let mut order = Vec::new();
        for _ in 0..=arrivals.len() {
            let before = held.len();
            waiters.retain_mut(|(tenant, waiter)| {
                waiter.now_or_never().map(|permit| (order.push(*tenant), held.push(permit))).is_none()
            });
            assert_eq!(before + usize::from(!order.is_empty()), held.len());
            held.clear();
        }
        assert_eq!(order, [(1, 1), (2, 1), (1, 2), (2, 1), (1, 1), (1, 1)]);
    }
}
