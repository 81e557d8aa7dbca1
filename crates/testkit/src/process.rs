//! A child process whose output is kept, and which is stopped when dropped.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;

use crate::wait::{WAIT_TIMEOUT, poll};

/// How long a dropped process has to obey its stop signal before it is killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Process {
    child: Child,
    stdout: Capture,
    stderr: Capture,
    timeout: Duration,
    stop_signal: Signal,
    leads_group: bool,
}

/// The exit status and the output of a process that has ended.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with_own_stdio(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    /// Starts it in a new process group, as a shell starts a job. Dropping it stops the whole group.
    pub fn spawn_group(command: &mut Command) -> Self {
        let mut process = Self::spawn(command.process_group(0).stdin(Stdio::null()));
        process.leads_group = true;
        process
    }

    /// Leaves the standard streams as `command` has set them, and keeps the output of those that are pipes.
    pub fn spawn_with_own_stdio(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let (stdout, stderr) = (Capture::of(child.stdout.take()), Capture::of(child.stderr.take()));
        Self {
            child,
            stdout,
            stderr,
            timeout: WAIT_TIMEOUT,
            stop_signal: Signal::SIGKILL,
            leads_group: false,
        }
    }

    /// Sets how long the methods that wait for it do so.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the signal that it gets when it is dropped, so that it can clean up.
    pub fn with_stop_signal(mut self, signal: Signal) -> Self {
        self.stop_signal = signal;
        self
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn stdout(&self) -> String {
        self.stdout.text.lock().clone()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text.lock().clone()
    }

    /// The rest of the first line of standard output that starts with `prefix`.
    pub fn line_after(&self, prefix: &str) -> Option<String> {
        self.stdout().lines().find_map(|line| Some(line.strip_prefix(prefix)?.to_owned()))
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&mut self, signal: Signal) {
        // Once it has been reaped, its id may be another process's.
        if self.is_running() {
            kill(self.pid(), signal).unwrap();
        }
    }

    /// Waits until `check` returns a value. Fails at once if the process ends first.
    pub async fn wait_for<T>(&mut self, what: &str, mut check: impl AsyncFnMut(&Self) -> Option<T>) -> T {
        let found = poll(self.timeout, async || {
            assert!(self.is_running(), "the process ended before {what}: {:#?}", self.finish().await);
            check(self).await
        });
        found.await.unwrap_or_else(|| panic!("gave up waiting until {what}"))
    }

    /// Waits for it to end. Its children may still be running.
    pub async fn wait(&mut self) -> ExitStatus {
        poll(self.timeout, async || self.child.try_wait().unwrap()).await.expect("the process ends")
    }

    /// Waits for it to end, and for it and its children to close their output.
    pub async fn finish(&mut self) -> Output {
        let status = self.wait().await;
        let is_read = || self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
        poll(self.timeout, async || is_read().then_some(())).await.expect("the process closes its output");
        Output { status, stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Sends `signal`, and then does what [`Self::finish`] does.
    pub async fn stop(&mut self, signal: Signal) -> Output {
        self.signal(signal);
        self.finish().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for signal in [self.stop_signal, Signal::SIGKILL] {
            if self.is_running() {
                let _ = if self.leads_group { killpg(self.pid(), signal) } else { kill(self.pid(), signal) };
            }
            let began = Instant::now();
            while self.is_running() && began.elapsed() < STOP_TIMEOUT {
                thread::sleep(Duration::from_millis(2));
            }
        }
        if thread::panicking() {
            let log = self.stderr();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(15)..].join("\n");
            eprintln!("--- the end of process {}'s stderr ---\n{tail}", self.pid());
        }
    }
}

/// Runs a program to its end on this thread, and returns its standard output, trimmed.
pub fn run_blocking(command: &mut Command) -> anyhow::Result<String> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

impl Output {
    /// Asserts exit code 0, and returns stdout, trimmed.
    #[track_caller]
    pub fn success(&self) -> String {
        assert!(self.status.success(), "expected success: {self:#?}");
        self.stdout.trim().to_owned()
    }

    /// Asserts an orderly failure whose message holds `cause`, in any letter case.
    #[track_caller]
    pub fn failure(&self, cause: &str) {
        assert!(self.status.code().is_some_and(|code| code != 0), "expected a failure: {self:#?}");
        assert!(!self.stderr.contains("panicked"), "it panicked: {self:#?}");
        assert!(self.stderr.to_lowercase().contains(&cause.to_lowercase()), "no {cause:?} in {self:#?}");
    }
}

struct Capture {
    text: Arc<Mutex<String>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn of(pipe: Option<impl Read + Send + 'static>) -> Self {
        let text = Arc::new(Mutex::new(String::new()));
        let shared = text.clone();
        let reader = thread::spawn(move || {
            let Some(pipe) = pipe else { return };
            let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
            while pipe.read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
                shared.lock().push_str(&String::from_utf8_lossy(&line));
                line.clear();
            }
        });
        Self { text, reader }
    }
}
