//! Request, approve and consume, as a client would send them, with every response checked.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use askd_testkit::{Connection, Server};
use futures_util::StreamExt as _;
use futures_util::stream::FuturesUnordered;
use uuid::Uuid;

use crate::client::Keys;
use crate::report::{Percentiles, Rate};
use crate::setup::Database;

pub const USERS: u128 = 100;
const WARM_UP: Duration = Duration::from_millis(500);

/// Runs the futures together on this thread.
pub async fn run_all<T>(work: impl Iterator<Item = impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    let mut running: FuturesUnordered<_> = work.collect();
    let mut results = Vec::new();
    while let Some(result) = running.next().await {
        results.push(result?);
    }
    Ok(results)
}

/// An ask with a random id, arguments of its own and three binding entries. The action `Bash` has a longer command, as
/// a coding agent would send, and a folder too.
pub struct Ask {
    pub id: String,
    /// The JSON members that a request and a consume share.
    claim: String,
}

impl Ask {
    pub fn new(action: &str) -> Self {
        let id = Uuid::new_v4();
        let (user, session, call) = (id.as_u128() % USERS, id.as_u128() % (USERS * 100), id.as_fields().0);
        let (before, folder) = match action {
            "Bash" => ("cd web && git status --short | head -20 && ", r#","cwd":"/home/dev/app""#),
            _ => ("", ""),
        };
        let claim = format!(
            r#""action":{{"name":"{action}","arguments":{{"command":"{before}rm -rf build/{call}"}},"effect":"execute"}},"binding":{{"user":"u-{user}","session":"s-{session}","call":"call_{call}"{folder}}}"#
        );
        Self { id: id.to_string(), claim }
    }

    /// An ask whose command has this many more bytes.
    pub fn padded(bytes: usize) -> Self {
        let ask = Self::new("shell");
        Self { claim: ask.claim.replacen("rm -rf", &format!("rm -rf{}", " ".repeat(bytes)), 1), ..ask }
    }

    pub async fn request(&self, connection: &mut Connection, keys: &Keys) -> Result<()> {
        let body = format!(
            r#"{{"id":"{}",{},"title":"Delete the build folder","ttl_seconds":7200}}"#,
            self.id, self.claim
        );
        connection.send("POST /v1/asks", &keys.agent, &body).await?;
        connection.expect(201, &[&self.id, r#""state":"pending""#, keys.route]).await.map(drop)
    }

    pub async fn approve(&self, connection: &mut Connection, keys: &Keys) -> Result<()> {
        connection
            .send(
                format_args!("POST /v1/asks/{}/answer", self.id),
                &keys.operator,
                r#"{"decision":"approve"}"#,
            )
            .await?;
        connection.expect(200, &[&self.id, r#""state":"approved""#, r#""replayed":false"#]).await.map(drop)
    }

    pub async fn send_consume(&self, connection: &mut Connection, keys: &Keys, query: &str) -> Result<()> {
        let body = format!(r#"{{{},"attempt":"{}"}}"#, self.claim, Uuid::new_v4());
        connection.send(format_args!("POST /v1/asks/{}/consume{query}", self.id), &keys.agent, &body).await
    }

    pub async fn expect_receipt(&self, connection: &mut Connection) -> Result<()> {
        connection
            .expect(200, &[&self.id, r#""state":"consumed""#, r#""receipt":"ey"#, r#""replayed":false"#])
            .await
            .map(drop)
    }

    /// Requests an ask that a rule allows, and consumes it in the same call.
    async fn run_allowed(&self, connection: &mut Connection, keys: &Keys) -> Result<()> {
        let (id, claim, attempt) = (&self.id, &self.claim, Uuid::new_v4());
        let body = format!(
            r#"{{"id":"{id}",{claim},"title":"Delete the build folder","consume":{{"attempt":"{attempt}"}}}}"#
        );
        connection.send("POST /v1/asks", &keys.agent, &body).await?;
        connection.expect(201, &[id, r#""state":"consumed""#, r#""receipt":"ey"#, keys.route]).await.map(drop)
    }

    pub async fn run_lifecycle(&self, connection: &mut Connection, keys: &Keys) -> Result<()> {
        if keys.is_allowed_by_rule {
            return self.run_allowed(connection, keys).await;
        }
        self.request(connection, keys).await?;
        self.approve(connection, keys).await?;
        self.send_consume(connection, keys, "").await?;
        self.expect_receipt(connection).await
    }
}

/// Replicas on one database, and a count of what has been sent to them.
pub struct Service<'a> {
    pub replicas: Vec<Server>,
    pub workspaces: Vec<Keys>,
    pub database: Database<'a>,
    consumed: Cell<usize>,
    pending: Cell<usize>,
}

impl<'a> Service<'a> {
    pub async fn start(database: Database<'a>, replicas: usize, workspaces: usize) -> Result<Self> {
        let (mut servers, mut keys) = (Vec::new(), Vec::new());
        for _ in 0..replicas {
            servers.push(database.replica().await?);
        }
        for workspace in 0..workspaces {
            keys.push(Keys::create(&servers[0], workspace).await);
        }
        Ok(Self {
            replicas: servers,
            workspaces: keys,
            database,
            consumed: Cell::new(0),
            pending: Cell::new(0),
        })
    }

    /// Each connection runs one lifecycle after another, and cycles through the workspaces.
    pub async fn run(&self, connections: usize, time: Duration) -> Result<Rate> {
        let counted_from = Instant::now() + WARM_UP;
        let client = async |number: usize| {
            let mut connection = Connection::open(self.replicas[number % self.replicas.len()].port()).await?;
            let mut times = Vec::new();
            for keys in self.workspaces.iter().cycle().skip(number) {
                let began = Instant::now();
                Ask::new(keys.action).run_lifecycle(&mut connection, keys).await?;
                self.consumed.update(|count| count + 1);
                match Instant::now().checked_duration_since(counted_from) {
                    Some(elapsed) if elapsed >= time => break,
                    Some(_) => times.push(began.elapsed()),
                    None => {}
                }
            }
            Ok(times)
        };
        let times = run_all((0..connections).map(client)).await?.concat();
        Ok(Rate { per_second: times.len() as f64 / time.as_secs_f64(), latency: Percentiles::of(times) })
    }

    /// Adds this many consumed asks, with a pending one after every tenth.
    pub async fn fill(&self, ended: usize) -> Result<()> {
        let begun = Cell::new(0_usize);
        let client = async |_| {
            let mut connection = Connection::open(self.replicas[0].port()).await?;
            while begun.get() < ended {
                if begun.replace(begun.get() + 1).is_multiple_of(10) {
                    Ask::new("shell").request(&mut connection, &self.workspaces[0]).await?;
                    self.pending.update(|count| count + 1);
                }
                Ask::new("shell").run_lifecycle(&mut connection, &self.workspaces[0]).await?;
                self.consumed.update(|count| count + 1);
            }
            Ok(())
        };
        run_all((0..256).map(client)).await.map(drop)
    }

    /// Checks that the database holds exactly what was acknowledged.
    pub fn check_rows(&self) -> Result<()> {
        let (consumed, pending) = (self.consumed.get(), self.pending.get());
        let tables = ["asks", "asks WHERE state = 'consumed'", "events WHERE type LIKE 'ask.%'"];
        for (from, expected) in tables.into_iter().zip([consumed + pending, consumed, 3 * consumed + pending])
        {
            let found = self.database.count(from)?;
            ensure!(found == expected, "{from}: {found} rows, not {expected}");
        }
        Ok(())
    }
}
