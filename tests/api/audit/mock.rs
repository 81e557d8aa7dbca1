//! A mock server, or a mock proxy in front of one, that misbehaves.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

pub(super) enum Behaviour {
    /// The rest of the status line with any more headers, and the body.
    Send(String, String),
    HangUp,
    Stall,
}

pub(super) fn send(status: &str, body: impl ToString) -> Behaviour {
    Behaviour::Send(status.to_owned(), body.to_string())
}

pub(super) struct Mock {
    pub(super) url: String,
    paths: Arc<Mutex<Vec<String>>>,
    _task: AbortOnDropHandle<()>,
}

impl Mock {
    /// `script` gets each request's path, and how many requests came before it.
    pub(super) async fn start(script: impl Fn(&str, usize) -> Behaviour + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let paths = Arc::new(Mutex::new(Vec::new()));
        let seen = paths.clone();
        let task = tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (mut socket, mut head) = (BufReader::new(socket), String::new());
                while socket.read_line(&mut head).await.is_ok_and(|length| length > "\r\n".len()) {}
                let path = head.split(' ').nth(1).unwrap_or_default();
                let behaviour = script(path, seen.lock().len());
                seen.lock().push(path.to_owned());
                match behaviour {
                    Behaviour::Send(status, body) => {
                        let headers = format!("connection: close\r\ncontent-length: {}", body.len());
                        let response = format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}");
                        let _ = socket.write_all(response.as_bytes()).await;
                    }
                    Behaviour::HangUp => {}
                    Behaviour::Stall => std::future::pending().await,
                }
            }
        });
        Self { url, paths, _task: AbortOnDropHandle::new(task) }
    }

    pub(super) fn paths(&self) -> Vec<String> {
        self.paths.lock().clone()
    }
}
