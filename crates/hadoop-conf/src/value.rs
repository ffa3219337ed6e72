//! A key's text, and Java's ways of spelling numbers, booleans, durations, sizes and lists in it.

use std::time::Duration;

use crate::error::{Error, Origin};

/// How much of a bad value an error repeats.
const QUOTED_CHARACTERS: usize = 100;

/// Longer suffixes come before those that they end in.
const TIME_UNITS: [(&str, Duration); 7] = [
    ("ns", Duration::from_nanos(1)),
    ("us", Duration::from_micros(1)),
    ("ms", Duration::from_millis(1)),
    ("s", Duration::from_secs(1)),
    ("m", Duration::from_mins(1)),
    ("h", Duration::from_hours(1)),
    ("d", Duration::from_hours(24)),
];

/// The text of a key, and where it was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    key: String,
    text: String,
    origin: Origin,
}

impl Value {
    /// A value that is taken as it stands.
    pub fn new(key: impl Into<String>, text: impl Into<String>, origin: Origin) -> Self {
        Self { key: key.into(), text: text.into(), origin }
    }

    /// Other text under the same key and origin, such as one part of this value.
    #[must_use]
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self::new(&self.key, text, self.origin.clone())
    }

    /// The key as it was written, which may be a deprecated name.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The text with the spaces around it, which matter in an ACL.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text without the spaces and line ends around it.
    pub fn trimmed(&self) -> &str {
        trim(&self.text)
    }

    /// Where the value was given.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// An error that names this value's file, line and key.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.origin.clone(), message).with_key(&self.key)
    }

    /// An error that also repeats the text: `"x" is not {expected}`.
    pub fn is_not(&self, expected: &str) -> Error {
        let mut characters = self.trimmed().chars();
        let start: String = characters.by_ref().take(QUOTED_CHARACTERS).collect();
        let more = if characters.next().is_some() { "…" } else { "" };
        self.error(format!("{start:?}{more} is not {expected}"))
    }

    /// `true` or `false` in any case. Hadoop takes the default for anything else, even `1`,
    /// which is seldom what the writer meant, so here it is an error.
    pub fn boolean(&self) -> Result<bool, Error> {
        self.trimmed().to_ascii_lowercase().parse().map_err(|_| {
            self.is_not("a boolean: write true or false (Apache Hadoop ignores anything else)")
        })
    }

    /// A whole number of 64 bits, decimal or hexadecimal after `0x`.
    pub fn integer(&self) -> Result<i64, Error> {
        integer(self.trimmed()).ok_or_else(|| self.is_not("a whole number"))
    }

    /// A finite number, with or without Java's `f` or `d` at its end.
    pub fn float(&self) -> Result<f64, Error> {
        let text = self.trimmed();
        let number = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text).parse::<f64>();
        number.ok().filter(|number| number.is_finite()).ok_or_else(|| self.is_not("a number"))
    }

    /// A whole number of `ns`, `us`, `ms`, `s`, `m`, `h` or `d`; of `unit` if it has no suffix.
    /// A negative one, which keys use for "no limit", is `None`.
    pub fn duration(&self, unit: Duration) -> Result<Option<Duration>, Error> {
        let text = self.trimmed().to_ascii_lowercase();
        let suffixed = |(suffix, unit): (&str, Duration)| {
            Some((text.strip_suffix(suffix)?.parse::<i64>().ok()?, unit))
        };
        let (count, unit) = integer(&text)
            .map(|count| (count, unit))
            .or_else(|| TIME_UNITS.into_iter().find_map(suffixed))
            .ok_or_else(|| {
                self.is_not("a duration: a whole number, or one such as 500ms or 10s")
            })?;
        Ok(u128::try_from(count).ok().map(|count| {
            let nanoseconds = unit.as_nanos().saturating_mul(count);
            Duration::from_nanos_u128(nanoseconds.min(Duration::MAX.as_nanos()))
        }))
    }

    /// A number of bytes, or with `k`, `m`, `g`, `t`, `p` or `e` of that power of 1024.
    pub fn size_bytes(&self) -> Result<u64, Error> {
        let text = self.trimmed().to_ascii_lowercase();
        let suffixed = |(suffix, power): (char, u32)| {
            text.strip_suffix(suffix)?.parse::<i64>().ok()?.checked_mul(1024_i64.pow(power))
        };
        integer(&text)
            .or_else(|| "kmgtpe".chars().zip(1..).find_map(suffixed))
            .and_then(|bytes| u64::try_from(bytes).ok())
            .ok_or_else(|| self.is_not("a size: a number of bytes, or one such as 64k or 2g"))
    }

    /// The items between commas or line ends, trimmed, without the empty ones.
    pub fn list(&self) -> impl Iterator<Item = &str> {
        self.text.split([',', '\n']).map(trim).filter(|item| !item.is_empty())
    }
}

/// Java's `String.trim`.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

fn integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(&format!("{sign}{digits}"), 16).ok(),
        None => text.parse().ok(),
    }
}
