//! TFile, Hadoop's container for keys with values of any length. Both directions stream.
//!
//! ```text
//! file     MAGIC  block...  section...  contents  offset of contents  VERSION  MAGIC
//! block    record...                    compressed as a whole, and so is a section
//! record   length key  (-length bytes)...  length bytes
//! ```
//!
//! The contents name the sections, of which one lists the blocks. Keys are kept in the order in
//! which they were written.

mod number;
mod reader;
mod region;
#[cfg(test)]
mod tests;
mod writer;

use std::io;

pub use reader::{Place, Reader};
use serde::{Deserialize, Serialize};
pub use writer::Writer;

const MAGIC: [u8; 16] = 0xd111_d368_91b5_d7b6_39df_4140_92ba_e150_u128.to_be_bytes();
/// Major and minor, of both the blocks' format and the records'.
const VERSION: [u8; 4] = [0, 1, 0, 0];
const MAX_KEY_BYTES: usize = 64 << 10;

const BLOCKS_SECTION: &str = "data:BCFile.index";
const KEYS_SECTION: &str = "data:TFile.index";
const SUMMARY_SECTION: &str = "data:TFile.meta";

/// How a file's blocks are packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compression {
    /// Not at all.
    None,
    /// Hadoop's `gz`, which despite its name is zlib's format.
    Gz,
}

impl Compression {
    fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Gz => "gz",
        }
    }

    fn named(name: &[u8]) -> io::Result<Self> {
        [Self::None, Self::Gz].into_iter().find(|kind| kind.name().as_bytes() == name).ok_or_else(
            || {
                let name = name.escape_ascii();
                let message =
                    format!("the compression \"{name}\" is not supported, only none and gz");
                io::Error::new(io::ErrorKind::Unsupported, message)
            },
        )
    }
}

fn damaged(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("not a sound TFile: {why}"))
}
