//! A reducer's socket. Without TLS the kernel sends files by itself.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use ironwool_tls::{Acceptor, TlsStream};
use rustix::net::SendFlags;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, Interest};
use tokio::net::TcpStream;
use tokio::time::timeout;

/// The most that one system call sends, so that other connections get their turn.
const BURST_BYTES: u64 = 4 << 20;
/// How much is read to be encrypted at once.
const PIECE_BYTES: u64 = 64 << 10;

pub(crate) struct Stream {
    socket: Socket,
    /// How long the peer may take nothing.
    patience: Duration,
}

enum Socket {
    Plain(TcpStream),
    Encrypted(Box<TlsStream<TcpStream>>),
}

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

impl Stream {
    pub(crate) async fn open(
        socket: TcpStream,
        tls: Option<&Acceptor>,
        patience: Duration,
    ) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        let socket = match tls {
            Some(tls) => Socket::Encrypted(Box::new(tls.accept(socket).await?)),
            None => Socket::Plain(socket),
        };
        Ok(Self { socket, patience })
    }

    pub(crate) fn duplex(&mut self) -> &mut dyn Duplex {
        match &mut self.socket {
            Socket::Plain(socket) => socket,
            Socket::Encrypted(socket) => socket,
        }
    }

    /// With `more_follows`, the kernel waits to put these bytes in one packet with the next.
    pub(crate) async fn send(&mut self, mut bytes: &[u8], more_follows: bool) -> io::Result<()> {
        let socket = match &mut self.socket {
            Socket::Plain(socket) => socket,
            Socket::Encrypted(socket) => {
                let writing = async {
                    socket.write_all(bytes).await?;
                    socket.flush().await
                };
                return within(self.patience, writing).await;
            }
        };
        let more = if more_follows { SendFlags::MORE } else { SendFlags::empty() };
        while !bytes.is_empty() {
            let flags = more | SendFlags::NOSIGNAL;
            let sending = when_writable(socket, |socket| rustix::net::send(socket, bytes, flags));
            let sent = within(self.patience, sending).await?;
            bytes = &bytes[sent..];
        }
        Ok(())
    }

    pub(crate) async fn send_file(&mut self, file: &File, part: Range<u64>) -> io::Result<()> {
        let (mut offset, mut piece) = (part.start, Vec::new());
        while offset < part.end {
            let missing = part.end - offset;
            let sent = if let Socket::Plain(socket) = &self.socket {
                let count = missing.min(BURST_BYTES) as usize;
                let sending = when_writable(socket, |socket| {
                    rustix::fs::sendfile(socket, file, Some(&mut { offset }), count)
                });
                within(self.patience, sending).await?
            } else {
                piece.resize(missing.min(PIECE_BYTES) as usize, 0);
                let read = file.read_at(&mut piece, offset)?;
                self.send(&piece[..read], false).await.map(|()| read)?
            };
            if sent == 0 {
                return Err(io::Error::other("a map output shrank while it was being sent"));
            }
            offset += sent as u64;
        }
        Ok(())
    }
}

async fn when_writable(
    socket: &TcpStream,
    mut write: impl FnMut(BorrowedFd<'_>) -> rustix::io::Result<usize>,
) -> io::Result<usize> {
    socket.async_io(Interest::WRITABLE, || Ok(write(socket.as_fd())?)).await
}

async fn within<T>(patience: Duration, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let late = |_| io::Error::new(ErrorKind::TimedOut, format!("it took nothing for {patience:?}"));
    timeout(patience, step).await.map_err(late)?
}
