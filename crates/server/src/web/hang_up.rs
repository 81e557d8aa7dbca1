//! Noticing that a client has closed its connection.
//!
//! hyper learns of that only by reading, and it stops reading while it holds bytes that follow the request in
//! progress. So the socket's state is watched beside it.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::AsyncWrite;
use tokio::net::TcpStream;

/// Returns once the client has closed its side, however much of its input is unread.
pub(super) async fn closed(socket: &TcpStream) {
    // This interest is triggered by a closed read side, and by urgent data, for which the socket is not registered.
    // `READABLE` would also be triggered by unread input.
    #[cfg(target_os = "linux")]
    let interest = tokio::io::Interest::PRIORITY;
    // On other systems tokio has no such interest, so only an error can be detected.
    #[cfg(not(target_os = "linux"))]
    let interest = tokio::io::Interest::ERROR;
    let _ = socket.ready(interest).await;
}

/// Writes through a shared reference, so that [`closed`] can have another. The socket's owner shuts it down.
pub(super) struct SharedWriter<'a>(pub(super) &'a TcpStream);

impl AsyncWrite for SharedWriter<'_> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        loop {
            ready!(self.0.poll_write_ready(cx))?;
            match self.0.try_write_vectored(slices) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => return Poll::Ready(written),
            }
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
