//! One run: start the servers and the clients, inject faults one after another, and judge the history.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::time::{Duration, Instant};

use askd_testkit::Random;
use futures_util::FutureExt;

use crate::check::check;
use crate::history::{History, Op, Tag};
use crate::inject::Fault;
use crate::servers::Servers;
use crate::workload::{Pace, WORKSPACES, Workload};

pub struct Plan {
    pub name: &'static str,
    pub pace: Pace,
    /// How long an overload is watched, once it has built up.
    pub overload_time: Duration,
}

pub struct Run {
    pub load: Workload,
    pub servers: Servers,
    pub rng: Random,
    pub overload_time: Duration,
    began: Instant,
    injected: Vec<Fault>,
    failures: Vec<String>,
}

/// The results of a run.
pub struct Record {
    name: &'static str,
    seed: u64,
    pub histories: Vec<History>,
    /// What went wrong while it ran, apart from anything that the checker finds.
    pub failures: Vec<String>,
    logs: String,
}

pub fn setting(name: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number"));
    std::env::var(name).map_or(default, parse)
}

impl Plan {
    /// A run that is light enough for two of them to share two cores with debug builds.
    pub fn short(name: &'static str) -> Self {
        Self { name, pace: Pace { agents: 2, pause_millis: 400 }, overload_time: Duration::from_secs(3) }
    }

    pub fn run(self, faults: &[Fault]) -> Record {
        self.run_script(async |run| run.inject(faults).await)
    }

    pub fn run_script(self, script: impl AsyncFnOnce(&mut Run)) -> Record {
        let seed = setting("ASKD_FAULTS_SEED", 1);
        println!("{}: seed {seed}", self.name);
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        runtime.unwrap().block_on(async {
            let rng = Random::new(seed ^ Tag::of(self.name).0);
            let servers = Servers::start().await;
            let load = Workload::start(&servers, self.pace, rng.fork()).await;
            let (began, injected, failures) = (Instant::now(), Vec::new(), Vec::new());
            let mut run =
                Run { load, servers, rng, overload_time: self.overload_time, began, injected, failures };

            let whole = async {
                run.load.until_progress().await;
                script(&mut run).await;
                run.load.until_all_cases_occur().await;
                run.load.finish().await
            };
            let end_states = AssertUnwindSafe(whole).catch_unwind().await.unwrap_or_else(|panic| {
                let cause = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                run.fail(format!("the run stopped: {}", cause.unwrap_or("a panic")));
                Vec::new()
            });

            let mut logs = format!("--- PostgreSQL, since its last start\n{}", run.servers.postgres.log());
            for (name, log) in run.servers.replicas.iter().map(|replica| (&replica.name, replica.log())) {
                run.failures.extend(log.contains("panicked").then(|| format!("{name} panicked")));
                logs += &format!("--- {name}\n{log}");
            }
            let histories = run.load.histories(end_states);
            summarise(&run, &histories[..WORKSPACES.len()]);
            Record { name: self.name, seed, histories, failures: std::mem::take(&mut run.failures), logs }
        })
    }
}

impl Run {
    pub async fn inject(&mut self, faults: &[Fault]) {
        for fault in faults {
            self.injected.push(*fault);
            let seen = fault.inject(self).await;
            println!("{:6.1} s  {fault:?}: {seen}", self.began.elapsed().as_secs_f64());
        }
    }

    /// Fails the run, and lets it go on to find more.
    pub fn fail(&mut self, what: String) -> String {
        let fault = self.injected.last().map_or("the start".to_owned(), |fault| format!("{fault:?}"));
        self.failures.push(format!("after {fault}: {what}"));
        format!("FAILED: {what}")
    }
}

fn summarise(run: &Run, histories: &[History]) {
    let sum = |count: &dyn Fn(&History) -> usize| histories.iter().map(count).sum::<usize>();
    let ops = |test: fn(&Op) -> bool| sum(&|history| history.ops.iter().filter(|op| test(op)).count());
    let events = |kind: &str| {
        let start = format!(r#""type":"{kind}"#);
        sum(&|history| history.end_state.events.iter().filter(|event| event.contains(&start)).count())
    };
    println!(
        "{} faults in {:.0} s: {} operations, {} with an unknown outcome; \
         {} asks, {} policies, {} votes short of a count, {} events, {} frames",
        run.injected.len(),
        run.began.elapsed().as_secs_f64(),
        ops(|_| true),
        ops(Op::is_unknown),
        sum(&|history| history.end_state.asks.len()),
        events("policy.applied"),
        events("ask.voted"),
        sum(&|history| history.end_state.events.len()),
        sum(&|history| history.watches.iter().map(|watch| watch.frames.len()).sum()),
    );
}

impl Record {
    /// Panics, with the seed and the place of the saved history, unless all went well and the checker finds nothing.
    pub fn assert_passed(&self) {
        let mut failures = self.failures.clone();
        // A run that stopped early has no end state to check against, and has failed already.
        for history in
            self.histories.iter().filter(|it| self.failures.is_empty() || !it.end_state.events.is_empty())
        {
            let findings = check(history);
            failures.extend((!findings.is_empty()).then(|| format!("in {}:\n{findings}", history.workspace)));
        }
        if failures.is_empty() {
            return println!("the checker found nothing");
        }
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("faults-{}-{}", self.name, self.seed));
        let saved = self.save(&path).map_or_else(
            |error| format!("The history could not be saved: {error}"),
            |()| format!("The history and the servers' logs are in {}", path.display()),
        );
        panic!("{}\n\nThe seed was ASKD_FAULTS_SEED={}. {saved}", failures.join("\n"), self.seed);
    }

    fn save(&self, folder: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join("servers.log"), &self.logs)?;
        let mut file = BufWriter::new(File::create(folder.join("history"))?);
        self.histories.iter().try_for_each(|history| history.write(&mut file))?;
        file.flush()
    }
}
