//! Running a command on the async runtime, with logging.

use anyhow::{Context as _, Result};
use askd_server::commands::LogFormat;

use super::logging;

/// Runs a command that logs only warnings.
pub(super) fn run<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    run_with_log("warn", LogFormat::Text, command)
}

/// Runs a command on this thread alone and with no log, which makes it quicker to start.
pub(super) fn run_briefly<T>(command: impl Future<Output = T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start the async runtime")?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    Ok(result)
}

pub(super) fn run_with_log<T>(
    filter: &str,
    format: LogFormat,
    command: impl Future<Output = Result<T>>,
) -> Result<T> {
    let _flush_on_drop = logging::start(filter, format)?;
    let runtime = tokio::runtime::Runtime::new().context("cannot start the async runtime")?;
    let result = runtime.block_on(command);
    // Any task that is still running is waiting for a peer that would not finish, so it is not waited for.
    runtime.shutdown_background();
    result
}
