//! Loopback ports and sockets.

use std::net::Ipv4Addr;

use tokio::net::{TcpSocket, TcpStream};

use crate::process::Process;

/// A loopback port that stays reserved while its server is down, so that no retry can reach another program.
pub struct Port {
    pub number: u16,
    /// This socket is bound and never listens. Only Linux lets a server bind beside it.
    _reservation: Option<TcpSocket>,
}

impl Port {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let number = socket.local_addr().unwrap().port();
        Self { number, _reservation: cfg!(target_os = "linux").then_some(socket) }
    }

    pub(crate) async fn until_served_by(&self, server: &mut Process) {
        let connect = async |_: &Process| TcpStream::connect((Ipv4Addr::LOCALHOST, self.number)).await.ok();
        server.wait_for("the server listens", connect).await;
    }
}

/// Loopback's huge segments make the kernel buffer megabytes for a peer that has stopped reading. With Ethernet's
/// segments and small buffers, a sender blocks after a few hundred kilobytes.
pub(crate) fn small_buffer_socket() -> std::io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_recv_buffer_size(32 << 10)?;
    socket.set_send_buffer_size(64 << 10)?;
    // Where this is refused, the buffers are small to begin with.
    let _ = socket2::SockRef::from(&socket).set_tcp_mss(1_460);
    Ok(socket)
}
