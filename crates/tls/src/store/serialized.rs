//! Java's serialization, for the two objects in which JCEKS wraps a secret. Both have only strings
//! and arrays of bytes, so nothing else is read.

use std::collections::BTreeMap;

use super::der::Der;
use super::{Fault, Parsed, cipher};

const START_OF_OBJECT: &[u8] = b"\xAC\xED\x00\x05\x73";
const NULL: u8 = 0x70;
const REFERENCE: u8 = 0x71;
const CLASS: u8 = 0x72;
const STRING: u8 = 0x74;
const ARRAY: u8 = 0x75;
const END_OF_BLOCK: u8 = 0x78;

/// What a `DataOutputStream` wrote, and is still to be read.
pub(super) struct Input<'a>(pub(super) &'a [u8]);

impl<'a> Input<'a> {
    pub(super) fn take(&mut self, bytes: usize) -> Parsed<&'a [u8]> {
        self.0.split_off(..bytes).ok_or(Fault::Malformed)
    }

    fn number(&mut self, bytes: usize) -> Parsed<usize> {
        Ok(self.take(bytes)?.iter().fold(0, |sum, digit| sum << 8 | usize::from(*digit)))
    }

    fn byte(&mut self) -> Parsed<u8> {
        self.0.split_off_first().copied().ok_or(Fault::Malformed)
    }

    pub(super) fn int(&mut self) -> Parsed<usize> {
        self.number(4)
    }

    pub(super) fn counted(&mut self) -> Parsed<&'a [u8]> {
        self.int().and_then(|bytes| self.take(bytes))
    }

    pub(super) fn text(&mut self) -> Parsed<String> {
        let bytes = self.number(2)?;
        Ok(String::from_utf8_lossy(self.take(bytes)?).into_owned())
    }

    /// A whole stream with one object. Gives its arrays, by their fields' names.
    fn object(&mut self) -> Parsed<BTreeMap<String, &'a [u8]>> {
        if self.take(START_OF_OBJECT.len())? != START_OF_OBJECT {
            return Err(Fault::Malformed);
        }
        let mut arrays = BTreeMap::new();
        for field in self.class()? {
            arrays.extend(self.value()?.map(|bytes| (field, bytes)));
        }
        Ok(arrays)
    }

    /// The names of a class's fields, in the order of their values: its ancestors' come first.
    fn class(&mut self) -> Parsed<Vec<String>> {
        let mut lineage = Vec::new();
        loop {
            match self.byte()? {
                CLASS => lineage.push(self.own_fields()?),
                NULL => break,
                // Only the class of arrays occurs twice, and it has no fields.
                REFERENCE => {
                    self.int()?;
                    break;
                }
                _ => return Err(Fault::Malformed),
            }
        }
        Ok(lineage.into_iter().rev().flatten().collect())
    }

    fn own_fields(&mut self) -> Parsed<Vec<String>> {
        let (_name, _version_and_flags) = (self.text()?, self.take(9)?);
        let mut fields = Vec::new();
        for _ in 0..self.number(2)? {
            let _kind = self.byte()?;
            fields.push(self.text()?);
            let tag_of_type = self.byte()?;
            self.skip_string(tag_of_type)?;
        }
        if self.byte()? == END_OF_BLOCK { Ok(fields) } else { Err(Fault::Malformed) }
    }

    fn value(&mut self) -> Parsed<Option<&'a [u8]>> {
        match self.byte()? {
            ARRAY => self.class().and_then(|_| self.counted()).map(Some),
            tag => self.skip_string(tag).map(|()| None),
        }
    }

    fn skip_string(&mut self, tag: u8) -> Parsed<()> {
        match tag {
            STRING => self.text().map(drop),
            REFERENCE => self.int().map(drop),
            NULL => Ok(()),
            _ => Err(Fault::Unsupported("a secret of this kind")),
        }
    }
}

/// An encrypted `SecretKeySpec`.
pub(super) struct Sealed {
    parameters: Vec<u8>,
    content: Vec<u8>,
}

impl Sealed {
    pub(super) fn read(input: &mut Input<'_>) -> Parsed<Self> {
        let arrays = input.object()?;
        let field = |name| arrays.get(name).map(|bytes| bytes.to_vec()).ok_or(Fault::Malformed);
        Ok(Self { parameters: field("encodedParams")?, content: field("encryptedContent")? })
    }

    pub(super) fn open(&self, password: &str) -> Parsed<Vec<u8>> {
        let plain = cipher::jceks(Der(&self.parameters), &self.content, password)?;
        Ok(Input(&plain).object()?.get("key").ok_or(Fault::Malformed)?.to_vec())
    }
}
