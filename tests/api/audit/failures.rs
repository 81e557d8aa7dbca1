//! The commands when the server, or what stands in front of it, fails.

use std::fs;

use nix::sys::signal::Signal;

use super::mock::{Behaviour, Mock, send};
use super::*;

fn auditor_of(mock: &Mock) -> Auditor {
    Auditor { url: mock.url.clone(), key: "askd_key".into(), jwks: String::new() }
}

/// A log of two events, in pages of one. An export copies without checking, so they need not be real.
fn serve(path: &str) -> Behaviour {
    let page = |seq: u8| json!({"items": [{"seq": seq}]});
    match path.split('&').next().unwrap() {
        "/v1/checkpoint" => {
            send("200 OK", json!({"workspace": "w", "seq": 2, "hash": "h", "checkpoint": "c"}))
        }
        "/v1/events?after=0" => send("200 OK", page(1)),
        "/v1/events?after=1" => send("200 OK", page(2)),
        _ => send("404 Not Found", ""),
    }
}

fn busy(status: &str) -> Behaviour {
    send(
        &format!("{status}\r\nretry-after: 0"),
        json!({"code": "unavailable", "detail": "Later\u{1b}[2K\u{202e}"}),
    )
}

#[tokio::test]
async fn an_export_rides_out_a_busy_server_and_a_broken_connection() {
    let mock = Mock::start(|path, count| match count {
        0 => busy("503 Service Unavailable"),
        2 => busy("429 Too Many Requests"),
        4 => Behaviour::HangUp,
        _ => serve(path),
    })
    .await;
    assert_eq!(auditor_of(&mock).export().await[1..], [r#"{"seq":1}"#, r#"{"seq":2}"#]);
    assert_eq!(mock.paths().len(), 6);
}

#[tokio::test]
async fn an_export_copies_events_that_a_parser_would_refuse() {
    const EVENTS: [&str; 2] = [
        r#"{"data":{"only":{"$serde_json::private::RawValue":"}\"{"}},"seq":1}"#,
        r#"{"seq":2,"data":{"seq":9,"seq":"\ud800"}}"#,
    ];
    let page = format!(r#"{{"more": {{"seq": 1}}, "items": [{}]}}"#, EVENTS.join(", "));
    let mock =
        Mock::start(move |path, count| if count == 0 { serve(path) } else { send("200 OK", &page) }).await;
    assert_eq!(auditor_of(&mock).export().await[1..], EVENTS);
}

#[tokio::test]
async fn an_export_that_gives_up_leaves_the_old_file_and_nothing_else() {
    let mock = Mock::start(|path, count| if count < 2 { serve(path) } else { busy("503 Busy") }).await;
    let file = Sandbox::file("old");
    Report(auditor_of(&mock).run(&["export", "--output", &file]).await).failed("(unavailable): Later");

    assert_eq!(mock.paths().len(), 2 + 6);
    assert_eq!(fs::read_to_string(&file).unwrap(), "old");
    assert_eq!(fs::read_dir(file.strip_suffix("file").unwrap()).unwrap().count(), 1);
}

#[tokio::test]
async fn an_export_that_is_stopped_half_way_leaves_nothing_under_its_name() {
    for (signal, files_left) in [(Signal::SIGINT, 0), (Signal::SIGTERM, 0), (Signal::SIGKILL, 1)] {
        let mock = Mock::start(|path, count| if count < 2 { serve(path) } else { Behaviour::Stall }).await;
        let folder = Sandbox::folder();
        let mut export =
            Process::spawn(auditor_of(&mock).command(&["export", "-o", "log"]).current_dir(&folder));
        eventually("the second page is asked for", async || mock.paths().len() == 3).await;
        export.signal(signal);

        assert!(!export.finish().await.status.success());
        assert_eq!(
            (folder.join("log").exists(), fs::read_dir(&folder).unwrap().count()),
            (false, files_left)
        );
    }
}

#[tokio::test]
async fn an_answer_that_is_not_askds_is_an_error_that_names_the_cause() {
    type Script = fn(&str, usize) -> Behaviour;
    let cases: [(Script, &str); 5] = [
        (|_, _| send("200 OK", "<html>Sign in</html>"), "no checkpoint"),
        (|_, _| send("404 Not Found", "<html>"), "404"),
        (|_, _| send("200 OK", " ".repeat(33 << 20)), "over the limit"),
        (|path, count| if count == 0 { serve(path) } else { send("200 OK", "{}") }, "no page of events"),
        (
            |path, count| serve(if count == 0 { path } else { "/v1/events?after=0" }),
            "seq 1 as coming after seq 1",
        ),
    ];
    for (script, cause) in cases {
        Report(auditor_of(&Mock::start(script).await).run(&["export"]).await).failed(cause);
    }
}

#[tokio::test]
async fn the_key_follows_no_redirect_and_goes_to_no_proxy_on_its_way_to_this_machine() {
    let elsewhere = Mock::start(|path, _| serve(path)).await;
    let moved = format!("307 Temporary Redirect\r\nlocation: {}/v1/checkpoint", elsewhere.url);
    let mock = Mock::start(move |_, _| send(&moved, "")).await;
    let mut command = auditor_of(&mock).command(&["checkpoint", "--url", &format!("{}/askd/", mock.url)]);
    command.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &elsewhere.url)));

    Report(Process::spawn(&mut command).finish().await).failed("redirects are not followed");
    assert_eq!((mock.paths(), elsewhere.paths()), (vec!["/askd/v1/checkpoint".to_owned()], vec![]));
}

#[tokio::test]
async fn plain_http_needs_no_certificates_on_the_machine() {
    let mock = Mock::start(|path, _| serve(path)).await;
    let mut command = auditor_of(&mock).command(&["checkpoint"]);
    command.env("SSL_CERT_FILE", Sandbox::file("")).env("SSL_CERT_DIR", Sandbox::folder());
    assert_eq!(parsed(&Process::spawn(&mut command).finish().await.success())["seq"], 2);
}

#[tokio::test]
async fn a_server_that_is_not_running_could_not_be_checked() {
    // The socket is bound and not listening, so the port refuses connections and nothing else can take it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    Auditor { url, key: "askd_key".into(), jwks: String::new() }.verify(&[]).await.failed("askd is running");
}
