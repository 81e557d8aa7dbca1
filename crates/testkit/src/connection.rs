//! Just enough HTTP/1.1 to generate load. A full client would use as much CPU as the server does.

use std::fmt::Display;
use std::io::Write as _;
use std::net::Ipv4Addr;

use anyhow::{Context as _, Result, ensure};
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpStream;

pub struct RawResponse<'a> {
    pub status: u16,
    pub has_retry_after: bool,
    pub body: &'a str,
}

pub struct Connection {
    socket: BufReader<TcpStream>,
    line: String,
    bytes: Vec<u8>,
}

impl Connection {
    pub async fn open(port: u16) -> Result<Self> {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        socket.set_nodelay(true)?;
        Ok(Self { socket: BufReader::new(socket), line: String::new(), bytes: Vec::new() })
    }

    /// `target` is the method and the path.
    pub async fn send(&mut self, target: impl Display, key: &str, body: &str) -> Result<()> {
        self.bytes.clear();
        write!(
            self.bytes,
            "{target} HTTP/1.1\r\nhost: askd\r\nauthorization: Bearer {key}\r\ncontent-type: application/json\r\n\
             content-length: {}\r\n\r\n{body}",
            body.len()
        )?;
        Ok(self.socket.write_all(&self.bytes).await?)
    }

    async fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        ensure!(self.socket.read_line(&mut self.line).await? > 0, "askd closed the connection");
        Ok(self.line.trim_end())
    }

    async fn read_bytes(&mut self, count: usize) -> Result<&[u8]> {
        self.bytes.resize(count, 0);
        self.socket.read_exact(&mut self.bytes).await?;
        Ok(&self.bytes)
    }

    /// A chunked response has an empty `body`. Read it with [`Self::read_chunk`].
    pub async fn read_response(&mut self) -> Result<RawResponse<'_>> {
        let status = self.read_line().await?.get(9..12).context("no status")?.parse()?;
        let (mut length, mut has_retry_after) = (0, false);
        while let Some((name, value)) = self.read_line().await?.split_once(": ") {
            has_retry_after |= name == "retry-after";
            if name == "content-length" {
                length = value.parse()?;
            }
        }
        Ok(RawResponse { status, has_retry_after, body: str::from_utf8(self.read_bytes(length).await?)? })
    }

    pub async fn read_chunk(&mut self) -> Result<&[u8]> {
        let length = usize::from_str_radix(self.read_line().await?, 16)?;
        Ok(&self.read_bytes(length + "\r\n".len()).await?[..length])
    }

    /// Reads a response that must have this status, and each of `parts` in its body.
    pub async fn expect(&mut self, expected: u16, parts: &[&str]) -> Result<&str> {
        let RawResponse { status, body, .. } = self.read_response().await?;
        let is_expected = status == expected && parts.iter().all(|part| body.contains(part));
        ensure!(is_expected, "wanted {expected} {parts:?}: {status} {body}");
        Ok(body)
    }
}
