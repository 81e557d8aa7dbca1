//! Clients that stop reading or send too slowly. The replica's timeouts for them are shortened to seconds.

use std::net::Ipv4Addr;
use std::time::Duration;

use askd_testkit::{Socket, WAIT_TIMEOUT, eventually, sleep, within};
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::probe::succeed;
use crate::run::Run;
use crate::workload::PROBE;

const STALLED_WATCHERS: usize = 64;
const SLOW_CLIENTS: usize = 200;
const ASKS: usize = 12;
const ASK_BYTES: usize = 128 << 10;

pub async fn stalled_watchers(run: &mut Run) -> String {
    let victim = run.victim();
    run.servers.replicas[victim].restart(&[("ASKD_SEND_TIMEOUT_SECONDS", "3")]).await;
    let (replica, client) = (&run.servers.replicas[victim], run.on(victim));
    let watchers = async || replica.server.metric("askd_watchers").await.unwrap() as usize;
    run.lifecycle(&client).await;

    let agent = replica.server.with_key(&client.workspace.keys[PROBE]);
    let mut stalled = Vec::new();
    for _ in 0..STALLED_WATCHERS {
        let mut socket = Socket::request(&replica.server, &agent, "GET /v1/stream", "").await;
        // This is its last read, so askd has to hold every later frame for it.
        socket.read_until("event: ready").await;
        stalled.push(socket);
    }
    assert!(watchers().await >= STALLED_WATCHERS, "the streams are not open");

    let before = replica.resident_mb();
    let mut peak = before;
    for _ in 0..ASKS {
        let large = run.new_ask().with("action", json!({"arguments": {"text": "x".repeat(ASK_BYTES)}}));
        succeed(&client, &large.request()).await;
        succeed(&client, &large.cancel()).await;
        peak = peak.max(replica.resident_mb());
    }
    run.load.until_progress().await;
    let growth = peak.max(replica.resident_mb()) - before;
    // Only the workload's own watchers may be left.
    eventually("the stalled watchers are dropped", async || watchers().await <= run.load.watchers()).await;
    drop(stalled);
    run.servers.replicas[victim].restart(&[]).await;

    let owed = (STALLED_WATCHERS * ASKS * ASK_BYTES) >> 20;
    let seen =
        format!("{STALLED_WATCHERS} were owed {owed} MB and dropped; the replica grew by {growth:.0} MB");
    if growth < owed as f64 / 3.0 { seen } else { run.fail(seen) }
}

/// Sends `at_once`, then a byte of `slowly` each second, and returns what arrived before the server hung up.
async fn send_slowly(port: u16, at_once: &str, slowly: &str) -> String {
    let (mut from, mut to) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.unwrap().into_split();
    to.write_all(at_once.as_bytes()).await.unwrap();
    let send = async {
        for byte in slowly.bytes() {
            let _ = to.write_all(&[byte]).await;
            sleep(Duration::from_secs(1)).await;
        }
    };
    let mut received = Vec::new();
    tokio::select! {
        _ = from.read_to_end(&mut received) => String::from_utf8_lossy(&received).into_owned(),
        () = send => panic!("the server waited for a whole request at a byte a second"),
    }
}

pub async fn slow_requests(run: &mut Run) -> String {
    let victim = run.victim();
    let timeouts = [("ASKD_HEADER_TIMEOUT_SECONDS", "3"), ("ASKD_BODY_TIMEOUT_SECONDS", "3")];
    run.servers.replicas[victim].restart(&timeouts).await;
    let (port, client) = (run.servers.replicas[victim].port.number, run.on(victim));
    run.lifecycle(&client).await;
    // It is not in the history, so the checker would report the ask if it were made.
    let body = String::from_utf8(run.new_ask().request().body.into()).unwrap();
    let head = Socket::head("POST /v1/asks", &client.workspace.keys[PROBE], body.len());

    let heads = join_all((0..SLOW_CLIENTS / 2).map(|_| send_slowly(port, "", &head)));
    let bodies = join_all((0..SLOW_CLIENTS / 2).map(|_| send_slowly(port, &head, &body)));
    let all = async { tokio::join!(heads, bodies, run.lifecycle(&client)) };
    let (heads, bodies, ()) = within(WAIT_TIMEOUT.as_secs_f64(), "hanging up on slow clients", all).await;
    for response in heads.iter().filter(|response| !response.is_empty()) {
        assert!(response.starts_with("HTTP/1.1 408"), "a slow head got {response:?}");
    }
    for response in &bodies {
        assert!(response.starts_with("HTTP/1.1 408"), "a slow body got {response:?}");
    }
    run.servers.replicas[victim].restart(&[]).await;
    format!("{} slow heads were hung up on, and {} slow bodies got a 408", heads.len(), bodies.len())
}
