//! Accepts connections, speaks HTTP/1.1 or HTTP/2 on each, and drops those that stall.

use std::{convert::Infallible, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use hyper::service::service_fn;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    App,
    progress::{Progress, Watched},
    reply::{close_after, refusal},
    router,
};
use crate::fault::Fault;

/// Connections beyond the limit that are kept just long enough to be told so. Any more are closed at once.
const MAX_BEING_REFUSED: usize = 128;
const TIME_TO_BE_REFUSED: Duration = Duration::from_secs(2);
const TIME_TO_SAY_GOODBYE: Duration = Duration::from_secs(1);
/// Linux wakes a writer only when much of the send buffer is free, and that buffer grows to megabytes. With
/// this bound, a slow reader shows progress every 64 KiB, and a stalled one holds little kernel memory.
const UNSENT_BYTES: u32 = 128 * 1024;
const TLS_BUFFER: usize = 32 * 1024;

struct Server {
    app: Arc<App>,
    tls: Option<TlsAcceptor>,
    protocols: auto::Builder<TokioExecutor>,
    stopping: CancellationToken,
}

/// Serves until `stop`, and then until the requests in flight end or their time is up.
pub async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    app: Arc<App>,
    stop: impl Future<Output = ()>,
) {
    let limits = app.config().limits.clone();
    let protocols = protocols(limits.max_header_size.as_u64() as u32);
    let server = Arc::new(Server { app, tls, protocols, stopping: CancellationToken::new() });
    let places = [(limits.max_connections, true), (MAX_BEING_REFUSED, false)];
    let places = places.map(|(count, admitted)| (Arc::new(Semaphore::new(count)), admitted));
    let connections = TaskTracker::new();
    let accept_for_ever = async {
        loop {
            let (socket, peer) = accept(&listener).await;
            let place = places
                .iter()
                .find_map(|(pool, admitted)| Some((pool.clone().try_acquire_owned().ok()?, *admitted)));
            let Some((place, admitted)) = place else {
                server.app.metrics.refused_connections.inc();
                continue;
            };
            let server = server.clone();
            connections.spawn(async move {
                server.attend(socket, peer, admitted).await;
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept_for_ever => {}
        () = stop => {}
    }
    drop(listener);
    server.stopping.cancel();
    connections.close();
    if timeout(limits.shutdown_timeout.0, connections.wait()).await.is_err() {
        tracing::warn!(connections = connections.len(), "stopping with requests unfinished");
    }
}

async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    let mut reported = false;
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            // Most likely descriptors have run out. The client waits in the backlog until one is free.
            Err(error) if !std::mem::replace(&mut reported, true) => tracing::warn!(%error, "cannot accept"),
            Err(_) => sleep(Duration::from_millis(50)).await,
        }
    }
}

fn protocols(max_header_size: u32) -> auto::Builder<TokioExecutor> {
    let mut builder = auto::Builder::new(TokioExecutor::new());
    // The same bound limits what HTTP/1 queues for a client that has stopped reading.
    builder.http1().max_buf_size(max_header_size as usize).header_read_timeout(None);
    builder
        .http2()
        .max_header_list_size(max_header_size)
        .max_concurrent_streams(64)
        .max_send_buf_size(64 * 1024)
        // Enough to keep 300 Mbit/s of uploads in flight at a round trip of 100 ms.
        .initial_stream_window_size(4 << 20)
        .initial_connection_window_size(4 << 20);
    builder
}

impl Server {
    async fn attend(&self, socket: TcpStream, peer: SocketAddr, admitted: bool) {
        let metrics = &self.app.metrics;
        // These fail only on a connection that is already dead, which the first read will find.
        let _ = socket.set_nodelay(true);
        let _ = socket2::SockRef::from(&socket).set_tcp_notsent_lowat(UNSENT_BYTES);
        let socket = Watched { socket, progress: Arc::default() };
        if admitted {
            metrics.connections.inc();
            self.secure_and_converse(socket, peer, admitted).await;
            metrics.connections.dec();
        } else {
            metrics.refused_connections.inc();
            let _ = timeout(TIME_TO_BE_REFUSED, self.secure_and_converse(socket, peer, admitted)).await;
        }
    }

    async fn secure_and_converse(&self, socket: Watched, peer: SocketAddr, admitted: bool) {
        let progress = socket.progress.clone();
        let Some(tls) = &self.tls else { return self.converse(socket, &progress, peer, admitted).await };
        let handshake = tls.accept_with(socket, |session| session.set_buffer_limit(Some(TLS_BUFFER)));
        let handshake = timeout(self.app.config().limits.progress_timeout.0, handshake);
        if let Some(Ok(Ok(stream))) = self.stopping.run_until_cancelled(handshake).await {
            // Boxed, so that plain connections do not carry room for a TLS session.
            Box::pin(self.converse(stream, &progress, peer, admitted)).await;
        }
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        progress: &Arc<Progress>,
        peer: SocketAddr,
        admitted: bool,
    ) {
        let service = service_fn(|request| {
            let (app, handling) = (self.app.clone(), progress.handling());
            async move {
                let _handling = handling;
                if admitted {
                    return Ok::<_, Infallible>(router::handle(&app, peer, request).await);
                }
                let mut reply =
                    refusal(Fault::unavailable("the daemon has reached `limits.max_connections`"));
                close_after(&mut reply, request.version());
                Ok(reply)
            }
        });
        let mut connection = pin!(self.protocols.serve_connection(TokioIo::new(stream), service));
        let mut stalled = pin!(progress.stalled(self.app.config().limits.progress_timeout.0));
        tokio::select! {
            _ = connection.as_mut() => {}
            () = self.stopping.cancelled() => {
                connection.as_mut().graceful_shutdown();
                tokio::select! {
                    _ = connection => {}
                    () = stalled => {}
                }
            }
            () = stalled.as_mut() => {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(TIME_TO_SAY_GOODBYE, connection).await;
            }
        }
    }
}
