//! Serving a router on a listener, within bounds, until told to stop.

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::header::{SET_COOKIE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{Extensions, HeaderValue, Request, StatusCode, Uri};
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ironwool_access::Gate;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_service::Service;

use crate::caller::cookie_for;
use crate::stall::Impatient;
use crate::{Form, Routes, WebError};

const MAX_HEADER_BYTES: usize = 64 * 1024;
/// The pause after a failed `accept`, which mostly means that no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Who an unnamed caller is, and how much any caller may cost.
#[derive(Clone, Debug)]
pub struct Options {
    /// The caller of a request without `user.name`.
    pub static_user: String,
    /// What judges each caller by the rule of its route.
    pub gate: Gate,
    /// Further connections are answered with 503 at once.
    pub max_connections: usize,
    /// A larger body is answered with 413.
    pub max_body_bytes: usize,
    /// How long a request's head may take to arrive, and then its body. An idle connection is closed
    /// after as long.
    pub read_timeout: Duration,
    /// How long a caller may take nothing of a reply. It is long, since a person may be paging
    /// through a log.
    pub write_timeout: Duration,
    /// How long the replies under way at a shutdown have to finish.
    pub shutdown_grace: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            static_user: "dr.who".to_owned(),
            gate: Gate::new(&Default::default()),
            max_connections: 8192,
            max_body_bytes: 4 << 20,
            read_timeout: Duration::from_secs(60),
            write_timeout: Duration::from_secs(3600),
            shutdown_grace: Duration::from_secs(1),
        }
    }
}

/// A running HTTP server. Dropping it stops it.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Server {
    /// Starts to answer on `listener`.
    pub fn serve(
        listener: TcpListener,
        routes: impl Into<Routes>,
        options: Options,
    ) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let (stop, tasks) = (CancellationToken::new(), TaskTracker::new());
        let acceptor = Acceptor {
            routes: routes.into(),
            options: Arc::new(options),
            stop: stop.clone(),
            tasks: tasks.clone(),
        };
        tasks.spawn(acceptor.run(listener));
        tasks.close();
        Ok(Self { address, stop, tasks })
    }

    /// The address that it listens on.
    pub fn local_address(&self) -> SocketAddr {
        self.address
    }

    /// Stops listening, and returns once every connection is closed.
    pub async fn shutdown(&self) {
        self.stop.cancel();
        self.tasks.wait().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

struct Acceptor {
    routes: Routes,
    options: Arc<Options>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

impl Acceptor {
    async fn run(self, listener: TcpListener) {
        let room = Semaphore::new(self.options.max_connections.min(Semaphore::MAX_PERMITS));
        let room = Arc::new(room);
        while let Some(accepted) = self.stop.run_until_cancelled(listener.accept()).await {
            match (accepted, room.clone().try_acquire_owned()) {
                (Ok((stream, peer)), Ok(permit)) => {
                    let connection = Connection { peer, options: self.options.clone() };
                    let serving = connection.serve(stream, self.routes.clone(), self.stop.clone());
                    self.tasks.spawn(async move {
                        serving.await;
                        drop(permit);
                    });
                }
                (Ok((stream, _)), Err(_)) => turn_away(stream),
                (Err(error), _) => {
                    tracing::warn!("Cannot accept an HTTP connection: {error}");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}

/// Says why without waiting: a new socket has room for these few bytes.
fn turn_away(stream: TcpStream) {
    const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n\
        retry-after: 1\r\ncontent-length: 21\r\n\r\nToo many connections\n";
    let _peer_may_be_gone = stream.into_std().and_then(|mut stream| stream.write_all(BUSY));
}

/// What a request's extractors know of its connection.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) peer: SocketAddr,
    pub(crate) options: Arc<Options>,
}

impl Connection {
    pub(crate) fn of(extensions: &Extensions) -> Result<&Self, WebError> {
        extensions.get().ok_or_else(|| {
            WebError::with_status(StatusCode::INTERNAL_SERVER_ERROR, "The caller is not known")
        })
    }

    async fn serve(self, stream: TcpStream, routes: Routes, stop: CancellationToken) {
        // Followed logs come in small pieces, and may be silent long after their reader has died.
        let _only_slower = stream.set_nodelay(true);
        let _only_slower = rustix::net::sockopt::set_socket_keepalive(&stream, true);
        let stream = Impatient::new(stream, self.options.write_timeout);
        let service = service_fn(|request| self.clone().answer(request, routes.router()));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.options.read_timeout)
                .max_buf_size(MAX_HEADER_BYTES)
                .serve_connection(TokioIo::new(stream), service)
        );
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _cut_off_if_late = timeout(self.options.shutdown_grace, connection).await;
        }
    }

    async fn answer(
        self,
        mut request: Request<Incoming>,
        mut router: Router,
    ) -> Result<Response, Infallible> {
        if let Some(uri) = without_trailing_slash(request.uri()) {
            *request.uri_mut() = uri;
        }
        request.extensions_mut().insert(self);
        let cookie = cookie_for(request.uri());
        let form = Form::wanted(request.uri(), request.headers());
        request.extensions_mut().insert(form);
        let mut response = form.render(router.call(request).await?).await;
        // A log must never be taken for a page, whatever it holds.
        response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        if let Some(cookie) = cookie {
            response.headers_mut().append(SET_COOKIE, cookie);
        }
        Ok(response)
    }
}

/// Apache's REST resources answer with and without one.
fn without_trailing_slash(uri: &Uri) -> Option<Uri> {
    let path = uri.path().strip_suffix('/').filter(|path| path.starts_with("/ws/"))?;
    format!("{path}?{}", uri.query().unwrap_or_default()).parse().ok()
}
