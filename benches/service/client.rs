//! The benchmark's client. It does as little as it can, so that it leaves the cores to what it measures.

use anyhow::{Context as _, Result, ensure};
use askd_testkit::{Connection, Server, SseBuffer, sse_field};

/// A stream of Server-Sent Events.
pub struct Stream {
    connection: Connection,
    buffer: SseBuffer,
    pub key: String,
    /// The id of its `ready` frame.
    pub ready_id: String,
    pub was_reset: bool,
}

impl Stream {
    /// Reads as far as `ready`, and also returns the number of asks in the snapshot.
    pub async fn open(replica: &Server, key: &str, query: &str) -> Result<(Self, usize)> {
        let mut connection = Connection::open(replica.port()).await?;
        connection.send(format_args!("GET /v1/stream{query}"), key, "").await?;
        connection.expect(200, &[]).await?;
        let (buffer, ready_id, was_reset, mut pending) = Default::default();
        let mut stream = Self { connection, buffer, key: key.to_owned(), ready_id, was_reset };
        loop {
            let frame = stream.next().await?;
            match sse_field(frame, "event") {
                Some("ready") => {
                    stream.ready_id = sse_field(frame, "id").context("no id")?.to_owned();
                    return Ok((stream, pending));
                }
                Some("reset") => stream.was_reset = true,
                event => pending += usize::from(event == Some("pending")),
            }
        }
    }

    async fn next(&mut self) -> Result<&str> {
        while !self.buffer.has_frame() {
            self.buffer.push(self.connection.read_chunk().await?);
        }
        self.buffer.next_frame().context("a malformed frame")
    }

    /// Checks that the next frame that is not a heartbeat is this event, for this ask.
    pub async fn expect(&mut self, event: &str, id: &str) -> Result<()> {
        loop {
            let frame = self.next().await?;
            let (got, data) =
                sse_field(frame, "event").zip(sse_field(frame, "data")).context("a malformed frame")?;
            if got != "heartbeat" {
                ensure!(got == event && data.contains(id), "wanted {event} {id}: {got} {data}");
                return Ok(());
            }
        }
    }
}

/// The keys of one workspace.
pub struct Keys {
    pub agent: String,
    pub operator: String,
    /// The text about its route that each new ask in this workspace must contain.
    pub route: &'static str,
    /// The action of the workspace's lifecycles.
    pub action: &'static str,
    /// Whether the workspace's policy allows that action, so that a lifecycle is one call.
    pub is_allowed_by_rule: bool,
}

impl Keys {
    pub async fn create(replica: &Server, workspace: usize) -> Self {
        let secret = async |role| replica.member(&format!("team-{workspace}"), role).await.secret;
        Self {
            agent: secret("agent").await,
            operator: secret("operator").await,
            route: r#""route":null"#,
            action: "shell",
            is_allowed_by_rule: false,
        }
    }
}
