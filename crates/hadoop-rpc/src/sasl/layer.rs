//! Signs or encrypts a connection's bytes. Frames are cut into pieces without regard to their
//! bounds, and each piece travels in a SASL message, in a frame of its own.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use ironwool_kerberos::Context;

use super::SaslError;
use super::digest_layer::{Receiver, Sender};
use crate::frame::{put_frame, take_message};
use crate::headers::{RequestHeader, ResponseHeader, SaslMessage, SaslState, call_id};

/// The longest wrapped piece that we ask for, and that we send. Java ignores the wish.
pub(super) const PIECE_BYTES: u32 = 64 << 10;
/// A peer that asked for smaller pieces would multiply our work.
pub(super) const SHORTEST_PIECE_BYTES: u32 = 1 << 10;

/// Which end of the connection we are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Client,
    Server,
}

/// The two directions of a protected connection.
pub(crate) struct Layer {
    pub(crate) sealer: Box<Sealer>,
    pub(crate) opener: Box<Opener>,
}

/// The keys of one direction.
pub(super) enum Keys<Digest> {
    Digest(Box<Digest>),
    Kerberos { context: Arc<Context>, encrypts: bool },
}

impl Layer {
    pub(super) fn new(
        side: Side,
        outgoing: Keys<Sender>,
        incoming: Keys<Receiver>,
        max_plain_bytes: usize,
    ) -> Self {
        Self {
            sealer: Box::new(Sealer { side, keys: outgoing, max_plain_bytes }),
            opener: Box::new(Opener { side, keys: incoming }),
        }
    }
}

pub(crate) struct Sealer {
    side: Side,
    keys: Keys<Sender>,
    max_plain_bytes: usize,
}

impl Sealer {
    /// Writes a frame with the first piece of `plain`, and tells how long that was.
    pub(crate) fn seal(&mut self, plain: &[u8], out: &mut BytesMut) -> Result<usize, SaslError> {
        let piece = plain.get(..self.max_plain_bytes).unwrap_or(plain);
        let token = match &mut self.keys {
            Keys::Digest(sender) => sender.wrap(piece)?,
            Keys::Kerberos { context, encrypts } => context.wrap(piece, *encrypts)?,
        };
        let message = SaslMessage::new(SaslState::Wrap, Some(token));
        let body = prost::Message::encode_length_delimited_to_vec(&message);
        match self.side {
            Side::Client => {
                put_frame(out, &RequestHeader::control(call_id::SASL, Bytes::new()), &body);
            }
            Side::Server => put_frame(out, &ResponseHeader::success(call_id::SASL), &body),
        }
        Ok(piece.len())
    }
}

pub(crate) struct Opener {
    side: Side,
    keys: Keys<Receiver>,
}

impl Opener {
    /// The piece that a frame carries. A frame that is not wrapped could be anybody's.
    pub(crate) fn open(&mut self, mut frame: Bytes) -> Result<Vec<u8>, SaslError> {
        let id = match self.side {
            Side::Client => {
                take_message(&mut frame).map(|it: ResponseHeader| it.call_id.cast_signed())
            }
            Side::Server => take_message(&mut frame).map(|it: RequestHeader| it.call_id),
        };
        let message = (id == Ok(call_id::SASL)).then(|| take_message::<SaslMessage>(&mut frame));
        let token = match message {
            Some(Ok(message)) if message.state == SaslState::Wrap as i32 => message.token,
            _ => None,
        };
        let token = token.ok_or_else(|| SaslError::new("a frame lacks the agreed protection"))?;
        match &mut self.keys {
            Keys::Digest(receiver) => receiver.unwrap(token),
            Keys::Kerberos { context, encrypts } => match context.unwrap(&token) {
                Ok(piece) if piece.was_encrypted || !*encrypts => Ok(piece.message),
                Ok(_) => Err(SaslError::new("a frame lacks the agreed encryption")),
                Err(cause) => Err(SaslError::new(format!("a frame has been altered: {cause}"))),
            },
        }
    }
}
