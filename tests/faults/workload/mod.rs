//! The clients of one run: in each of two workspaces, agents, operators who browse, and watchers.
//! The first workspace has a policy, which keeps changing, and the second has none.

mod client;
mod ending;
pub mod errand;
mod stories;
mod watcher;
pub mod wire;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use askd_testkit::{Random, WAIT_TIMEOUT, eventually, poll, sleep, wait_for};
pub use client::{Client, Net, Workspace};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::json;
use stories::{Plot, Story};
use tokio::sync::{OwnedRwLockWriteGuard, RwLock};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use watcher::Watcher;

use crate::history::{Ending, History};
use crate::policies::{EDITIONS, MEMBERS};
use crate::rig::{REPLICAS, Rig};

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
    /// In each workspace.
    pub agents: usize,
    /// The most that a client rests between two stories.
    pub rest_millis: usize,
}

#[derive(Default)]
struct Progress {
    stories: AtomicUsize,
    /// The plots that have come to their point.
    reached: Mutex<BTreeSet<Plot>>,
    /// Shared by the stories in progress.
    stage: Arc<RwLock<()>>,
}

pub struct Workload {
    pub net: Arc<Net>,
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
    pub async fn start(rig: &Rig, pace: Pace, rng: Random) -> Self {
        let (workspaces, watchers, progress, stop, workers, listeners) = Default::default();
        let net = Arc::new(Net::new(rig.ports()));
        let mut load = Self { net, workspaces, watchers, progress, stop, workers, listeners, rng };
        let agents: Vec<_> = (0..pace.agents).map(|number| format!("agent-{number}")).collect();
        for name in WORKSPACES {
            load.add_workspace(&rig.replicas[0].server.root(), name, &agents).await;
        }
        for workspace in 0..WORKSPACES.len() {
            agents.iter().for_each(|agent| load.add_agent(workspace, agent.clone(), pace));
            (0..pace.agents.div_ceil(4)).for_each(|_| load.add_browser(workspace, agents.clone(), pace));
            for agent in [None, Some(agents[0].clone())] {
                let watcher = load.add_watcher(Watcher::new(load.client(workspace, None), agent));
                load.listeners.spawn(async move { watcher.roam().await });
            }
        }
        // One on each replica never leaves by choice, so a stream that an outage has stalled cannot go unnoticed.
        for replica in 0..REPLICAS {
            let watcher = load.add_watcher(Watcher::new(load.client(0, Some(replica)), None));
            load.listeners.spawn(async move { watcher.stay().await });
        }
        // Only now, so that the first policy meets work under way as the later ones do.
        load.client(0, None).enact(0).await;
        load
    }

    /// Gives its index.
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
            people.extend(EDITIONS.map(|edition| (edition.admin, "admin")));
        }
        let mut keys = HashMap::new();
        for (who, role) in people {
            let groups = MEMBERS.iter().find(|member| member.0 == principal_of(who)).map(|member| member.1);
            let body = json!({"name": principal_of(who), "role": role, "groups": groups, "workspace": name});
            let create =
                async || Some(root.post("/v1/keys", &body).await.json["secret"].as_str()?.to_owned());
            keys.insert(who.to_owned(), wait_for("a key is made", create).await);
        }
        let (ops, amending) = Default::default();
        self.workspaces.push(Arc::new(Workspace { name: name.to_owned(), keys, ops, amending }));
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
            let mut plots = Vec::new();
            while !stop.is_cancelled() {
                let Some(plot) = plots.pop() else {
                    plots = Plot::all(workspace == 0);
                    rng.shuffle(&mut plots);
                    continue;
                };
                let playing = progress.stage.read().await;
                if Story::new(&client, &agent, rng.fork()).play(plot).await {
                    progress.reached.lock().insert(plot);
                }
                drop(playing);
                progress.stories.fetch_add(1, Ordering::Relaxed);
                sleep(rng.millis(pace.rest_millis)).await;
            }
            // Left pending, so that the last comparison of maps and list is not of two empty things.
            let story = Story::new(&client, &agent, rng);
            story.ask().await;
            if workspace == 0 {
                story.leave_undecided().await;
            }
        });
    }

    fn add_browser(&mut self, workspace: usize, agents: Vec<String>, pace: Pace) {
        let (client, rng, stop) = (self.client(workspace, None), self.rng.fork(), self.stop.clone());
        self.workers.spawn(async move {
            while !stop.is_cancelled() {
                stories::browse(&client, &agents[rng.below(agents.len())], &rng.fork()).await;
                sleep(rng.millis(pace.rest_millis + 20)).await;
            }
        });
    }

    /// Lets the stories in progress end, and holds back new ones until the guard is dropped.
    pub async fn pause(&self) -> OwnedRwLockWriteGuard<()> {
        self.progress.stage.clone().write_owned().await
    }

    pub fn watchers(&self) -> usize {
        self.watchers.len()
    }

    /// In [`WORKSPACES`], which leaves out floods.
    pub fn operations(&self) -> usize {
        self.workspaces[..WORKSPACES.len()].iter().map(|workspace| workspace.ops.lock().len()).sum()
    }

    /// Waits until more stories have ended and every watcher without a filter has had a new `resolved`.
    pub async fn until_it_moves(&self) {
        let counters = self.watchers.iter().filter(|watcher| watcher.agent.is_none()).map(|it| &it.resolved);
        let before: Vec<_> = counters.map(|count| (count, count.load(Ordering::Relaxed))).collect();
        let stories = self.progress.stories.load(Ordering::Relaxed);
        eventually("agents go on", async || self.progress.stories.load(Ordering::Relaxed) >= stories + 2)
            .await;
        for (count, before) in before {
            eventually("every watcher gets frames again", async || count.load(Ordering::Relaxed) > before)
                .await;
        }
    }

    /// Plays on until every plot has come to its point, and some watcher has got a `resolved` that it had missed.
    pub async fn until_varied(&self) {
        let client = self.client(0, None);
        let play = async |plot| Story::new(&client, "agent-0", self.rng.fork()).play(plot).await;
        let reach = async |plot| {
            for _ in 0..200 {
                if self.progress.reached.lock().contains(&plot) || play(plot).await {
                    return;
                }
            }
            panic!("no story of the plot {plot:?} came to its point");
        };
        join_all(Plot::all(true).into_iter().map(reach)).await;
        eventually("a watcher catches up on what it missed", async || {
            self.watchers.iter().any(|watcher| watcher.has_caught_up.load(Ordering::Relaxed))
        })
        .await;
    }

    /// Lets the stories end, reads what the service holds, and gives the watchers time to get there.
    pub async fn wind_down(&mut self) -> Vec<Ending> {
        self.stop.cancel();
        while let Some(ended) = self.workers.join_next().await {
            ended.expect("every client sees its work through");
        }
        self.listeners.shutdown().await;
        for watcher in self.watchers.clone() {
            self.listeners.spawn(async move { watcher.stay().await });
        }

        let mut endings = Vec::new();
        for workspace in 0..self.workspaces.len() {
            endings.push(ending::read(&self.client(workspace, None)).await);
        }
        for (workspace, ending) in self.workspaces.iter().zip(&endings) {
            let is_behind =
                |it: &Arc<Watcher>| it.place.load(Ordering::Relaxed) != ending.events.len() as u64;
            // The checker reports a watcher that never catches up.
            poll(WAIT_TIMEOUT, async || (!self.watchers_of(workspace).any(is_behind)).then_some(())).await;
        }
        self.listeners.shutdown().await;
        endings
    }

    /// One for each workspace. Without `endings` they cannot be checked, only saved.
    pub fn histories(&self, endings: Vec<Ending>) -> Vec<History> {
        let mut endings = endings.into_iter();
        let history = |workspace: &Arc<Workspace>| History {
            workspace: workspace.name.clone(),
            ops: std::mem::take(&mut workspace.ops.lock()),
            watches: self.watchers_of(workspace).map(|watcher| watcher.watch()).collect(),
            ending: endings.next().unwrap_or_default(),
        };
        self.workspaces.iter().map(history).collect()
    }

    fn watchers_of(&self, workspace: &Workspace) -> impl Iterator<Item = &Arc<Watcher>> {
        self.watchers.iter().filter(|watcher| watcher.client.workspace.name == workspace.name)
    }
}
