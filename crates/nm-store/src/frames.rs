//! A journal's bytes: a line of text that names the format, and then one frame for each record.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 4 | the length of the entry, little-endian. The top bit says that the batch goes on |
//! | 4 | the CRC-32 of those, by which a reader finds the next frame after damage |
//! | 4 | the CRC-32 of the entry |
//! | the rest | the entry |

use std::ops::Range;

use ironwool_nm_core::{Record, Snapshot};

use crate::Footing;
use crate::format::{self, Entry};

const TITLE: &str = "Ironwool node state, format ";
/// Adding a field needs no new version, as long as an older release does no harm by ignoring it.
const VERSION: u32 = 1;
const HEAD_BYTES: usize = 12;
const GOES_ON: u32 = 1 << 31;

/// A later release has written the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it has format {0}, from a newer release of Ironwool, and this one reads up to {VERSION}")]
pub struct NewerFormat(pub u32);

/// All that a journal holds.
#[derive(Debug, Default)]
pub struct Contents {
    /// The state of the core.
    pub snapshot: Snapshot,
    /// That of the daemon around it, unless the journal is new.
    pub footing: Option<Footing>,
    /// What could not be read.
    pub damage: Vec<Damage>,
}

/// A part of a journal that gives no record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// Its place in the file.
    pub bytes: Range<usize>,
    /// What is wrong with it.
    pub why: String,
}

/// An empty journal.
pub fn header() -> Vec<u8> {
    format!("{TITLE}{VERSION}\n").into_bytes()
}

/// Adds a batch, of which a reader gets all or, if the journal ends within it, nothing.
pub fn append(journal: &mut Vec<u8>, records: impl IntoIterator<Item = Record>) {
    let mut records = records.into_iter().peekable();
    while let Some(record) = records.next() {
        append_entry(journal, Entry::Record(record), records.peek().is_some());
    }
}

pub(crate) fn append_entry(journal: &mut Vec<u8>, entry: Entry, goes_on: bool) {
    let start = journal.len();
    journal.extend([0; HEAD_BYTES]);
    format::encode(entry, journal);
    let (head, body) = journal[start..].split_at_mut(HEAD_BYTES);
    // An entry holds a few calls' worth at most, and a call is far below 2 GiB.
    let length = (body.len() as u32 | if goes_on { GOES_ON } else { 0 }).to_le_bytes();
    let sums = [crc32fast::hash(&length), crc32fast::hash(body)].map(u32::to_le_bytes);
    head.copy_from_slice([length, sums[0], sums[1]].as_flattened());
}

/// Reads whatever can be read.
pub fn read(journal: &[u8]) -> Result<Contents, NewerFormat> {
    let (mut contents, mut batch) = (Contents::default(), Vec::new());
    let mut at = match version_of(journal) {
        Some((newer, _)) if newer > VERSION => return Err(NewerFormat(newer)),
        Some((_, length)) => length,
        None => 0,
    };
    while at + HEAD_BYTES <= journal.len() {
        let Some(Head { length, goes_on, sum }) = Head::at(journal, at) else {
            let next = (at..journal.len()).find(|at| Head::at(journal, *at).is_some());
            let bytes = at..next.unwrap_or(journal.len());
            at = bytes.end;
            contents.damage.push(Damage { bytes, why: "no record begins there".to_owned() });
            continue;
        };
        let bytes = at..(at + HEAD_BYTES).saturating_add(length);
        // The writer was killed, and so has told nobody of this batch.
        let Some(body) = journal.get(at + HEAD_BYTES..bytes.end) else { break };
        at = bytes.end;
        let entry = match crc32fast::hash(body) == sum {
            true => format::decode(body).map_err(|unreadable| unreadable.0),
            false => Err("its checksum is wrong".to_owned()),
        };
        match entry {
            Ok(entry) => batch.push(entry),
            Err(why) => contents.damage.push(Damage { bytes, why }),
        }
        if !goes_on {
            batch.drain(..).for_each(|entry| match entry {
                Entry::Record(record) => contents.snapshot.apply(record),
                Entry::Footing(footing) => contents.footing = Some(footing),
            });
        }
    }
    Ok(contents)
}

/// Also gives the length of the line that names it.
fn version_of(journal: &[u8]) -> Option<(u32, usize)> {
    let rest = journal.strip_prefix(TITLE.as_bytes())?;
    let digits = rest.split(|&byte| byte == b'\n').next()?;
    Some((str::from_utf8(digits).ok()?.parse().ok()?, TITLE.len() + digits.len() + 1))
}

struct Head {
    length: usize,
    goes_on: bool,
    sum: u32,
}

impl Head {
    fn at(journal: &[u8], at: usize) -> Option<Self> {
        let (&[length, check, sum], _) = journal.get(at..at + HEAD_BYTES)?.as_chunks() else {
            return None;
        };
        let word = u32::from_le_bytes(length);
        // Four bytes of all ones are their own checksum, and erased flash is full of them.
        (crc32fast::hash(&length).to_le_bytes() == check && word != u32::MAX).then(|| Self {
            length: (word & !GOES_ON) as usize,
            goes_on: word & GOES_ON != 0,
            sum: u32::from_le_bytes(sum),
        })
    }
}
