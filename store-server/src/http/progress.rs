//! Tells a stalled connection from a slow one.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

const LOOKS_PER_TIMEOUT: u32 = 4;
/// The answer to an HTTP/2 ping fits in this, even under TLS. A client that only pings is stalled.
const HOUSEKEEPING_BYTES: usize = 64;

/// Progress is a byte that the client accepts, or a request being handled. Bytes that it sends do not
/// count: a handler times its body itself, and headers get one timeout in all, however they trickle.
#[derive(Default)]
pub struct Progress {
    moved: AtomicBool,
    handlers: AtomicUsize,
}

pub struct Handling(Arc<Progress>);

impl Progress {
    pub fn handling(self: &Arc<Self>) -> Handling {
        self.handlers.fetch_add(1, Relaxed);
        Handling(self.clone())
    }

    /// Ends once there has been no progress for `timeout`, or up to a quarter more.
    pub async fn stalled(&self, timeout: Duration) {
        let mut idle_looks = 0;
        while idle_looks < LOOKS_PER_TIMEOUT {
            tokio::time::sleep(timeout / LOOKS_PER_TIMEOUT).await;
            let alive = self.moved.swap(false, Relaxed) || self.handlers.load(Relaxed) > 0;
            idle_looks = if alive { 0 } else { idle_looks + 1 };
        }
    }
}

impl Drop for Handling {
    fn drop(&mut self) {
        self.0.moved.store(true, Relaxed);
        self.0.handlers.fetch_sub(1, Relaxed);
    }
}

/// A socket that reports its writes as progress.
pub struct Watched {
    pub socket: TcpStream,
    pub progress: Arc<Progress>,
}

impl Watched {
    fn note(&self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if matches!(written, Poll::Ready(Ok(bytes)) if bytes > HOUSEKEEPING_BYTES) {
            self.progress.moved.store(true, Relaxed);
        }
        written
    }
}

impl AsyncRead for Watched {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Watched {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write(cx, bytes);
        self.note(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        slices: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write_vectored(cx, slices);
        self.note(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
