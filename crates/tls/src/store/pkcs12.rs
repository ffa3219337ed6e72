//! PKCS12 (RFC 7292), as keytool and OpenSSL write it.

use super::certificate::Names;
use super::der::{Der, EXPLICIT, IMPLICIT, INTEGER, OCTETS, OID, SEQUENCE, SET};
use super::{Contents, Fault, Key, KeyEntry, Parsed, cipher};

/// 1.2.840.113549.1.7.1 and .6.
const DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01";
const ENCRYPTED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x06";
/// The arc 1.2.840.113549.1.12.10.1.
const BAG_ARC: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01";
/// 1.2.840.113549.1.9.21, which ties a key to its certificate.
const KEY_ID: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x15";
/// 2.16.840.1.113894.746875.1.1, by which Java marks a certificate as trusted.
const TRUSTED: &[u8] = b"\x60\x86\x48\x01\x86\xf9\x66\xad\xca\x7b\x01\x01";
const LONGEST_CHAIN: usize = 16;

#[derive(Default)]
struct Bags {
    keys: Vec<(Key, Attributes)>,
    certificates: Vec<(Vec<u8>, Attributes)>,
}

#[derive(Default)]
struct Attributes {
    key_id: Option<Vec<u8>>,
    is_trusted: bool,
}

pub(super) fn read(bytes: &[u8], password: &str) -> Parsed<Contents> {
    let mut file = Der(bytes).enter(SEQUENCE)?;
    let _version = file.take(INTEGER)?;
    let content = open(file.enter(SEQUENCE)?, password)?;
    if !file.is_empty() {
        cipher::check_mac(file.enter(SEQUENCE)?, &content, password)?;
    }
    let (mut safes, mut bags) = (Der(&content).enter(SEQUENCE)?, Bags::default());
    while !safes.is_empty() {
        let safe = open(safes.enter(SEQUENCE)?, password)?;
        let mut safe = Der(&safe).enter(SEQUENCE)?;
        while !safe.is_empty() {
            bags.add(safe.enter(SEQUENCE)?)?;
        }
    }
    Ok(bags.into_contents())
}

/// The bytes in a `ContentInfo`.
fn open(mut info: Der<'_>, password: &str) -> Parsed<Vec<u8>> {
    let (kind, mut content) = (info.take(OID)?, info.enter(EXPLICIT)?);
    match kind {
        DATA => Ok(content.take(OCTETS)?.to_vec()),
        ENCRYPTED_DATA => {
            let mut data = content.enter(SEQUENCE)?;
            let _version = data.take(INTEGER)?;
            let mut data = data.enter(SEQUENCE)?;
            let _kind = data.take(OID)?;
            cipher::decrypt(data.enter(SEQUENCE)?, data.take(IMPLICIT)?, password)
        }
        _ => Err(Fault::Unsupported("PKCS12 that is protected by a public key")),
    }
}

impl Bags {
    fn add(&mut self, mut bag: Der<'_>) -> Parsed<()> {
        let (kind, mut value) = (bag.take(OID)?, bag.enter(EXPLICIT)?);
        let attributes = Attributes::read(Der(bag.optional(SET)?.unwrap_or_default()))?;
        match kind.strip_prefix(BAG_ARC) {
            Some([1]) => self.keys.push((Key::Plain(value.0.to_vec()), attributes)),
            Some([2]) => self.keys.push((Key::Encrypted(value.0.to_vec()), attributes)),
            Some([3]) => {
                let mut value = value.enter(SEQUENCE)?;
                let _kind = value.take(OID)?;
                self.certificates.push((value.enter(EXPLICIT)?.take(OCTETS)?.to_vec(), attributes));
            }
            _ => {}
        }
        Ok(())
    }

    /// The issuers of a key's certificate are not trusted for being there. In a file without keys,
    /// as OpenSSL writes one, all certificates are.
    fn into_contents(mut self) -> Contents {
        let entry = |(key, attributes): (Key, Attributes), bags: &Self| KeyEntry {
            key,
            chain: bags.chain_of(&attributes),
        };
        let keys = std::mem::take(&mut self.keys).into_iter();
        let keys = Vec::from_iter(keys.map(|key| entry(key, &self)));
        let trusted = self.certificates.into_iter().filter(|it| it.1.is_trusted || keys.is_empty());
        let certificates = trusted.map(|(certificate, _)| certificate).collect();
        Contents { keys, certificates, secrets: Vec::new() }
    }

    fn chain_of(&self, key: &Attributes) -> Vec<Vec<u8>> {
        let own = self.certificates.iter().find(|(_, it)| it.key_id == key.key_id);
        let issuer = |certificate: &&Vec<u8>| {
            let names = Names::of(certificate).ok().filter(|it| it.issuer != it.subject)?;
            let mut all = self.certificates.iter().map(|(other, _)| other);
            all.find(|other| Names::of(other).is_ok_and(|other| other.subject == names.issuer))
        };
        let chain = std::iter::successors(own.map(|(certificate, _)| certificate), issuer);
        chain.take(LONGEST_CHAIN).cloned().collect()
    }
}

impl Attributes {
    fn read(mut all: Der<'_>) -> Parsed<Self> {
        let mut attributes = Self::default();
        while !all.is_empty() {
            let mut attribute = all.enter(SEQUENCE)?;
            match attribute.take(OID)? {
                KEY_ID => attributes.key_id = Some(attribute.take(SET)?.to_vec()),
                TRUSTED => attributes.is_trusted = true,
                _ => {}
            }
        }
        Ok(attributes)
    }
}
