//! DIGEST-MD5's integrity and privacy (RFC 2831, sections 2.3 and 2.4).
//!
//! A message is followed by ten bytes of its HMAC, the number 1, and its place in the sequence.
//! Under privacy the message is padded, and encrypted together with the HMAC.

use cbc::cipher::{Array, BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use des::TdesEde2;
use hmac::{Hmac, KeyInit, Mac};
use ironwool_kerberos::Protection;
use md5::{Digest, Md5};

use super::SaslError;
use super::layer::{Keys, Layer, PIECE_BYTES, SHORTEST_PIECE_BYTES, Side};
use crate::secrets_match;

/// The strongest of the RFC's ciphers, and the one that Java chooses.
pub(super) const CIPHER: &str = "3des";

const BLOCK_BYTES: usize = 8;
const MAC_BYTES: usize = 10;
const MESSAGE_TYPE: [u8; 2] = [0, 1];
const TRAILER_BYTES: usize = MESSAGE_TYPE.len() + size_of::<u32>();

/// The layer that follows an exchange, from its H(A1) and the longest piece that the peer takes.
pub(super) fn layer(
    session: &[u8],
    protection: Protection,
    side: Side,
    peers_piece_bytes: u32,
) -> Option<Layer> {
    let (outgoing, incoming) = match side {
        _ if protection == Protection::Authentication => return None,
        Side::Client => ("client-to-server", "server-to-client"),
        Side::Server => ("server-to-client", "client-to-server"),
    };
    let encrypts = protection == Protection::Privacy;
    let sender = Box::new(Sender::new(session, outgoing, encrypts));
    let receiver = Box::new(Receiver::new(session, incoming, encrypts));
    let piece_bytes = peers_piece_bytes.clamp(SHORTEST_PIECE_BYTES, PIECE_BYTES) as usize;
    let max_plain_bytes = piece_bytes - BLOCK_BYTES - MAC_BYTES - TRAILER_BYTES;
    Some(Layer::new(side, Keys::Digest(sender), Keys::Digest(receiver), max_plain_bytes))
}

pub(super) type Sender = Direction<cbc::Encryptor<TdesEde2>>;
pub(super) type Receiver = Direction<cbc::Decryptor<TdesEde2>>;

pub(super) struct Direction<Cipher> {
    signer: Hmac<Md5>,
    /// The chain runs on from one message to the next.
    cipher: Option<Cipher>,
    sequence: u32,
}

impl<Cipher: KeyIvInit> Direction<Cipher> {
    fn new(session: &[u8], way: &str, encrypts: bool) -> Self {
        let key = |purpose: String| Md5::new_with_prefix(session).chain_update(purpose).finalize();
        let signing = key(format!("Digest session key to {way} signing key magic constant"));
        let sealing = key(format!("Digest H(A1) to {way} sealing key magic constant"));
        let cipher = encrypts.then(|| {
            let des_keys = [des_key(&sealing[..7]), des_key(&sealing[7..14])].concat();
            Cipher::new_from_slices(&des_keys, &sealing[8..]).expect("the lengths are 3DES's")
        });
        let signer = Hmac::new_from_slice(&signing).expect("HMAC takes a key of any length");
        Self { signer, cipher, sequence: 0 }
    }

    /// The HMAC and the trailer of the next message.
    fn sign(&mut self, message: &[u8]) -> Result<(Vec<u8>, Vec<u8>), SaslError> {
        let place = self.sequence.to_be_bytes();
        let exhausted = || SaslError::new("the connection has used up its sequence numbers");
        self.sequence = self.sequence.checked_add(1).ok_or_else(exhausted)?;
        let mac = self.signer.clone().chain_update(place).chain_update(message).finalize();
        Ok((mac.into_bytes()[..MAC_BYTES].to_vec(), [&MESSAGE_TYPE[..], &place].concat()))
    }
}

impl Sender {
    pub(super) fn wrap(&mut self, message: &[u8]) -> Result<Vec<u8>, SaslError> {
        let (mac, trailer) = self.sign(message)?;
        let Some(cipher) = &mut self.cipher else {
            return Ok([message, &mac, &trailer].concat());
        };
        let padding = BLOCK_BYTES - (message.len() + MAC_BYTES) % BLOCK_BYTES;
        let mut token = [message, &[padding as u8; BLOCK_BYTES][..padding], &mac].concat();
        cipher.encrypt_blocks(Array::slice_as_chunks_mut(&mut token).0);
        token.extend(trailer);
        Ok(token)
    }
}

impl Receiver {
    /// Every fault gets the same words, so that a refusal tells nothing of the plain text.
    pub(super) fn unwrap(&mut self, mut token: Vec<u8>) -> Result<Vec<u8>, SaslError> {
        let altered = || SaslError::new("a frame has been altered, repeated or left out");
        let cut = |token: &mut Vec<u8>, bytes: usize| {
            token.len().checked_sub(bytes).map(|at| token.split_off(at)).ok_or_else(altered)
        };
        let trailer = cut(&mut token, TRAILER_BYTES)?;
        let mut is_well_formed = true;
        if let Some(cipher) = &mut self.cipher {
            let (blocks, rest) = Array::slice_as_chunks_mut(&mut token);
            is_well_formed = rest.is_empty();
            cipher.decrypt_blocks(blocks);
        }
        let mac = cut(&mut token, MAC_BYTES)?;
        if self.cipher.is_some() {
            let count = token.last().copied().unwrap_or_default();
            let padding = cut(&mut token, usize::from(count).clamp(1, BLOCK_BYTES))?;
            is_well_formed &= padding == vec![count; count.into()];
        }
        let (expected_mac, expected_trailer) = self.sign(&token)?;
        let is_authentic = secrets_match(&mac, &expected_mac) & (trailer == expected_trailer);
        if is_authentic & is_well_formed { Ok(token) } else { Err(altered()) }
    }
}

/// Spreads seven bytes over eight. DES ignores the lowest bit of each.
fn des_key(seven: &[u8]) -> [u8; 8] {
    let bits = seven.iter().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
    std::array::from_fn(|index| ((bits >> (49 - 7 * index)) << 1) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(encrypts: bool) -> (Sender, Receiver) {
        (Sender::new(b"session", "there", encrypts), Receiver::new(b"session", "there", encrypts))
    }

    #[test]
    fn messages_of_every_length_come_back_and_only_privacy_hides_them() {
        for encrypts in [false, true] {
            let (mut sender, mut receiver) = pair(encrypts);
            for length in 4..30 {
                let message = vec![b'x'; length];
                let token = sender.wrap(&message).unwrap();
                assert_eq!(token.starts_with(&message), !encrypts);
                assert_eq!(receiver.unwrap(token), Ok(message));
            }
        }
    }

    #[test]
    fn a_change_to_any_byte_or_to_the_length_is_refused() {
        for encrypts in [false, true] {
            let token = pair(encrypts).0.wrap(b"kill application 1").unwrap();
            for place in 0..token.len() {
                let mut changed = token.clone();
                changed[place] ^= 1;
                for bad in [changed, token[..place].to_vec(), token[place + 1..].to_vec()] {
                    assert!(pair(encrypts).1.unwrap(bad).is_err(), "{encrypts} {place}");
                }
            }
        }
    }

    #[test]
    fn a_message_is_good_once_in_its_place_and_in_its_direction() {
        for encrypts in [false, true] {
            let (mut sender, mut receiver) = pair(encrypts);
            let [first, second] = [b"1", b"2"].map(|message| sender.wrap(message).unwrap());
            assert!(pair(encrypts).1.unwrap(second).is_err());
            assert!(Receiver::new(b"session", "back", encrypts).unwrap(first.clone()).is_err());
            assert!(receiver.unwrap(first.clone()).is_ok() && receiver.unwrap(first).is_err());
        }
    }
}
