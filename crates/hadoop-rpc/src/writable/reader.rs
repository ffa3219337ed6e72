//! Reads what Java's `DataOutput` and Hadoop's `WritableUtils` write.

/// Bytes that are not what they should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(String);

impl DecodeError {
    /// An error that says what is wrong.
    pub fn new(problem: impl Into<String>) -> Self {
        Self(problem.into())
    }
}

/// A position in Writable data. Every length is held against the bytes that remain.
#[derive(Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Starts at the first byte.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    /// The bytes not yet read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Checks that everything has been read.
    pub fn finish(self) -> Result<(), DecodeError> {
        match self.rest.len() {
            0 => Ok(()),
            extra => Err(DecodeError::new(format!("{extra} bytes follow the end of the data"))),
        }
    }

    /// The next `count` bytes.
    pub fn raw(&mut self, count: usize) -> Result<&'a [u8], DecodeError> {
        let (taken, rest) =
            self.rest.split_at_checked(count).ok_or_else(|| self.cut_short(count))?;
        self.rest = rest;
        Ok(taken)
    }

    /// The next `N` bytes, for a `from_be_bytes`.
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or_else(|| self.cut_short(N))?;
        self.rest = rest;
        Ok(*taken)
    }

    /// A Java `boolean`.
    pub fn boolean(&mut self) -> Result<bool, DecodeError> {
        Ok(self.array()? != [0])
    }

    /// A Java `int`.
    pub fn int(&mut self) -> Result<i32, DecodeError> {
        self.array().map(i32::from_be_bytes)
    }

    /// A Java `long`.
    pub fn long(&mut self) -> Result<i64, DecodeError> {
        self.array().map(i64::from_be_bytes)
    }

    /// A `long` in Hadoop's variable-length form, which is not protobuf's.
    pub fn vlong(&mut self) -> Result<i64, DecodeError> {
        let first = i8::from_be_bytes(self.array()?);
        let (negative, count) = match first {
            -112.. => return Ok(first.into()),
            -120..=-113 => (false, -112 - first),
            ..=-121 => (true, -120 - first),
        };
        let magnitude = self
            .raw(count.unsigned_abs().into())?
            .iter()
            .fold(0, |sum, byte| sum << 8 | i64::from(*byte));
        Ok(if negative { !magnitude } else { magnitude })
    }

    /// An `int` in Hadoop's variable-length form.
    pub fn vint(&mut self) -> Result<i32, DecodeError> {
        let value = self.vlong()?;
        value.try_into().map_err(|_| DecodeError::new(format!("{value} does not fit an int")))
    }

    /// Bytes after their count as a vint.
    pub fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let count = self.length()?;
        self.raw(count)
    }

    /// A `Text`: UTF-8 after its length as a vint.
    pub fn text(&mut self) -> Result<&'a str, DecodeError> {
        str::from_utf8(self.bytes()?).map_err(|_| DecodeError::new("a Text is not UTF-8"))
    }

    /// A string as Hadoop's `UTF8` class or Java's `writeUTF` writes it: after a length in two bytes, each UTF-16
    /// unit is encoded by itself.
    pub fn java_string(&mut self) -> Result<String, DecodeError> {
        let count = u16::from_be_bytes(self.array()?);
        let mut bytes = self.raw(count.into())?;
        if let Ok(text) = str::from_utf8(bytes) {
            return Ok(text.to_owned());
        }
        let malformed = || DecodeError::new("a string is not in Java's form of UTF-8");
        let low_bits = |byte: u8| u16::from(byte & 0x3f);
        let mut units = Vec::new();
        while !bytes.is_empty() {
            let (unit, rest) = match *bytes {
                [only @ ..0x80, ref rest @ ..] => (only.into(), rest),
                [high @ 0xc0..0xe0, low @ 0x80..0xc0, ref rest @ ..] => {
                    (low_bits(high) << 6 | low_bits(low), rest)
                }
                [high @ 0xe0..0xf0, middle @ 0x80..0xc0, low @ 0x80..0xc0, ref rest @ ..] => {
                    (u16::from(high & 0x0f) << 12 | low_bits(middle) << 6 | low_bits(low), rest)
                }
                _ => return Err(malformed()),
            };
            units.push(unit);
            bytes = rest;
        }
        String::from_utf16(&units).map_err(|_| malformed())
    }

    /// A vint that counts things of at least one byte each.
    pub(crate) fn length(&mut self) -> Result<usize, DecodeError> {
        let claimed = self.vint()?;
        self.possible_length(claimed)
    }

    /// An `int` that counts things of at least one byte each.
    pub(crate) fn int_length(&mut self) -> Result<usize, DecodeError> {
        let claimed = self.int()?;
        self.possible_length(claimed)
    }

    fn possible_length(&self, claimed: i32) -> Result<usize, DecodeError> {
        match usize::try_from(claimed) {
            Ok(length) if length <= self.rest.len() => Ok(length),
            Ok(length) => Err(self.cut_short(length)),
            Err(_) => Err(DecodeError::new(format!("the length {claimed} is negative"))),
        }
    }

    fn cut_short(&self, needed_bytes: usize) -> DecodeError {
        DecodeError::new(format!(
            "the data is cut short: {needed_bytes} bytes are needed, {} remain",
            self.rest.len()
        ))
    }
}
