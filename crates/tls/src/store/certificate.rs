//! The names in an X.509 certificate.

use super::Parsed;
use super::der::{Der, EXPLICIT, INTEGER, OCTETS, OID, SEQUENCE, SET};

const COMMON_NAME: &[u8] = b"\x55\x04\x03";
const ALTERNATIVE_NAMES: &[u8] = b"\x55\x1d\x11";
const EXTENSIONS: u8 = 0xA3;
const BOOLEAN: u8 = 0x01;
const DNS_NAME: u8 = 0x82;

pub(crate) struct Names<'a> {
    pub(super) issuer: &'a [u8],
    pub(super) subject: &'a [u8],
    /// The public key, and what follows it.
    rest: Der<'a>,
}

impl<'a> Names<'a> {
    pub(crate) fn of(certificate: &'a [u8]) -> Parsed<Self> {
        let mut fields = Der(certificate).enter(SEQUENCE)?.enter(SEQUENCE)?;
        let _version = fields.optional(EXPLICIT)?;
        let _serial_number = fields.take(INTEGER)?;
        let _algorithm = fields.take(SEQUENCE)?;
        let issuer = fields.take(SEQUENCE)?;
        let _validity = fields.take(SEQUENCE)?;
        let subject = fields.take(SEQUENCE)?;
        Ok(Self { issuer, subject, rest: fields })
    }

    /// The most specific one.
    pub(crate) fn common_name(&self) -> Parsed<Option<&'a str>> {
        let (mut parts, mut found) = (Der(self.subject), None);
        while !parts.is_empty() {
            let mut part = parts.enter(SET)?.enter(SEQUENCE)?;
            if part.take(OID)? == COMMON_NAME {
                found = str::from_utf8(part.any()?.1).ok();
            }
        }
        Ok(found)
    }

    /// Whether its alternative names have a host's name among them.
    pub(crate) fn lists_hosts(&self) -> Parsed<bool> {
        let (mut rest, mut extensions) = (self.rest, Der(&[]));
        while !rest.is_empty() {
            if let (EXTENSIONS, content) = rest.any()? {
                extensions = Der(content).enter(SEQUENCE)?;
            }
        }
        while !extensions.is_empty() {
            let mut extension = extensions.enter(SEQUENCE)?;
            if extension.take(OID)? != ALTERNATIVE_NAMES {
                continue;
            }
            let _is_critical = extension.optional(BOOLEAN)?;
            let mut names = extension.enter(OCTETS)?.enter(SEQUENCE)?;
            while !names.is_empty() {
                if names.any()?.0 == DNS_NAME {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
