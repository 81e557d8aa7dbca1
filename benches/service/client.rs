//! The benchmark's client. It does as little as it can, so that it leaves the cores to what it measures.

use anyhow::{Context as _, Result, ensure};
use askd_testkit::{Connection, Server, SseBuffer, sse_field};

/// A stream of Server-Sent Events.
pub struct Stream {
    connection: Connection,
    buffer: SseBuffer,
}

impl Stream {
    /// Reads as far as `ready`, and also returns the number of asks in the snapshot.
    pub async fn open(replica: &Server, key: &str, query: &str) -> Result<(Self, usize)> {
        let mut connection = Connection::open(replica.port()).await?;
        connection.send(format_args!("GET /v1/stream{query}"), key, "").await?;
        connection.expect(200, &[]).await?;
        let (mut stream, mut pending) = (Self { connection, buffer: SseBuffer::default() }, 0);
        loop {
            match stream.next().await?.0 {
                "ready" => return Ok((stream, pending)),
                event => pending += usize::from(event == "pending"),
            }
        }
    }

    /// The next frame's event and data.
    async fn next(&mut self) -> Result<(&str, &str)> {
        while !self.buffer.has_frame() {
            self.buffer.push(self.connection.read_chunk().await?);
        }
        let fields = |frame| sse_field(frame, "event").zip(sse_field(frame, "data"));
        self.buffer.next_frame().and_then(fields).context("a malformed frame")
    }

    /// Checks that the next frame that is not a heartbeat is this event, for this ask.
    pub async fn expect(&mut self, event: &str, id: &str) -> Result<()> {
        loop {
            let (got, data) = self.next().await?;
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
}

impl Keys {
    pub async fn create(replica: &Server, workspace: usize) -> Self {
        let secret = async |role| replica.member(&format!("team-{workspace}"), role).await.secret;
        Self {
            agent: secret("agent").await,
            operator: secret("operator").await,
            route: r#""route":null"#,
            action: "shell",
        }
    }
}
