//! A process in a terminal of 80 by 24, and what a person would see there.

use std::fs::File;
use std::io::{Read as _, Write as _};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use askd_testkit::*;
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{FlowArg, Termios, tcflow, tcgetattr};
use parking_lot::Mutex;

pub struct Pty {
    process: Process,
    keyboard: File,
    terminal: OwnedFd,
    settings_at_start: Termios,
    output: Arc<Mutex<Vec<u8>>>,
}

impl Pty {
    pub fn start(mut command: Command) -> Self {
        let pair = openpty(&Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let settings_at_start = tcgetattr(&pair.slave).unwrap();
        let end = || pair.slave.try_clone().unwrap();
        let process = Process::spawn_with_own_stdio(command.stdin(end()).stdout(end()).stderr(end()));
        let (keyboard, output) = (File::from(pair.master), Arc::new(Mutex::new(Vec::new())));
        let (mut display, shared) = (keyboard.try_clone().unwrap(), output.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(read @ 1..) = display.read(&mut buffer) {
                shared.lock().extend(&buffer[..read]);
            }
        });
        Self { process, keyboard, terminal: pair.slave, settings_at_start, output }
    }

    /// Every byte that it has written.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.output.lock()).into_owned()
    }

    fn emulated(&self) -> vt100::Parser {
        let mut parser = vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0);
        parser.process(&self.output.lock());
        parser
    }

    /// The screen's rows. A line that the terminal wrapped is two rows.
    pub fn screen(&self) -> String {
        self.emulated().screen().rows(0, 80).collect::<Vec<_>>().join("\n")
    }

    /// Waits until the screen has all of `texts` at once.
    pub async fn until_shows(&self, texts: &[&str]) -> String {
        let has_all = |screen: &String| texts.iter().all(|text| screen.contains(text));
        let screen = poll(WAIT_TIMEOUT, async || Some(self.screen()).filter(has_all)).await;
        screen.unwrap_or_else(|| panic!("not all of {texts:?} came on the screen:\n{}", self.screen()))
    }

    pub fn press(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// Suspends or resumes the output. A write blocks meanwhile.
    pub fn flow(&self, action: FlowArg) {
        tcflow(&self.terminal, action).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill(self.process.pid(), signal).unwrap();
    }

    /// Waits for the end, and for the terminal to be as it was.
    pub async fn finish(&mut self) -> ExitStatus {
        let status = self.process.wait().await;
        assert_eq!(tcgetattr(&self.terminal).unwrap(), self.settings_at_start);
        eventually("the screen is given back", async || {
            let parser = self.emulated();
            let screen = parser.screen();
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        })
        .await;
        status
    }
}
