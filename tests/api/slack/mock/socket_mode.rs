//! The mock's end of Socket Mode.

use askd_testkit::*;
use futures_util::{SinkExt as _, StreamExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};

use super::web_api::Shared;

/// What a test can make a socket do.
pub enum SocketCommand {
    Send(String),
    /// Stay open, and read nothing, pings included.
    StopReading,
    Drop,
}

struct TicketCheck(Shared);

impl Callback for TicketCheck {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        let tickets = &mut self.0.lock().tickets;
        let Some(at) = tickets.iter().position(|path| *path == request.uri().to_string()) else {
            return Err(Response::builder().status(401).body(None).unwrap());
        };
        tickets.remove(at);
        Ok(response)
    }
}

pub async fn serve(listener: TcpListener, state: Shared) {
    let mut sockets = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        sockets.spawn(hold(stream, state.clone()));
    }
}

async fn hold(stream: TcpStream, state: Shared) -> Option<()> {
    let mut socket = tokio_tungstenite::accept_hdr_async(stream, TicketCheck(state.clone())).await.ok()?;
    let hello = json!({
        "type": "hello",
        "num_connections": 1,
        "connection_info": {"app_id": "A0APP"},
        "debug_info": {"host": "mock", "approximate_connection_time": 3600},
    });
    socket.send(Message::text(hello.to_string())).await.ok()?;
    let (sender, mut commands) = mpsc::unbounded_channel();
    state.lock().sockets.push(sender);
    let mut pings = 0;
    loop {
        tokio::select! {
            command = commands.recv() => match command? {
                SocketCommand::Send(text) => socket.send(Message::text(text)).await.ok()?,
                SocketCommand::StopReading => std::future::pending().await,
                SocketCommand::Drop => return None,
            },
            frame = socket.next() => match frame?.ok()? {
                Message::Text(text) => {
                    let acknowledgement: Value = serde_json::from_str(&text).unwrap();
                    state.lock().acknowledged.push(acknowledgement["envelope_id"].text().to_owned());
                }
                Message::Ping(_) => {
                    pings += 1;
                    let mut state = state.lock();
                    state.most_pings = state.most_pings.max(pings);
                }
                _ => {}
            },
        }
    }
}
