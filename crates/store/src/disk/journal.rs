//! The latest commits, in a file beside the database. A commit there is one write and one sync,
//! where the database would copy a path of pages for each key.
//!
//! An entry is a [`Stamp`], a length, a CRC-32 and an [`Entry`]. The file is written over from its
//! start once the database has taken its entries in, and only those count whose stamp the database
//! names. So a sync seldom has a new length to record.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use ironwool_model::Timestamp;
use prost::Message;

use crate::format::Change;

/// A restart replays no more, and the commit that fills it waits while the database takes it in.
const MAX_BYTES: usize = 1 << 20;
const GROWTH_BYTES: usize = 128 << 10;
const STAMP_BYTES: usize = 16;
const HEADER_BYTES: usize = STAMP_BYTES + 8;

/// Marks the entries of one pass through the file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Stamp {
    pub(super) pass: u64,
    /// Random, or a user's bytes that are left from one pass could pose as an entry of the next.
    pub(super) salt: u64,
}

impl Stamp {
    pub(super) fn successor(self) -> io::Result<Self> {
        Ok(Self {
            pass: self.pass.wrapping_add(1),
            salt: getrandom::u64().map_err(io::Error::other)?,
        })
    }

    fn to_bytes(self) -> [u8; STAMP_BYTES] {
        (u128::from(self.pass) << 64 | u128::from(self.salt)).to_be_bytes()
    }

    fn from_bytes(bytes: [u8; STAMP_BYTES]) -> Self {
        let both = u128::from_be_bytes(bytes);
        Self { pass: (both >> 64) as u64, salt: both as u64 }
    }
}

#[derive(Message)]
struct Entry {
    #[prost(message, repeated, tag = "1")]
    edits: Vec<Edit>,
}

#[derive(Message)]
struct Edit {
    #[prost(string, tag = "1")]
    key: String,
    /// Absent to remove the key.
    #[prost(bytes = "vec", optional, tag = "2")]
    value: Option<Vec<u8>>,
    /// Present to archive the application that the key names.
    #[prost(int64, optional, tag = "3")]
    finished: Option<i64>,
}

impl From<Change> for Edit {
    fn from(change: Change) -> Self {
        match change {
            Change::Put(key, value) => Self { key, value: Some(value), finished: None },
            Change::Remove(key) => Self { key, value: None, finished: None },
            Change::Archive { application, finished, value } => {
                Self { key: application, value: Some(value), finished: Some(finished.0) }
            }
        }
    }
}

impl From<Edit> for Change {
    fn from(Edit { key, value, finished }: Edit) -> Self {
        match (value, finished.map(Timestamp)) {
            (Some(value), Some(finished)) => Self::Archive { application: key, finished, value },
            (Some(value), None) => Self::Put(key, value),
            (None, _) => Self::Remove(key),
        }
    }
}

pub(super) struct Journal {
    file: File,
    file_bytes: usize,
    /// `None` from a failed write, here or in the database, until the next pass.
    stamp: Option<Stamp>,
    end: usize,
    /// All that the entries of this pass hold.
    changes: Vec<Change>,
}

/// What the file held when it was opened.
pub(super) struct Findings {
    /// It continues another database than the one that names the stamp, or a later state of it.
    pub(super) is_foreign: bool,
    /// What cannot be read, but for a single last entry, which a crash may have torn.
    pub(super) damaged: Vec<Vec<u8>>,
}

impl Journal {
    /// Reads the entries with this stamp. It takes no more until a pass [begins](Self::begin).
    pub(super) fn open(path: &Path, stamp: Stamp) -> io::Result<(Self, Findings)> {
        let mut options = OpenOptions::new();
        let file = options.read(true).write(true).create(true).mode(0o600).open(path)?;
        let mut bytes = Vec::new();
        (&file).take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
        let first = entry_in(&bytes).map(|(first, ..)| first);
        let is_foreign = first.is_some_and(|first| first.pass >= stamp.pass && first != stamp);
        let mut findings = Findings { is_foreign, damaged: Vec::new() };
        let (mut changes, mut end, mut at, mark) = (Vec::new(), 0, 0, stamp.to_bytes());
        while let Some(gap) = bytes[at..].windows(STAMP_BYTES).position(|some| some == mark) {
            at += gap;
            let Some((_, entry, length)) = entry_in(&bytes[at..]) else {
                at += STAMP_BYTES;
                continue;
            };
            findings.damaged.extend((at > end).then(|| bytes[end..at].to_vec()));
            changes.extend(entry.edits.into_iter().map(Change::from));
            at += length;
            end = at;
        }
        // The search has stopped behind the last stamp.
        findings.damaged.extend((at > end + STAMP_BYTES).then(|| bytes[end..].to_vec()));
        Ok((Self { file, file_bytes: bytes.len(), stamp: None, end, changes }, findings))
    }

    /// What the database lacks, oldest first.
    pub(super) fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Whether the changes are safe now. If not, they must go into the database with the earlier
    /// ones, and a new pass must begin.
    pub(super) fn append(&mut self, changes: &[Change]) -> bool {
        let Some(stamp) = self.stamp.take() else { return false };
        let entry = Entry { edits: changes.iter().cloned().map(Edit::from).collect() };
        let end = self.end + HEADER_BYTES + entry.encoded_len();
        if end > MAX_BYTES {
            return false;
        }
        let mut bytes = framed(stamp, &entry.encode_to_vec());
        if end > self.file_bytes {
            bytes.resize(end.next_multiple_of(GROWTH_BYTES) - self.end, 0);
        }
        let written = self.file.write_all_at(&bytes, self.end as u64);
        if let Err(why) = written.and_then(|()| self.file.sync_data()) {
            tracing::warn!(target: "store", "The journal cannot be written, so the database is: {why}");
            return false;
        }
        self.file_bytes = self.file_bytes.max(self.end + bytes.len());
        (self.stamp, self.end) = (Some(stamp), end);
        self.changes.extend(entry.edits.into_iter().map(Change::from));
        true
    }

    /// The database has all the changes, and names this stamp.
    pub(super) fn begin(&mut self, stamp: Stamp) {
        (self.stamp, self.end, self.changes) = (Some(stamp), 0, Vec::new());
    }

    /// The database has all the changes, and needs the file no more.
    pub(super) fn retire(self) {
        // What stays has an outdated stamp.
        let _ = self.file.set_len(0);
    }
}

fn framed(stamp: Stamp, body: &[u8]) -> Vec<u8> {
    let (stamp, length) = (stamp.to_bytes(), (body.len() as u32).to_be_bytes());
    [&stamp[..], &length, &checksum(&stamp, body), body].concat()
}

/// The entry at the start of these bytes, and its whole length.
fn entry_in(bytes: &[u8]) -> Option<(Stamp, Entry, usize)> {
    let (stamp, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (sum, rest) = rest.split_first_chunk()?;
    let body = rest.get(..u32::from_be_bytes(*length) as usize)?;
    let entry = (*sum == checksum(stamp, body)).then(|| Entry::decode(body).ok())??;
    Some((Stamp::from_bytes(*stamp), entry, HEADER_BYTES + body.len()))
}

fn checksum(stamp: &[u8; STAMP_BYTES], body: &[u8]) -> [u8; 4] {
    let mut sum = crc32fast::Hasher::new();
    sum.update(stamp);
    sum.update(body);
    sum.finalize().to_be_bytes()
}
