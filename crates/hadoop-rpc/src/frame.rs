//! Frames: a big-endian length, then a length-delimited header, then a body.
//!
//! Under integrity or privacy the boxes here wrap and unwrap them, so their users see no difference.

use std::{io, mem};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::sasl::SaslError;
use crate::sasl::layer::{Layer, Opener, Sealer};

/// Hadoop's default for both `ipc.maximum.data.length` and `ipc.maximum.response.length`.
pub(crate) const DEFAULT_MAX_FRAME_BYTES: usize = 128 << 20;
/// Java reads a frame's length as a signed integer. This leaves room for the header.
pub(crate) const MAX_BODY_BYTES: usize = (2 << 30) - (1 << 20);
/// Frames that come before a peer is known get little room, though enough for any Kerberos ticket.
pub(crate) const MAX_HANDSHAKE_FRAME_BYTES: usize = 128 << 10;

/// More than wrapping adds to a frame, and room for a whole piece however low the limit.
const WRAPPING_BYTES: usize = 66 << 10;
const LENGTH_BYTES: usize = 4;
/// A read has room for twice the last, within these bounds. Most connections carry small calls.
const MIN_READ_BYTES: usize = 1 << 10;
const MAX_READ_BYTES: usize = 64 << 10;
/// A buffer that grew past this is given up, so that one large message does not stay with its connection.
const KEPT_BUFFER_BYTES: usize = 2 << 10;

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadFrame {
    #[error("a frame of {claimed_bytes} bytes is longer than the limit of {max_bytes} bytes")]
    TooLong { claimed_bytes: usize, max_bytes: usize },
    #[error(transparent)]
    Unprotected(#[from] SaslError),
}

/// Protects all that is not yet in the outbox, and all that is not yet taken from the inbox.
pub(crate) fn protect(inbox: &mut Inbox, outbox: &mut Outbox, layer: Layer) {
    inbox.opener = Some(layer.opener);
    outbox.sealer = Some(layer.sealer);
    outbox.sealed = outbox.buffer.split();
    outbox.sealed_from_bytes = outbox.sealed.len();
}

/// Bytes that have arrived and are not yet a whole frame. It grows with what arrives, never with what is claimed.
#[derive(Default)]
pub(crate) struct Inbox {
    buffer: BytesMut,
    opener: Option<Box<Opener>>,
    /// What the opener has made of the buffer's frames.
    opened: BytesMut,
    last_read_bytes: usize,
}

impl Inbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.buffer.is_empty() && self.opened.is_empty()
    }

    /// Reads once, and tells whether the stream is still open. Safe to cancel.
    pub(crate) async fn fill(&mut self, stream: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        if self.buffer.capacity() - self.buffer.len() < MIN_READ_BYTES / 2 {
            self.buffer.reserve((2 * self.last_read_bytes).clamp(MIN_READ_BYTES, MAX_READ_BYTES));
        }
        self.last_read_bytes = stream.read_buf(&mut self.buffer).await?;
        Ok(self.last_read_bytes > 0)
    }

    /// Takes bytes that come outside any frame.
    pub(crate) fn take_array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.buffer.first_chunk()?;
        self.buffer.advance(N);
        Some(bytes)
    }

    pub(crate) fn take_frame(&mut self, max_bytes: usize) -> Result<Option<Bytes>, BadFrame> {
        let Some(opener) = &mut self.opener else {
            return split_frame(&mut self.buffer, max_bytes);
        };
        loop {
            if let Some(frame) = split_frame(&mut self.opened, max_bytes)? {
                return Ok(Some(frame));
            }
            // Java wraps a frame in one piece, however long.
            match split_frame(&mut self.buffer, max_bytes.saturating_add(WRAPPING_BYTES))? {
                Some(wrapped) => self.opened.extend_from_slice(&opener.open(wrapped)?),
                None => return Ok(None),
            }
        }
    }
}

fn split_frame(buffer: &mut BytesMut, max_bytes: usize) -> Result<Option<Bytes>, BadFrame> {
    let Some((length, arrived)) = buffer.split_first_chunk::<LENGTH_BYTES>() else {
        return Ok(None);
    };
    let claimed_bytes = u32::from_be_bytes(*length) as usize;
    if claimed_bytes > max_bytes {
        return Err(BadFrame::TooLong { claimed_bytes, max_bytes });
    }
    if arrived.len() < claimed_bytes {
        return Ok(None);
    }
    buffer.advance(LENGTH_BYTES);
    let frame = buffer.split_to(claimed_bytes).freeze();
    if buffer.is_empty() || claimed_bytes > MAX_READ_BYTES {
        *buffer = BytesMut::from(&buffer[..]);
    }
    Ok(Some(frame))
}

/// Bytes that wait for the socket. Frames gather here, so that one write carries many.
#[derive(Default)]
pub(crate) struct Outbox {
    buffer: BytesMut,
    grew_large: bool,
    sealer: Option<Box<Sealer>>,
    /// The piece that is on its way, and how many bytes of the buffer went into it.
    sealed: BytesMut,
    sealed_from_bytes: usize,
}

impl Outbox {
    pub(crate) fn len(&self) -> usize {
        self.buffer.len() + self.sealed.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Exchanges the frames that wait. Each box keeps its protection.
    pub(crate) fn swap_frames(&mut self, other: &mut Self) {
        mem::swap(&mut self.buffer, &mut other.buffer);
        mem::swap(&mut self.grew_large, &mut other.grew_large);
    }

    pub(crate) fn push_bytes(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Callers keep `body` within [`MAX_BODY_BYTES`].
    pub(crate) fn push_frame(&mut self, header: &impl Message, body: &[u8]) {
        put_frame(&mut self.buffer, header, body);
        self.grew_large |= self.buffer.len() > KEPT_BUFFER_BYTES;
    }

    pub(crate) fn push_message(&mut self, header: &impl Message, body: &impl Message) {
        self.push_frame(header, &body.encode_length_delimited_to_vec());
    }

    /// Writes once, and tells how many of the pushed bytes have thereby left. Safe to cancel.
    pub(crate) async fn write_some(
        &mut self,
        stream: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<usize> {
        if let Some(sealer) = self.sealer.as_mut().filter(|_| self.sealed.is_empty()) {
            let outcome = sealer.seal(&self.buffer, &mut self.sealed);
            self.sealed_from_bytes = outcome.map_err(io::Error::other)?;
            self.buffer.advance(self.sealed_from_bytes);
        }
        let source = if self.sealer.is_some() { &mut self.sealed } else { &mut self.buffer };
        let written_bytes = stream.write_buf(source).await?;
        if written_bytes == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        if self.grew_large && self.is_empty() {
            (self.buffer, self.sealed, self.grew_large) = Default::default();
        }
        Ok(match self.sealer {
            None => written_bytes,
            // Part of a piece is of no use to the peer.
            Some(_) if !self.sealed.is_empty() => 0,
            Some(_) => self.sealed_from_bytes,
        })
    }

    pub(crate) async fn flush(&mut self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        while !self.is_empty() {
            self.write_some(stream).await?;
        }
        Ok(())
    }
}

pub(crate) fn put_frame(buffer: &mut BytesMut, header: &impl Message, body: &[u8]) {
    let header_bytes = header.encoded_len();
    let frame_bytes = prost::length_delimiter_len(header_bytes) + header_bytes + body.len();
    buffer.reserve(LENGTH_BYTES + frame_bytes);
    buffer.put_u32(u32::try_from(frame_bytes).unwrap_or(u32::MAX));
    header.encode_length_delimited(buffer).expect("the buffer grows as needed");
    buffer.extend_from_slice(body);
}

/// Takes one length-delimited message off the front of a frame.
pub(crate) fn take_message<M: Message + Default>(
    frame: &mut Bytes,
) -> Result<M, prost::DecodeError> {
    M::decode_length_delimited(frame)
}
