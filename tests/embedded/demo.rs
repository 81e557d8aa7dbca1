use std::fs;
use std::net::TcpListener;

use askd_testkit::{Ask, Client, Process, Value, assert_mentions, json, wait_for};

use crate::home::Home;
use crate::support::*;

struct Demo {
    process: Process,
    url: String,
    person: Client,
}

impl Demo {
    /// Starts it with the settings of a real service in its environment. It must ignore them.
    async fn start(home: &Home, listen: &str) -> Self {
        let mut command = home.askd(&["demo", "--listen", listen]);
        command.env("TMPDIR", home.folder("tmp", 0o755)).env("DATABASE_URL", "not a database");
        let mut process = spawn(command.env("ASKD_MAX_BODY_BYTES", "256").env("ASKD_PUBLIC_URL", "none"));
        process.wait_for("the demo begins", async |it| it.stdout().find("Ctrl-C")).await;
        let stdout = process.stdout();
        let setting = |name| stdout.split_whitespace().find_map(|word| word.strip_prefix(name)).unwrap();
        let (url, key) = (setting("ASKD_URL="), setting("ASKD_KEY="));
        assert_mentions(&stdout, &[&format!("{url}/login/link#")]);
        Self { process, url: url.into(), person: Client::new(url).with_key(key) }
    }

    /// Waits for the agent's next ask, answers it, and returns it.
    async fn answer(&self, agent: &str, answer: Value) -> Ask {
        let first =
            async || self.person.list(&format!("state=pending&agent={agent}")).await.into_iter().next();
        let ask = Ask::new(wait_for(&format!("{agent} asks"), first).await);
        self.person.answer(&ask, answer).await.ok();
        ask
    }
}

#[tokio::test]
async fn the_demos_agents_follow_up_on_denials_edits_choices_and_grants() {
    let home = Home::new();
    let demo = Demo::start(&home, "127.0.0.1:0").await;
    let approve = || json!({"decision": "approve"});
    let deny = || json!({"decision": "deny", "reason": "Too much.\u{1b}[2J"});

    for agent in ["builder", "coder", "planner"] {
        let (first, second) = (demo.answer(agent, deny()).await, demo.answer(agent, approve()).await);
        assert_ne!(first["action"], second["action"]);
        assert_mentions(second["detail"].as_str().unwrap(), &["Too much."]);
    }
    demo.answer("builder", json!({"decision": "approve", "grant": {"scope": "session"}})).await;
    demo.answer("support", json!({"decision": "approve", "arguments": {"amount": 120, "currency": "EUR"}}))
        .await;
    assert_mentions(&demo.answer("support", approve()).await["action"].to_string(), &["120 EUR"]);
    demo.answer(
        "deployer",
        json!({"decision": "approve", "answers": [{"header": "Region", "selected": ["Asia"]}]}),
    )
    .await;
    assert_eq!(demo.answer("deployer", approve()).await["action"]["arguments"]["region"], "Asia");

    eventually("the agents finish", async || demo.process.stdout().contains("The agents have finished"))
        .await;
    let consumed = demo.person.list("state=consumed").await;
    let outcomes: Vec<_> = consumed.iter().map(|ask| &ask["outcome"]["status"]).collect();
    assert_eq!(outcomes, ["succeeded"; 10]);
    let stdout = demo.process.stdout();
    assert_mentions(
        &stdout,
        &["denied by ops: Too much.", "thanks to a grant", "pretends to deploy to Asia"],
    );
    assert!(!stdout.contains('\u{1b}'));
}

#[tokio::test]
async fn the_demo_moves_off_a_taken_port_and_leaves_nothing_behind() {
    let (home, taken) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let taken = taken.local_addr().unwrap().to_string();
    let mut demo = Demo::start(&home, &taken).await;
    assert!(!demo.url.ends_with(&taken));
    eventually("all five have asked", async || demo.process.stdout().matches("asks: ").count() == 5).await;
    let leftovers = || fs::read_dir(home.path("tmp")).unwrap().count();
    assert_eq!(leftovers(), 1);

    terminate(&mut demo.process).await;
    assert_eq!((leftovers(), home.data.exists(), demo.process.stderr()), (0, false, String::new()));
}
