//! The end of SASL's GSSAPI (RFC 4752). Once Kerberos has done its part, the server lists its
//! protections and the client picks one, each in a signed message with the longest piece it takes.

use std::sync::Arc;

use ironwool_kerberos::{Context, Protection};

use super::layer::{Keys, Layer, PIECE_BYTES, SHORTEST_PIECE_BYTES, Side};
use super::{ALL_PROTECTIONS, SaslError, agree};

/// The client's answer to the offer, and its layer.
pub(super) fn choose(
    context: Context,
    offer: &[u8],
    wanted: &[Protection],
) -> Result<(Vec<u8>, Option<Layer>), SaslError> {
    let offer = Terms::read(&context, offer)?;
    let protection = agree(wanted, &offer.protections)?;
    let choice = write_terms(&context, &[protection])?;
    Ok((choice, layer(context, protection, Side::Client, offer.piece_bytes)?))
}

/// The server's layer, if it allows the choice.
pub(super) fn confirm(
    context: Context,
    choice: &[u8],
    allowed: &[Protection],
) -> Result<Option<Layer>, SaslError> {
    let Terms { protections, piece_bytes, acts_as } = Terms::read(&context, choice)?;
    if protections.len() > 1 {
        return Err(SaslError::new("the client must choose one protection"));
    }
    let is_itself = context.peers().is_some_and(|peers| peers.client.as_bytes() == acts_as);
    if !acts_as.is_empty() && !is_itself {
        return Err(SaslError::new("a proxy user belongs in the connection context, not in SASL"));
    }
    layer(context, agree(&protections, allowed)?, Side::Server, piece_bytes)
}

struct Terms {
    protections: Vec<Protection>,
    piece_bytes: u32,
    acts_as: Vec<u8>,
}

impl Terms {
    fn read(context: &Context, token: &[u8]) -> Result<Self, SaslError> {
        let message = context.unwrap(token)?.message;
        let Some((&[bits, high, middle, low], acts_as)) = message.split_first_chunk() else {
            return Err(SaslError::new("the GSSAPI message about protection is too short"));
        };
        Ok(Self {
            protections: ALL_PROTECTIONS.into_iter().filter(|it| bits & bit(*it) != 0).collect(),
            piece_bytes: u32::from_be_bytes([0, high, middle, low]),
            acts_as: acts_as.to_vec(),
        })
    }
}

/// The server's list, or the client's choice.
pub(super) fn write_terms(
    context: &Context,
    protections: &[Protection],
) -> Result<Vec<u8>, SaslError> {
    let mut terms = PIECE_BYTES.to_be_bytes();
    terms[0] = protections.iter().fold(0, |bits, protection| bits | bit(*protection));
    Ok(context.wrap(&terms, false)?)
}

fn bit(protection: Protection) -> u8 {
    match protection {
        Protection::Authentication => 1,
        Protection::Integrity => 2,
        Protection::Privacy => 4,
    }
}

fn layer(
    context: Context,
    protection: Protection,
    side: Side,
    peers_piece_bytes: u32,
) -> Result<Option<Layer>, SaslError> {
    if protection == Protection::Authentication {
        return Ok(None);
    }
    let encrypts = protection == Protection::Privacy;
    let piece_bytes = peers_piece_bytes.clamp(SHORTEST_PIECE_BYTES, PIECE_BYTES);
    let max_plain_bytes = context.longest_message(piece_bytes, encrypts)?.max(1);
    let context = Arc::new(context);
    let outgoing = Keys::Kerberos { context: Arc::clone(&context), encrypts };
    Ok(Some(Layer::new(side, outgoing, Keys::Kerberos { context, encrypts }, max_plain_bytes)))
}
