//! Frames: a big-endian length, then a length-delimited header, then a body.

use std::io;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// Hadoop's default for both `ipc.maximum.data.length` and `ipc.maximum.response.length`.
pub(crate) const DEFAULT_MAX_FRAME_BYTES: usize = 128 << 20;
/// Java reads a frame's length as a signed integer. This leaves room for the header.
pub(crate) const MAX_BODY_BYTES: usize = (2 << 30) - (1 << 20);
/// Frames that come before a peer is known get little room, though enough for any Kerberos ticket.
pub(crate) const MAX_HANDSHAKE_FRAME_BYTES: usize = 128 << 10;

const LENGTH_BYTES: usize = 4;
const READ_BYTES: usize = 16 << 10;
/// A buffer that grew past this is given up, so that one large message does not stay with its connection.
const KEPT_BUFFER_BYTES: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
#[error("a frame of {claimed_bytes} bytes is longer than the limit of {max_bytes} bytes")]
pub(crate) struct FrameTooLong {
    claimed_bytes: usize,
    max_bytes: usize,
}

/// Bytes that have arrived and are not yet a whole frame. It grows with what arrives, never with what is claimed.
#[derive(Default)]
pub(crate) struct Inbox {
    buffer: BytesMut,
}

impl Inbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    /// Reads once, and tells whether the stream is still open. Safe to cancel.
    pub(crate) async fn fill(&mut self, stream: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        if self.buffer.capacity() - self.buffer.len() < READ_BYTES / 8 {
            self.buffer.reserve(READ_BYTES);
        }
        Ok(stream.read_buf(&mut self.buffer).await? > 0)
    }

    /// Takes bytes that come outside any frame.
    pub(crate) fn take_array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.buffer.first_chunk()?;
        self.buffer.advance(N);
        Some(bytes)
    }

    pub(crate) fn take_frame(&mut self, max_bytes: usize) -> Result<Option<Bytes>, FrameTooLong> {
        let Some((length, arrived)) = self.buffer.split_first_chunk::<LENGTH_BYTES>() else {
            return Ok(None);
        };
        let claimed_bytes = u32::from_be_bytes(*length) as usize;
        if claimed_bytes > max_bytes {
            return Err(FrameTooLong { claimed_bytes, max_bytes });
        }
        if arrived.len() < claimed_bytes {
            return Ok(None);
        }
        self.buffer.advance(LENGTH_BYTES);
        let frame = self.buffer.split_to(claimed_bytes).freeze();
        if claimed_bytes > KEPT_BUFFER_BYTES {
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        Ok(Some(frame))
    }
}

/// Bytes that wait for the socket. Frames gather here, so that one write carries many.
#[derive(Default)]
pub(crate) struct Outbox {
    buffer: BytesMut,
    grew_large: bool,
}

impl Outbox {
    pub(crate) fn len(&self) -> usize {
        self.buffer.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    pub(crate) fn push_bytes(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Callers keep `body` within [`MAX_BODY_BYTES`].
    pub(crate) fn push_frame(&mut self, header: &impl Message, body: &[u8]) {
        let header_bytes = header.encoded_len();
        let frame_bytes = prost::length_delimiter_len(header_bytes) + header_bytes + body.len();
        self.buffer.reserve(LENGTH_BYTES + frame_bytes);
        self.buffer.put_u32(u32::try_from(frame_bytes).unwrap_or(u32::MAX));
        header.encode_length_delimited(&mut self.buffer).expect("the buffer grows as needed");
        self.buffer.extend_from_slice(body);
        self.grew_large |= self.buffer.len() > KEPT_BUFFER_BYTES;
    }

    pub(crate) fn push_message(&mut self, header: &impl Message, body: &impl Message) {
        self.push_frame(header, &body.encode_length_delimited_to_vec());
    }

    /// Writes once, and tells how many bytes left. Safe to cancel.
    pub(crate) async fn write_some(
        &mut self,
        stream: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<usize> {
        let written_bytes = stream.write_buf(&mut self.buffer).await?;
        if written_bytes == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        if self.grew_large && self.is_empty() {
            *self = Self::default();
        }
        Ok(written_bytes)
    }

    pub(crate) async fn flush(&mut self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        while !self.is_empty() {
            self.write_some(stream).await?;
        }
        Ok(())
    }
}

/// Takes one length-delimited message off the front of a frame.
pub(crate) fn take_message<M: Message + Default>(
    frame: &mut Bytes,
) -> Result<M, prost::DecodeError> {
    M::decode_length_delimited(frame)
}
