//! As much of ASN.1's DER as key stores and certificates need.

use super::{Fault, Parsed};

pub(super) const INTEGER: u8 = 0x02;
pub(super) const OCTETS: u8 = 0x04;
pub(super) const OID: u8 = 0x06;
pub(super) const SEQUENCE: u8 = 0x30;
pub(super) const SET: u8 = 0x31;
/// `[0]` around a value, and `[0]` in place of the tag of octets.
pub(super) const EXPLICIT: u8 = 0xA0;
pub(super) const IMPLICIT: u8 = 0x80;

/// The values that are still to be read.
#[derive(Clone, Copy)]
pub(super) struct Der<'a>(pub(super) &'a [u8]);

impl<'a> Der<'a> {
    pub(super) fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The next value's tag and content.
    pub(super) fn any(&mut self) -> Parsed<(u8, &'a [u8])> {
        let [tag, first, rest @ ..] = self.0 else { return Err(Fault::Malformed) };
        let (length, rest) = match usize::from(*first) {
            short @ ..0x80 => (short, rest),
            0x80 => return Err(Fault::Unsupported("BER with indefinite lengths")),
            long @ 0x81..=0x84 => {
                let (digits, rest) = rest.split_at_checked(long - 0x80).ok_or(Fault::Malformed)?;
                (digits.iter().fold(0, |sum, digit| sum << 8 | usize::from(*digit)), rest)
            }
            _ => return Err(Fault::Malformed),
        };
        let (content, rest) = rest.split_at_checked(length).ok_or(Fault::Malformed)?;
        self.0 = rest;
        Ok((*tag, content))
    }

    pub(super) fn take(&mut self, tag: u8) -> Parsed<&'a [u8]> {
        self.optional(tag)?.ok_or(Fault::Malformed)
    }

    pub(super) fn optional(&mut self, tag: u8) -> Parsed<Option<&'a [u8]>> {
        if self.0.first() == Some(&tag) { Ok(Some(self.any()?.1)) } else { Ok(None) }
    }

    pub(super) fn enter(&mut self, tag: u8) -> Parsed<Self> {
        self.take(tag).map(Self)
    }

    /// A count of rounds, small enough to be worked through.
    pub(super) fn rounds(&mut self) -> Parsed<u32> {
        const MOST: u32 = 10_000_000;
        let mut digits = self.take(INTEGER)?.iter();
        let rounds =
            digits.try_fold(0, |sum: u32, digit| Some(sum.checked_mul(256)? | u32::from(*digit)));
        rounds.filter(|rounds| (1..=MOST).contains(rounds)).ok_or(Fault::Malformed)
    }
}
