//! One connection, from its handshake to its last reply.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::http::header::RETRY_AFTER;
use axum::http::{Extensions, HeaderMap, HeaderValue, Request, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ironwool_model::Refusal;
use ironwool_tls::{Acceptor, TlsStream};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tower_service::Service;

use crate::browsers::{self, Passage};
use crate::caller::Verdict;
use crate::identity::identify;
use crate::stall::Impatient;
use crate::tally::Tally;
use crate::{Form, Options, Routes, WebError};

/// How long a refused peer has to read why. Closing with its bytes unread would reset it.
const LINGER: Duration = Duration::from_secs(2);
/// The first byte of every TLS handshake.
const TLS_HANDSHAKE: u8 = 22;

/// What a request's extractors know of its connection.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) local: SocketAddr,
    pub(crate) peer: SocketAddr,
    pub(crate) options: Arc<Options>,
    /// Whether the server listens on loopback alone.
    pub(crate) is_on_loopback: bool,
    /// Of the whole server.
    pub(crate) requests: Tally,
    /// Whether the socket's owner is served. It is asked at the first request.
    pub(crate) admission: Arc<OnceCell<Result<(), Refusal>>>,
}

impl Connection {
    pub(crate) fn of(extensions: &Extensions) -> Result<&Self, WebError> {
        extensions.get().ok_or_else(|| {
            WebError::with_status(StatusCode::INTERNAL_SERVER_ERROR, "The caller is not known")
        })
    }

    pub(crate) async fn serve(self, stream: TcpStream, routes: Routes, stop: CancellationToken) {
        // Followed logs come in small pieces, and may be silent long after their reader has died.
        let _only_slower = stream.set_nodelay(true);
        let _only_slower = rustix::net::sockopt::set_socket_keepalive(&stream, true);
        let Some(tls) = &self.options.security.tls else {
            let stream = Impatient::new(stream, self.options.write_timeout);
            return self.answer_all(stream, routes, stop).await;
        };
        let securing = timeout(tls.handshake_timeout(), self.secure(stream, tls));
        match stop.run_until_cancelled(Box::pin(securing)).await {
            Some(Ok(Ok(stream))) => self.answer_all(stream, routes, stop).await,
            Some(Ok(Err(why))) => tracing::debug!("no TLS with {}: {why}", self.peer),
            Some(Err(_)) | None => {}
        }
    }

    /// Answers with 503, whatever is asked.
    pub(crate) async fn turn_away(self, stream: TcpStream, why: &str) {
        const STATUS: &str = "503 Service Unavailable\r\nretry-after: 1";
        let telling = async {
            match &self.options.security.tls {
                Some(tls) => refuse(self.secure(stream, tls).await?, STATUS, why).await,
                None => refuse(stream, STATUS, why).await,
            }
        };
        let _peer_may_be_gone = timeout(LINGER, Box::pin(telling)).await;
    }

    async fn secure(
        &self,
        stream: TcpStream,
        tls: &Acceptor,
    ) -> io::Result<Box<TlsStream<Impatient>>> {
        let mut first = [TLS_HANDSHAKE];
        stream.peek(&mut first).await?;
        if first != [TLS_HANDSHAKE] {
            refuse(stream, "400 Bad Request", "This port serves HTTPS only").await?;
            return Err(ErrorKind::InvalidData.into());
        }
        tls.accept(Impatient::new(stream, self.options.write_timeout)).await.map(Box::new)
    }

    async fn answer_all<S>(&self, stream: S, routes: Routes, stop: CancellationToken)
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let limits = self.options.limits();
        let service = service_fn(|request| self.clone().answer(request, routes.clone()));
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(limits.read_timeout)
                .max_header_size(limits.max_header_bytes)
                .max_buf_size(limits.max_header_bytes)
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
        routes: Routes,
    ) -> Result<Response, Infallible> {
        if let Some(uri) = without_trailing_slash(request.uri()) {
            *request.uri_mut() = uri;
        }
        let form = Form::wanted(request.uri(), request.headers());
        request.extensions_mut().insert(form);
        let mut headers = HeaderMap::new();
        let outcome = self.route(request, routes, &mut headers).await;
        let mut response = form.render(outcome.into_response()).await;
        for (name, value) in &headers {
            // A second value of these would make a browser drop both.
            if name.as_str().starts_with("access-control-") || name.as_str().starts_with("x-") {
                response.headers_mut().remove(name);
            }
            response.headers_mut().append(name, value.clone());
        }
        Ok(response)
    }

    /// Adds to `reply` the headers that go with any outcome.
    async fn route(
        self,
        request: Request<Incoming>,
        routes: Routes,
        reply: &mut HeaderMap,
    ) -> Result<Response, WebError> {
        let (options, most) = (&self.options, self.options.limits().max_peer_requests);
        let admission =
            self.admission.get_or_init(|| options.gate.admit_socket(self.local, self.peer));
        admission.await.clone()?;
        let Some(_place) = self.requests.take(self.peer.ip(), most) else {
            reply.insert(RETRY_AFTER, HeaderValue::from(1));
            let why = format!(
                "This address has {most} requests under way (ironwool.http.max-requests-per-peer)"
            );
            return Err(WebError::with_status(StatusCode::TOO_MANY_REQUESTS, why));
        };
        let (mut parts, body) = request.into_parts();
        let passage = browsers::screen(&parts, &options.security.site, self.is_on_loopback, reply)?;
        if let Passage::Answered = passage {
            return Ok(().into_response());
        }
        // A public route serves a caller whom the verdict refuses.
        let verdict: Verdict = identify(&parts, &self, reply).await;
        parts.extensions.insert(verdict);
        parts.extensions.insert(self);
        let Ok(response) = routes.router().call(Request::from_parts(parts, body)).await;
        Ok(response)
    }
}

/// Answers before, or without, reading a request.
async fn refuse<S>(mut stream: S, status: &str, why: &str) -> io::Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let length = why.len() + 1;
    let reply = format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{why}\n"
    );
    stream.write_all(reply.as_bytes()).await?;
    stream.shutdown().await?;
    tokio::io::copy(&mut stream.take(1 << 20), &mut tokio::io::sink()).await.map(drop)
}

/// Apache's REST resources answer with and without one.
fn without_trailing_slash(uri: &Uri) -> Option<Uri> {
    let path = uri.path().strip_suffix('/').filter(|path| path.starts_with("/ws/"))?;
    format!("{path}?{}", uri.query().unwrap_or_default()).parse().ok()
}
