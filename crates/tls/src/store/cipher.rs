//! The ways in which stores derive a key from a password, and decrypt with it.

use std::num::NonZero;

use aws_lc_rs::{digest, hmac, pbkdf2};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockCipherDecrypt, BlockModeDecrypt, InnerIvInit, KeyInit};
use md5::{Digest, Md5};

use super::der::{Der, INTEGER, OCTETS, OID, SEQUENCE};
use super::{Fault, Parsed};

/// 1.3.6.1.4.1.42.2.17.1.1 and 1.3.6.1.4.1.42.2.19.1.
const JKS: &[u8] = b"\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01";
const JCEKS: &[u8] = b"\x2b\x06\x01\x04\x01\x2a\x02\x13\x01";
/// 1.2.840.113549.1.12.1.3 and .6, which Java wrote by default until 2021.
const PKCS12_TRIPLE_DES: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x01\x03";
const PKCS12_RC2_40: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x01\x06";
/// 1.2.840.113549.1.5.13 and .12.
const PBES2: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x05\x0d";
const PBKDF2: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x05\x0c";
/// The arcs 1.2.840.113549.2, 2.16.840.1.101.3.4.1 and 2.16.840.1.101.3.4.2.
const HMAC_ARC: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x02";
const AES_ARC: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x01";
const SHA2_ARC: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x02";
/// 1.3.14.3.2.26.
const SHA1: &[u8] = b"\x2b\x0e\x03\x02\x1a";
const SHA1_BYTES: usize = 20;

const UNKNOWN_CIPHER: Fault = Fault::Unsupported("its cipher");

/// What PKCS12's derivation is to yield.
#[derive(Clone, Copy)]
enum Purpose {
    Key = 1,
    Vector = 2,
    Mac = 3,
}

/// Opens an `EncryptedPrivateKeyInfo`.
pub(super) fn private_key(encrypted: &[u8], password: &str) -> Parsed<Vec<u8>> {
    let mut fields = Der(encrypted).enter(SEQUENCE)?;
    let key = decrypt(fields.enter(SEQUENCE)?, fields.take(OCTETS)?, password)?;
    // A wrong password leaves good padding now and then.
    Der(&key).enter(SEQUENCE).and_then(|mut key| key.take(INTEGER)).map_err(|_| Fault::Password)?;
    Ok(key)
}

pub(super) fn decrypt(mut algorithm: Der<'_>, data: &[u8], password: &str) -> Parsed<Vec<u8>> {
    match algorithm.take(OID)? {
        JKS => jks(data, password),
        JCEKS => jceks(algorithm, data, password),
        PBES2 => pbes2(algorithm.enter(SEQUENCE)?, data, password),
        cipher @ (PKCS12_TRIPLE_DES | PKCS12_RC2_40) => {
            let mut parameters = algorithm.enter(SEQUENCE)?;
            let (salt, rounds) = (parameters.take(OCTETS)?, parameters.rounds()?);
            let hash = &digest::SHA1_FOR_LEGACY_USE_ONLY;
            let derive = |purpose, bytes| pkcs12_key(hash, password, salt, rounds, purpose, bytes);
            let vector = derive(Purpose::Vector, 8);
            match cipher {
                PKCS12_RC2_40 => chained::<rc2::Rc2>(&derive(Purpose::Key, 5), &vector, data),
                _ => chained::<des::TdesEde3>(&derive(Purpose::Key, 24), &vector, data),
            }
        }
        _ => Err(UNKNOWN_CIPHER),
    }
}

/// Checks `content` against a PKCS12 file's `MacData`.
pub(super) fn check_mac(mut mac: Der<'_>, content: &[u8], password: &str) -> Parsed<()> {
    let mut stated = mac.enter(SEQUENCE)?;
    let hash = stated.enter(SEQUENCE)?.take(OID)?;
    let algorithm = match hash.strip_prefix(SHA2_ARC) {
        Some([1]) => hmac::HMAC_SHA256,
        Some([2]) => hmac::HMAC_SHA384,
        Some([3]) => hmac::HMAC_SHA512,
        _ if hash == SHA1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        _ => return Err(Fault::Unsupported("its integrity check")),
    };
    let salt = mac.take(OCTETS)?;
    let rounds = if mac.is_empty() { 1 } else { mac.rounds()? };
    let hash = algorithm.digest_algorithm();
    let key = pkcs12_key(hash, password, salt, rounds, Purpose::Mac, hash.output_len());
    let key = hmac::Key::new(algorithm, &key);
    hmac::verify(&key, content, stated.take(OCTETS)?).map_err(|_| Fault::Password)
}

pub(super) fn sha1(parts: &[&[u8]]) -> Vec<u8> {
    digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &parts.concat()).as_ref().to_vec()
}

pub(super) fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

/// A salt, the key under a stream of hashes, and a hash of the key.
fn jks(data: &[u8], password: &str) -> Parsed<Vec<u8>> {
    let (salt, rest) = data.split_first_chunk::<SHA1_BYTES>().ok_or(Fault::Malformed)?;
    let (hidden, check) = rest.split_last_chunk::<SHA1_BYTES>().ok_or(Fault::Malformed)?;
    let (password, mut mask, mut key) = (utf16(password), salt.to_vec(), Vec::new());
    for piece in hidden.chunks(SHA1_BYTES) {
        mask = sha1(&[&password, &mask]);
        key.extend(piece.iter().zip(&mask).map(|(byte, mask)| byte ^ mask));
    }
    if sha1(&[&password, &key]) == check { Ok(key) } else { Err(Fault::Password) }
}

/// Java's `PBEWithMD5AndTripleDES`, in which each half of the salt yields half of key and vector.
pub(super) fn jceks(mut parameters: Der<'_>, data: &[u8], password: &str) -> Parsed<Vec<u8>> {
    let mut parameters = parameters.enter(SEQUENCE)?;
    let mut salt: [u8; 8] = parameters.take(OCTETS)?.try_into().map_err(|_| Fault::Malformed)?;
    let rounds = parameters.rounds()?;
    if salt[..4] == salt[4..] {
        salt[..4].reverse();
    }
    let round = |input: &[u8]| Md5::new().chain_update(input).chain_update(password).finalize();
    let half = |salt: &[u8]| (1..rounds).fold(round(salt), |hash, _| round(&hash));
    let derived = Vec::from_iter(salt.chunks(4).flat_map(half));
    chained::<des::TdesEde3>(&derived[..24], &derived[24..], data)
}

fn pbes2(mut parameters: Der<'_>, data: &[u8], password: &str) -> Parsed<Vec<u8>> {
    let mut derivation = parameters.enter(SEQUENCE)?;
    if derivation.take(OID)? != PBKDF2 {
        return Err(UNKNOWN_CIPHER);
    }
    let mut derivation = derivation.enter(SEQUENCE)?;
    let salt = derivation.take(OCTETS)?;
    let rounds = NonZero::new(derivation.rounds()?).ok_or(Fault::Malformed)?;
    let _key_length = derivation.optional(INTEGER)?;
    let function = derivation.optional(SEQUENCE)?.map(|it| Der(it).take(OID)).transpose()?;
    let function = match function.map(|function| function.strip_prefix(HMAC_ARC)) {
        None | Some(Some([7])) => pbkdf2::PBKDF2_HMAC_SHA1,
        Some(Some([9])) => pbkdf2::PBKDF2_HMAC_SHA256,
        Some(Some([10])) => pbkdf2::PBKDF2_HMAC_SHA384,
        Some(Some([11])) => pbkdf2::PBKDF2_HMAC_SHA512,
        _ => return Err(UNKNOWN_CIPHER),
    };
    // A shorter key is the start of a longer one.
    let mut key = [0; 32];
    pbkdf2::derive(function, rounds, salt, password.as_bytes(), &mut key);
    let mut cipher = parameters.enter(SEQUENCE)?;
    match (cipher.take(OID)?.strip_prefix(AES_ARC), cipher.take(OCTETS)) {
        (Some([2]), Ok(vector)) => chained::<aes::Aes128>(&key[..16], vector, data),
        (Some([22]), Ok(vector)) => chained::<aes::Aes192>(&key[..24], vector, data),
        (Some([42]), Ok(vector)) => chained::<aes::Aes256>(&key, vector, data),
        _ => Err(UNKNOWN_CIPHER),
    }
}

/// RFC 7292, appendix B.2.
fn pkcs12_key(
    hash: &'static digest::Algorithm,
    password: &str,
    salt: &[u8],
    rounds: u32,
    purpose: Purpose,
    key_bytes: usize,
) -> Vec<u8> {
    let block = hash.block_len();
    let in_blocks = |bytes: &[u8]| {
        Vec::from_iter(bytes.iter().copied().cycle().take(bytes.len().next_multiple_of(block)))
    };
    let mut input = [in_blocks(salt), in_blocks(&utf16(&format!("{password}\0")))].concat();
    let mut key = Vec::new();
    while key.len() < key_bytes {
        let first = digest::digest(hash, &[&vec![purpose as u8; block][..], &input].concat());
        let last = (1..rounds).fold(first, |last, _| digest::digest(hash, last.as_ref()));
        key.extend_from_slice(last.as_ref());
        let addend = Vec::from_iter(last.as_ref().iter().copied().cycle().take(block));
        for number in input.chunks_mut(block) {
            let mut carry = 1;
            for (digit, added) in number.iter_mut().zip(&addend).rev() {
                carry += u16::from(*digit) + u16::from(*added);
                *digit = carry as u8;
                carry >>= 8;
            }
        }
    }
    key.truncate(key_bytes);
    key
}

fn chained<C: BlockCipherDecrypt + KeyInit>(
    key: &[u8],
    vector: &[u8],
    data: &[u8],
) -> Parsed<Vec<u8>> {
    let cipher = C::new_from_slice(key).map_err(|_| Fault::Malformed)?;
    let mode = cbc::Decryptor::inner_iv_slice_init(cipher, vector).map_err(|_| Fault::Malformed)?;
    let mut data = data.to_vec();
    Ok(mode.decrypt_padded::<Pkcs7>(&mut data).map_err(|_| Fault::Password)?.to_vec())
}
