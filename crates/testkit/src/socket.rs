//! A bare connection, for what an HTTP client would not do: stall, stop reading, or hang up.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::client::Client;
use crate::net::small_buffer_socket;
use crate::server::Server;
use crate::wait::{WAIT_TIMEOUT, within};

pub struct Socket(TcpStream);

impl Socket {
    /// Its buffers are small, so a test that reads nothing soon blocks the server's writes.
    pub async fn open(server: &Server) -> Self {
        Self(small_buffer_socket().unwrap().connect(([127, 0, 0, 1], server.port()).into()).await.unwrap())
    }

    /// A request's head, which promises a body of `length` bytes. `target` is like `GET /healthz`.
    pub fn head(target: &str, key: &str, length: usize) -> String {
        let headers = format!("host: askd\r\nauthorization: Bearer {key}\r\ncontent-length: {length}");
        format!("{target} HTTP/1.1\r\n{headers}\r\n\r\n")
    }

    /// Sends only a request's head.
    pub async fn begin(server: &Server, client: &Client, target: &str, length: usize) -> Self {
        let mut socket = Self::open(server).await;
        socket.send(&Self::head(target, &client.secret, length)).await;
        socket
    }

    /// Sends a whole request and reads nothing.
    pub async fn request(server: &Server, client: &Client, target: &str, body: &str) -> Self {
        let mut socket = Self::begin(server, client, target, body.len()).await;
        socket.send(body).await;
        socket
    }

    /// Returns false once the server has closed the connection.
    pub async fn send(&mut self, text: &str) -> bool {
        within(WAIT_TIMEOUT.as_secs_f64(), "sending", self.0.write_all(text.as_bytes())).await.is_ok()
    }

    /// Reads until `marker` has come.
    pub async fn read_until(&mut self, marker: &str) -> String {
        let mut received = Vec::new();
        while !String::from_utf8_lossy(&received).contains(marker) {
            let read = within(WAIT_TIMEOUT.as_secs_f64(), marker, self.0.read_buf(&mut received)).await;
            assert!(
                read.is_ok_and(|read| read > 0),
                "no {marker:?} in {}",
                String::from_utf8_lossy(&received)
            );
        }
        String::from_utf8_lossy(&received).into_owned()
    }

    /// Reads until the server closes or resets the connection.
    pub async fn read_to_end(&mut self) -> String {
        let mut received = Vec::new();
        let _ = within(WAIT_TIMEOUT.as_secs_f64(), "closing", self.0.read_to_end(&mut received)).await;
        String::from_utf8_lossy(&received).into_owned()
    }
}
