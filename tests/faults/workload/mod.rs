//! The clients of one run: in each of two workspaces, agents, operators who browse, and watchers.
//! The first workspace has a policy, which keeps changing, and the second has none.

mod client;
mod end_state;
pub mod request;
mod scenarios;
mod watcher;
pub mod wire;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use askd_testkit::{Random, WAIT_TIMEOUT, eventually, poll, sleep, wait_for};
pub use client::{Client, Network, Workspace};
use futures_util::future::join_all;
use parking_lot::Mutex;
use scenarios::{Case, Scenario};
use serde_json::json;
use tokio::sync::{OwnedRwLockWriteGuard, RwLock};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use watcher::Watcher;

use crate::history::{EndState, History};
use crate::policies::{MEMBERS, POLICIES};
use crate::servers::{REPLICAS, Servers};

pub const OPERATORS: [&str; 2] = ["operator-0", "operator-1"];
/// Another key of the principal whose name comes before the `#`.
const SECOND_KEY: &str = "both-0#2";
/// The agent that faults use for their own asks, which no operator browses.
pub const PROBE: &str = "probe";
const AUDITOR: &str = "auditor";
pub const WORKSPACES: [&str; 2] = ["north", "south"];

fn principal_of(key: &str) -> &str {
    key.split_once('#').map_or(key, |(principal, _)| principal)
}

#[derive(Clone, Copy)]
pub struct Pace {
    /// The number of agents in each workspace.
    pub agents: usize,
    /// The longest that a client pauses between two scenarios.
    pub pause_millis: usize,
}

#[derive(Default)]
struct Progress {
    scenarios: AtomicUsize,
    /// The cases that have occurred.
    covered: Mutex<BTreeSet<Case>>,
    /// Each scenario in progress holds a read lock.
    pause_lock: Arc<RwLock<()>>,
}

pub struct Workload {
    pub net: Arc<Network>,
    /// [`WORKSPACES`], then any that faults have added.
    pub workspaces: Vec<Arc<Workspace>>,
    watchers: Vec<Arc<Watcher>>,
    progress: Arc<Progress>,
    stop: CancellationToken,
    workers: JoinSet<()>,
    listeners: JoinSet<()>,
    rng: Random,
}

impl Workload {
    pub async fn start(servers: &Servers, pace: Pace, rng: Random) -> Self {
        let (workspaces, watchers, progress, stop, workers, listeners) = Default::default();
        let net = Arc::new(Network::new(servers.ports()));
        let mut load = Self { net, workspaces, watchers, progress, stop, workers, listeners, rng };
        let agents: Vec<_> = (0..pace.agents).map(|number| format!("agent-{number}")).collect();
        for name in WORKSPACES {
            load.add_workspace(&servers.replicas[0].server.root(), name, &agents).await;
        }
        for workspace in 0..WORKSPACES.len() {
            agents.iter().for_each(|agent| load.add_agent(workspace, agent.clone(), pace));
            (0..pace.agents.div_ceil(4)).for_each(|_| load.add_reader(workspace, agents.clone(), pace));
            for agent in [None, Some(agents[0].clone())] {
                let watcher = load.add_watcher(Watcher::new(load.client(workspace, None), agent));
                load.listeners.spawn(async move { watcher.reconnect_at_random().await });
            }
        }
        // One watcher on each replica never disconnects voluntarily, so a stream that an outage has stalled cannot go
        // unnoticed.
        for replica in 0..REPLICAS {
            let watcher = load.add_watcher(Watcher::new(load.client(0, Some(replica)), None));
            load.listeners.spawn(async move { watcher.stay_connected().await });
        }
        // This comes last, so that the first policy is applied during the workload, as the later ones are.
        load.client(0, None).apply_policy(0).await;
        load
    }

    /// Returns its index.
    pub async fn add_workspace(
        &mut self,
        root: &askd_testkit::Client,
        name: &str,
        agents: &[String],
    ) -> usize {
        let agents = agents.iter().map(String::as_str).chain([PROBE]).map(|agent| (agent, "agent"));
        let mut people = Vec::from_iter(agents.chain(OPERATORS.map(|who| (who, "operator"))));
        people.push((AUDITOR, "auditor"));
        if self.workspaces.is_empty() {
            people.extend(MEMBERS.map(|(who, _)| (who, "operator")));
            people.push((SECOND_KEY, "operator"));
            people.extend(POLICIES.map(|variant| (variant.admin, "admin")));
        }
        let mut keys = HashMap::new();
        for (who, role) in people {
            let groups = MEMBERS.iter().find(|member| member.0 == principal_of(who)).map(|member| member.1);
            let body = json!({"name": principal_of(who), "role": role, "groups": groups, "workspace": name});
            let create =
                async || Some(root.post("/v1/keys", &body).await.json["secret"].as_str()?.to_owned());
            keys.insert(who.to_owned(), wait_for("a key is made", create).await);
        }
        let (ops, policy_lock) = Default::default();
        self.workspaces.push(Arc::new(Workspace { name: name.to_owned(), keys, ops, policy_lock }));
        self.workspaces.len() - 1
    }

    pub fn client(&self, workspace: usize, replica: Option<usize>) -> Client {
        let (net, workspace) = (self.net.clone(), self.workspaces[workspace].clone());
        Client { net, workspace, replica, rng: self.rng.fork() }
    }

    fn add_watcher(&mut self, watcher: Watcher) -> Arc<Watcher> {
        let watcher = Arc::new(watcher);
        self.watchers.push(watcher.clone());
        watcher
    }

    fn add_agent(&mut self, workspace: usize, agent: String, pace: Pace) {
        let (client, rng) = (self.client(workspace, None), self.rng.fork());
        let (stop, progress) = (self.stop.clone(), self.progress.clone());
        self.workers.spawn(async move {
            let mut cases = Vec::new();
            while !stop.is_cancelled() {
                let Some(case) = cases.pop() else {
                    cases = Case::all(workspace == 0);
                    rng.shuffle(&mut cases);
                    continue;
                };
                if case.needs_lock_first() && client.net.pinned.lock().is_some() {
                    continue;
                }
                let running = progress.pause_lock.read().await;
                if Scenario::new(&client, &agent, rng.fork()).run(case).await {
                    progress.covered.lock().insert(case);
                }
                drop(running);
                progress.scenarios.fetch_add(1, Ordering::Relaxed);
                sleep(rng.millis(pace.pause_millis)).await;
            }
            // These asks stay pending, so that the final comparison of the watchers' maps with the list is not trivial.
            let scenario = Scenario::new(&client, &agent, rng);
            scenario.ask().await;
            if workspace == 0 {
                scenario.leave_undecided().await;
            }
        });
    }

    fn add_reader(&mut self, workspace: usize, agents: Vec<String>, pace: Pace) {
        let (client, rng, stop) = (self.client(workspace, None), self.rng.fork(), self.stop.clone());
        self.workers.spawn(async move {
            while !stop.is_cancelled() {
                scenarios::browse(&client, &agents[rng.below(agents.len())], &rng.fork()).await;
                sleep(rng.millis(pace.pause_millis + 20)).await;
            }
        });
    }

    /// Lets the scenarios in progress end, and holds back new ones until the guard is dropped.
    pub async fn pause(&self) -> OwnedRwLockWriteGuard<()> {
        self.progress.pause_lock.clone().write_owned().await
    }

    pub fn watchers(&self) -> usize {
        self.watchers.len()
    }

    /// The number of operations in [`WORKSPACES`], which leaves out those of floods.
    pub fn operations(&self) -> usize {
        self.workspaces[..WORKSPACES.len()].iter().map(|workspace| workspace.ops.lock().len()).sum()
    }

    /// Waits until more scenarios have ended and every watcher without a filter has had a new `resolved`.
    pub async fn until_progress(&self) {
        let counters = self.watchers.iter().filter(|watcher| watcher.agent.is_none()).map(|it| &it.resolved);
        let before: Vec<_> = counters.map(|count| (count, count.load(Ordering::Relaxed))).collect();
        let scenarios = self.progress.scenarios.load(Ordering::Relaxed);
        eventually("agents make progress", async || {
            self.progress.scenarios.load(Ordering::Relaxed) >= scenarios + 2
        })
        .await;
        for (count, before) in before {
            eventually("every watcher gets frames again", async || count.load(Ordering::Relaxed) > before)
                .await;
        }
    }

    /// Runs scenarios until every case has occurred, and some watcher has received a `resolved` that it had missed.
    pub async fn until_all_cases_occur(&self) {
        let client = self.client(0, None);
        let run = async |case| Scenario::new(&client, "agent-0", self.rng.fork()).run(case).await;
        let cover = async |case| {
            for _ in 0..200 {
                if self.progress.covered.lock().contains(&case) || run(case).await {
                    return;
                }
            }
            panic!("the case {case:?} never occurred");
        };
        join_all(Case::all(true).into_iter().map(cover)).await;
        eventually("a watcher catches up on what it missed", async || {
            self.watchers.iter().any(|watcher| watcher.has_caught_up.load(Ordering::Relaxed))
        })
        .await;
    }

    /// Lets the scenarios end, reads what the service holds, and waits for the watchers to catch up.
    pub async fn finish(&mut self) -> Vec<EndState> {
        self.stop.cancel();
        while let Some(ended) = self.workers.join_next().await {
            ended.expect("every client sees its work through");
        }
        self.listeners.shutdown().await;
        for watcher in self.watchers.clone() {
            self.listeners.spawn(async move { watcher.stay_connected().await });
        }

        let mut end_states = Vec::new();
        for workspace in 0..self.workspaces.len() {
            end_states.push(end_state::read(&self.client(workspace, None)).await);
        }
        for (workspace, end_state) in self.workspaces.iter().zip(&end_states) {
            let is_behind =
                |it: &Arc<Watcher>| it.position.load(Ordering::Relaxed) != end_state.events.len() as u64;
            // The checker reports a watcher that never catches up.
            poll(WAIT_TIMEOUT, async || (!self.watchers_of(workspace).any(is_behind)).then_some(())).await;
        }
        self.listeners.shutdown().await;
        end_states
    }

    /// Returns each workspace's history. Without `end_states` they can be saved but not checked.
    pub fn histories(&self, end_states: Vec<EndState>) -> Vec<History> {
        let mut end_states = end_states.into_iter();
        let history = |workspace: &Arc<Workspace>| History {
            workspace: workspace.name.clone(),
            ops: std::mem::take(&mut workspace.ops.lock()),
            watches: self.watchers_of(workspace).map(|watcher| watcher.watch()).collect(),
            end_state: end_states.next().unwrap_or_default(),
        };
        self.workspaces.iter().map(history).collect()
    }

    fn watchers_of(&self, workspace: &Workspace) -> impl Iterator<Item = &Arc<Watcher>> {
        self.watchers.iter().filter(|watcher| watcher.client.workspace.name == workspace.name)
    }
}
