//! Progress, on a real pseudo-terminal.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use nix::pty::openpty;

use super::*;

/// Runs a command with a terminal for its standard error. Returns what that shows, and standard output.
async fn on_terminal(mut command: Command) -> (String, String) {
    let pty = openpty(None, None).unwrap();
    let child = command.stderr(pty.slave).stdout(Stdio::piped()).spawn().unwrap();
    // The terminal's output ends only when this copy of its other end is closed too.
    drop(command);
    let (sender, shown) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let (mut terminal, mut buffer) = (File::from(pty.master), [0; 1024]);
        while let Ok(length @ 1..) = terminal.read(&mut buffer) {
            let _ = sender.send(String::from_utf8_lossy(&buffer[..length]).into_owned());
        }
    });
    let ended = tokio::task::spawn_blocking(|| child.wait_with_output());
    let output = within(WAIT_TIMEOUT.as_secs_f64(), "the command", ended).await.unwrap().unwrap();
    let mut text = String::new();
    eventually("the progress line is ended", async || {
        text.extend(shown.try_iter());
        text.ends_with('\n')
    })
    .await;
    assert!(output.status.success(), "{text}");
    (text, String::from_utf8(output.stdout).unwrap())
}

#[tokio::test]
async fn export_and_verify_redraw_one_line_of_progress_and_keep_it_out_of_their_output() {
    let (_app, auditor) = with_log().await;
    let file = Sandbox::file("");
    for (arguments, verb, lines) in [
        (&["export"][..], "Exported", 13),
        (&["export", "--output", &file], "Exported", 0),
        (&["verify", &file, "--public-key", &auditor.jwks], "Read", 3),
        (&["verify"], "Read", 3),
    ] {
        let (shown, stdout) = on_terminal(auditor.command(arguments)).await;
        assert!(shown.starts_with(&format!("\r{verb} 0 of 12 events (0%)")), "{shown:?}");
        assert!(shown.ends_with(&format!("\r{verb} 12 of 12 events (100%)\r\n")), "{shown:?}");
        assert_eq!((shown.matches('\n').count(), stdout.lines().count()), (1, lines), "{shown:?} {stdout}");
        assert!(!stdout.contains('\r'));
    }
}
