//! Reads a node's file: first which logs it holds, and then any part of any of them.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use ironwool_hadoop_fs::tfile::{self, Place};
use ironwool_hadoop_fs::{FileSystem, Reader};
use ironwool_model::ContainerId;

use crate::records::{VERSION, VERSION_KEY, damaged, decode};

/// An open file of one node.
pub struct Bundle {
    records: tfile::Reader<Reader>,
    /// Whose record is being listed.
    container: Option<ContainerId>,
    /// The last one that was listed.
    listed: Option<(Place, u64)>,
}

/// One log in a node's file, or with rolling one part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The container that wrote it.
    pub container: ContainerId,
    /// Such as `stdout`.
    pub name: String,
    /// Its length.
    pub size_bytes: u64,
    place: Place,
}

impl Bundle {
    /// Opens a file, and reads its list of blocks.
    pub fn open(files: &FileSystem, path: &Path) -> io::Result<Self> {
        let records = tfile::Reader::open(files.read(path)?, files.status(path)?.bytes)?;
        Ok(Self { records, container: None, listed: None })
    }

    /// The next log. Between two calls, only the log that the first gave may be read.
    pub fn next_entry(&mut self) -> io::Result<Option<Entry>> {
        if let Some((place, size_bytes)) = self.listed.take() {
            self.go_past(place, size_bytes)?;
        }
        loop {
            if let Some(container) = self.container
                && self.records.has_more()?
            {
                let (name, length) = (decode(&mut self.records)?, decode(&mut self.records)?);
                let size_bytes =
                    length.parse().map_err(|_| damaged("a log's length is no number"))?;
                let place = self.records.place();
                self.listed = Some((place, size_bytes));
                return Ok(Some(Entry { container, name, size_bytes, place }));
            }
            let Some(key) = self.records.next_key()? else { return Ok(None) };
            let key = decode(&mut &key[..])?;
            self.container = key.parse().ok();
            if key == VERSION_KEY {
                let mut version = [0; 4];
                self.records.read_exact(&mut version)?;
                if version != VERSION {
                    let why = format!("version {} is not supported", i32::from_be_bytes(version));
                    return Err(io::Error::new(ErrorKind::Unsupported, why));
                }
            }
        }
    }

    /// A log of this file, from `offset` to its end. It is an error if bytes are missing.
    pub fn read(&mut self, entry: &Entry, offset: u64) -> io::Result<impl Read> {
        let offset = offset.min(entry.size_bytes);
        self.go_past(entry.place, offset)?;
        Ok(Whole((&mut self.records).take(entry.size_bytes - offset)))
    }

    fn go_past(&mut self, place: Place, bytes: u64) -> io::Result<()> {
        self.records.go_to(place)?;
        if self.records.skip(bytes)? < bytes { Err(cut_short()) } else { Ok(()) }
    }
}

struct Whole<R>(io::Take<R>);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.0.read(out)? {
            0 if self.0.limit() > 0 && !out.is_empty() => Err(cut_short()),
            count => Ok(count),
        }
    }
}

fn cut_short() -> io::Error {
    damaged("a log is shorter than its stated length")
}
