//! One local file as text, with the means to turn a place in it into a line number.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use crate::encoding;
use crate::error::{Error, Origin};

/// The most text that one site file may amount to, with all that it includes or expands to.
pub(crate) const MAXIMUM_TEXT_BYTES: usize = 16 << 20;

pub(crate) struct Source {
    pub(crate) path: Arc<Path>,
    pub(crate) text: String,
    line_ends: Vec<usize>,
}

impl Source {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let text = read_text(path)?;
        Ok(Self { path: path.into(), line_ends: line_ends(&text).collect(), text })
    }

    pub(crate) fn origin_at(&self, offset: usize) -> Origin {
        let line = 1 + self.line_ends.partition_point(|&end| end < offset);
        Origin::File { path: Arc::clone(&self.path), line: Some(line) }
    }

    pub(crate) fn origin(&self, node: roxmltree::Node) -> Origin {
        self.origin_at(node.range().start)
    }
}

/// Reads a file that belongs to a site, of at most 16 MiB, in whichever encoding it shows.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = read_bounded(path)
        .map_err(|error| Error::new(Origin::file(path), format!("cannot be read: {error}")))?;
    encoding::decode(&bytes).map_err(|fault| {
        Error::new(Origin::line(path, 1 + line_ends(&fault.text_before).count()), fault.message)
    })
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would block.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::with_capacity(16 << 10);
    File::open(path)?.take(MAXIMUM_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAXIMUM_TEXT_BYTES {
        return Err(io::Error::other(format!("it is over {} MiB", MAXIMUM_TEXT_BYTES >> 20)));
    }
    Ok(bytes)
}

fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    (0..bytes.len()).filter(|&at| match bytes[at] {
        b'\n' => true,
        b'\r' => bytes.get(at + 1) != Some(&b'\n'),
        _ => false,
    })
}
