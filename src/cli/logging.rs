//! The log goes to standard error, from a thread of its own, so that a slow reader never holds up a request.

use std::io::{self, BufWriter, IsTerminal as _, Stderr, Write};
use std::time::Duration;

use anyhow::Context as _;
use askd_server::commands::LogFormat;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt as _;
use tracing_subscriber::util::SubscriberInitExt as _;

/// Beyond this many unwritten lines, new ones are dropped.
const MAX_QUEUED_LINES: usize = 16_384;
const BATCH_INTERVAL: Duration = Duration::from_millis(20);

/// Sleeps after each flush, so that lines are written in batches. Otherwise every request would wake the
/// thread for its one line.
struct BatchedStderr(BufWriter<Stderr>);

impl Write for BatchedStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let had_lines = !self.0.buffer().is_empty();
        self.0.flush()?;
        if had_lines {
            std::thread::sleep(BATCH_INTERVAL);
        }
        Ok(())
    }
}

/// Lines are flushed when the guard is dropped.
pub(super) fn start(filter: &str, format: LogFormat) -> anyhow::Result<WorkerGuard> {
    let filter: Targets = filter.parse().context("ASKD_LOG must look like `info` or `warn,askd=debug`")?;
    // sqlx's pool holds only the connection that listens for notifications, and losing that needs no warning.
    let filter = filter.with_target("sqlx_core::pool", tracing::Level::ERROR);
    // Below this level, the exporter of traces would log the collector's URL and replies, which can hold a token.
    let filter = filter.with_target("opentelemetry", tracing::Level::WARN);
    // tungstenite would log whole frames from Slack, which hold an ask's text and URLs that need no token.
    let frames = ["tungstenite::protocol", "tungstenite::protocol::frame"];
    // The shell parser would log an agent's commands.
    let commands = ["tokenize", "parse", "arithmetic", "expansion"];
    let filter = filter.with_targets(frames.into_iter().chain(commands).map(|it| (it, LevelFilter::OFF)));
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(MAX_QUEUED_LINES)
        .finish(BatchedStderr(BufWriter::new(io::stderr())));
    let lines = tracing_subscriber::fmt::layer().with_writer(writer);
    let filtered = tracing_subscriber::registry().with(filter);
    let colour =
        io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    match format {
        LogFormat::Text => filtered.with(lines.with_ansi(colour).with_target(false)).try_init()?,
        LogFormat::Json => {
            filtered.with(lines.json().flatten_event(true).with_span_list(false)).try_init()?
        }
    }
    Ok(guard)
}
