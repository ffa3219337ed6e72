//! JKS, and JCEKS, which adds secrets to it.

use super::cipher::{sha1, utf16};
use super::serialized::{Input, Sealed};
use super::{Contents, Fault, Key, KeyEntry, Parsed};

/// The format hashes this between the password and the file.
const SEASONING: &[u8] = b"Mighty Aphrodite";

pub(super) fn read(bytes: &[u8], password: Option<&str>) -> Parsed<Contents> {
    let (body, hash) = bytes.split_last_chunk::<20>().ok_or(Fault::Malformed)?;
    if password.is_some_and(|password| sha1(&[&utf16(password), SEASONING, body]) != hash) {
        return Err(Fault::Password);
    }
    let (mut input, mut contents) = (Input(body), Contents::default());
    let (_magic, version) = (input.int()?, input.int()?);
    if version != 2 {
        return Err(Fault::Unsupported("this version of JKS"));
    }
    for _ in 0..input.int()? {
        let (kind, alias, _created) = (input.int()?, input.text()?, input.take(8)?);
        match kind {
            1 => {
                let key = Key::Encrypted(input.counted()?.to_vec());
                let chain = (0..input.int()?).map(|_| certificate(&mut input));
                contents.keys.push(KeyEntry { key, chain: chain.collect::<Parsed<_>>()? });
            }
            2 => contents.certificates.push(certificate(&mut input)?),
            3 => contents.secrets.push((alias, Sealed::read(&mut input)?)),
            _ => return Err(Fault::Malformed),
        }
    }
    Ok(contents)
}

fn certificate(input: &mut Input<'_>) -> Parsed<Vec<u8>> {
    let _kind = input.text()?;
    Ok(input.counted()?.to_vec())
}
