//! Where a value came from, and what is wrong there.

use std::fmt::{self, Write};
use std::path::Path;
use std::sync::Arc;

/// Where a value was given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// In a file.
    File {
        /// The file, as it was opened.
        path: Arc<Path>,
        /// Counted from 1. `None` means the file as a whole.
        line: Option<usize>,
    },
    /// By the running program.
    Program,
    /// Nowhere: it is the key's default.
    Default,
}

impl Origin {
    /// A file as a whole.
    pub fn file(path: &Path) -> Self {
        Self::File { path: path.into(), line: None }
    }

    /// One line of a file.
    pub fn line(path: &Path, line: usize) -> Self {
        Self::File { path: path.into(), line: Some(line) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line } => {
                write!(out, "{}", OneLine(&path.to_string_lossy()))?;
                line.map_or(Ok(()), |line| write!(out, ":{line}"))
            }
            Self::Program => out.write_str("set by the program"),
            Self::Default => out.write_str("default"),
        }
    }
}

/// A fault in a file or a value. It prints on one line, as `file:line: key: message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// Where the fault lies.
    pub origin: Origin,
    /// The key at fault, spelt as the file spells it.
    pub key: Option<String>,
    /// What is wrong.
    pub message: String,
}

impl Error {
    /// A fault that belongs to no key.
    pub fn new(origin: Origin, message: impl Into<String>) -> Self {
        Self { origin, key: None, message: message.into() }
    }

    /// Names the key at fault.
    #[must_use]
    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if matches!(self.origin, Origin::File { .. }) {
            write!(out, "{}: ", self.origin)?;
        }
        if let Some(key) = &self.key {
            write!(out, "{}: ", OneLine(key))?;
        }
        write!(out, "{}", OneLine(&self.message))
    }
}

/// Escapes control characters, so that a file's text cannot forge a log line.
struct OneLine<'a>(&'a str);

impl fmt::Display for OneLine<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| {
            if character.is_control() {
                write!(out, "{}", character.escape_default())
            } else {
                out.write_char(character)
            }
        })
    }
}
