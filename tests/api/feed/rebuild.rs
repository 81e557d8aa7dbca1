//! The property that the stream exists for: its frames, cut and resumed anywhere, rebuild the pending list.

use std::collections::BTreeMap;

use askd_testkit::*;

const QUERIES: [&str; 4] = ["", "binding.user=a", "action=x", "binding.user=b&action=y&agent=bot"];

struct Writers {
    agents: Vec<Client>,
    operators: Vec<Client>,
    asks: Vec<(Client, Ask)>,
    random: Random,
}

impl Writers {
    /// Sends one command to either replica. Many are refused, which must send no frame.
    async fn step(&mut self) {
        let random = &self.random;
        let (agent, operator) = (random.pick(&self.agents), random.pick(&self.operators));
        let binding = json!({"user": random.pick(&["a", "b"])});
        let choice = random.below(20);
        if choice < 10 || self.asks.is_empty() {
            let request =
                json!({"id": new_id(), "action": {"name": random.pick(&["x", "y"])}, "binding": binding});
            return self.asks.push((agent.clone(), agent.ask(request).await));
        }
        let (owner, ask) = random.pick(&self.asks[self.asks.len().saturating_sub(10)..]);
        let call = match choice {
            10..=12 => operator.approve(ask),
            13 | 14 => operator.deny(ask),
            15 | 16 => owner.consume(ask),
            17 => owner.cancel(ask),
            18 => operator.revoke(ask),
            _ => agent.post("/v1/asks/cancel", json!({"binding": binding})),
        };
        let reply = call.await;
        assert!([200, 409].contains(&reply.status), "{reply:?}");
    }
}

struct Reader {
    /// The same key, once for each replica.
    clients: [Client; 2],
    query: &'static str,
    view: View,
    random: Random,
}

impl Reader {
    async fn connect(&mut self) -> Stream {
        self.random.pick(&self.clients).resume(self.query, &self.view).await
    }

    /// Connects a few times, and hangs up after any number of frames: in a snapshot, a replay or live.
    async fn read_in_pieces(&mut self) {
        if self.random.one_in(4) {
            self.view.last_id = None;
        }
        for _ in 0..3 {
            let mut stream = self.connect().await;
            for _ in 0..self.random.below(6) {
                if tokio::time::timeout(Duration::from_millis(30), stream.next()).await.is_err() {
                    break;
                }
            }
            self.view = stream.view;
        }
    }

    async fn catch_up(&mut self) -> BTreeMap<String, Value> {
        let mut stream = self.connect().await;
        stream.until_ready().await;
        self.view = stream.view;
        self.view.pending.clone()
    }
}

#[tokio::test]
async fn a_stream_cut_and_resumed_anywhere_on_either_replica_rebuilds_the_pending_list() {
    let app = TestApp::start().await;
    let replica = app.replica().await;
    let both = |client: &Client| [client.clone(), client.on(&replica)];
    for seed in 1..=3 {
        let workspace = format!("seed-{seed}");
        let key = async |name, role, only: Value| {
            app.key(json!({"name": name, "role": role, "workspace": workspace, "only": only})).await
        };
        let (bot, other) = (key("bot", "agent", Value::Null).await, key("other", "agent", Value::Null).await);
        let operator = key("ops", "operator", Value::Null).await;
        let narrow = key("narrow", "auditor", json!({"user": "b"})).await;

        let mut writers = Writers {
            agents: [both(&bot), both(&other)].concat(),
            operators: both(&operator).to_vec(),
            asks: Vec::new(),
            random: Random::new(seed),
        };
        let views = QUERIES.map(|query| (&operator, query)).into_iter().chain([(&bot, ""), (&narrow, "")]);
        let mut readers: Vec<_> = views
            .zip(seed * 10..)
            .map(|((client, query), seed)| Reader {
                clients: both(client),
                query,
                view: View::default(),
                random: Random::new(seed),
            })
            .collect();
        let mut uncut = operator.on(&replica).watch("").await;

        for round in 0..10 {
            let writing = async {
                for _ in 0..10 {
                    writers.step().await;
                }
            };
            tokio::join!(
                writing,
                futures_util::future::join_all(readers.iter_mut().map(Reader::read_in_pieces))
            );
            for reader in &mut readers {
                let listed = reader.clients[0].pending(reader.query).await;
                assert_eq!(reader.catch_up().await, listed, "round {round}, filter {:?}", reader.query);
            }
        }
        let last = bot.ask(shell("last")).await;
        while uncut.next().await.data["id"] != last.id {}
        assert_eq!(uncut.view.pending, operator.pending("").await);
    }
}

#[tokio::test]
async fn a_snapshot_of_many_pages_taken_during_writes_ends_up_equal_to_the_list() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let asks = agent.ask_many(1100, shell("ls")).await;
    let writing = async {
        for ask in asks.iter().step_by(25) {
            operator.deny(ask).await.ok();
            agent.ask(shell("new")).await;
        }
        agent.ask(shell("last")).await
    };
    let (last, mut stream) = tokio::join!(writing, operator.watch(""));
    while !stream.view.pending.contains_key(&last.id) {
        stream.next().await;
    }
    assert!(stream.view.pending == operator.pending("").await);
}
