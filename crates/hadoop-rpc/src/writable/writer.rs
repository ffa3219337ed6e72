//! Writes what Java's `DataInput` and Hadoop's `WritableUtils` read.

/// A value that is too large for its Writable form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EncodeError(String);

impl EncodeError {
    /// An error that says what does not fit.
    pub fn new(problem: impl Into<String>) -> Self {
        Self(problem.into())
    }
}

/// Builds Writable data. Each method is the counterpart of the [`Reader`](super::Reader)'s of the same name.
#[derive(Clone, Default)]
pub struct Writer {
    bytes: Vec<u8>,
}

impl Writer {
    /// All that was written.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Bytes as they are.
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// A Java `boolean`.
    pub fn boolean(&mut self, value: bool) -> &mut Self {
        self.raw(&[value.into()])
    }

    /// A Java `int`.
    pub fn int(&mut self, value: i32) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    /// A Java `long`.
    pub fn long(&mut self, value: i64) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    /// A `long` in one to nine bytes. The first is the value itself, or tells the sign and how many follow.
    pub fn vlong(&mut self, value: i64) -> &mut Self {
        if let Ok(small @ -112..) = i8::try_from(value) {
            return self.raw(&small.to_be_bytes());
        }
        let (base, magnitude) = if value < 0 { (-120_i8, !value) } else { (-112, value) };
        let digits = &magnitude.to_be_bytes()[magnitude.leading_zeros() as usize / 8..];
        self.raw(&(base - digits.len() as i8).to_be_bytes()).raw(digits)
    }

    /// An `int` in one to five bytes.
    pub fn vint(&mut self, value: i32) -> &mut Self {
        self.vlong(value.into())
    }

    /// Bytes after their count as a vint.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.length(bytes.len()).raw(bytes)
    }

    /// A `Text`.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    /// A string as Hadoop's `UTF8` class writes it. One over 65,535 bytes is refused, where Hadoop cuts it short.
    pub fn java_string(&mut self, text: &str) -> Result<&mut Self, EncodeError> {
        let mut encoded = Vec::with_capacity(text.len());
        let continuation = |bits: u16| 0x80 | (bits & 0x3f) as u8;
        for unit in text.encode_utf16() {
            match unit {
                ..0x80 => encoded.push(unit as u8),
                0x80..0x800 => encoded.extend([0xc0 | (unit >> 6) as u8, continuation(unit)]),
                _ => encoded.extend([
                    0xe0 | (unit >> 12) as u8,
                    continuation(unit >> 6),
                    continuation(unit),
                ]),
            }
        }
        let length = u16::try_from(encoded.len()).map_err(|_| {
            EncodeError::new(format!(
                "a string of {} bytes is longer than the limit of 65535 bytes",
                encoded.len()
            ))
        })?;
        Ok(self.raw(&length.to_be_bytes()).raw(&encoded))
    }

    pub(crate) fn length(&mut self, length: usize) -> &mut Self {
        self.vlong(length.try_into().unwrap_or(i64::MAX))
    }

    pub(crate) fn int_length(&mut self, length: usize) -> Result<&mut Self, EncodeError> {
        let too_long =
            |_| EncodeError::new(format!("{length} elements are too many for a Java array"));
        Ok(self.int(length.try_into().map_err(too_long)?))
    }
}
