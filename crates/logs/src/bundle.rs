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
    /// How far the last log that was listed has been read, and how much is left of it.
    listed: Option<(Place, u64)>,
    faults: Vec<(ContainerId, io::Error)>,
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
        Ok(Self { records, container: None, listed: None, faults: Vec::new() })
    }

    /// The next log. Between two calls, only the log that the first gave may be read.
    pub fn next_entry(&mut self) -> io::Result<Option<Entry>> {
        loop {
            if let Some(container) = self.container {
                match self.next_of_record(container) {
                    Ok(Some(entry)) => return Ok(Some(entry)),
                    Ok(None) => {}
                    Err(fault) => self.faults.push((container, fault)),
                }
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

    /// The containers whose records broke off in the listing so far. Apache's node writes such a
    /// record when a log shrinks during its upload. The other containers' logs are whole.
    pub fn faults(&self) -> &[(ContainerId, io::Error)] {
        &self.faults
    }

    fn next_of_record(&mut self, container: ContainerId) -> io::Result<Option<Entry>> {
        if let Some((place, bytes_left)) = self.listed.take() {
            self.go_past(place, bytes_left)?;
        }
        if !self.records.has_more()? {
            return Ok(None);
        }
        let (name, length) = (decode(&mut self.records)?, decode(&mut self.records)?);
        let size_bytes = length.parse().map_err(|_| damaged("a log's length is no number"))?;
        let place = self.records.place();
        self.listed = Some((place, size_bytes));
        Ok(Some(Entry { container, name, size_bytes, place }))
    }

    /// A log of this file, from `offset` to its end. It is an error if bytes are missing.
    pub fn read(&mut self, entry: &Entry, offset: u64) -> io::Result<impl Read> {
        let offset = offset.min(entry.size_bytes);
        self.go_past(entry.place, offset)?;
        Ok(Rest { bundle: self, bytes: entry.size_bytes - offset })
    }

    fn go_past(&mut self, place: Place, bytes: u64) -> io::Result<()> {
        self.records.go_to(place)?;
        if self.records.skip(bytes)? < bytes { Err(cut_short()) } else { Ok(()) }
    }
}

/// What is left of a log.
struct Rest<'a> {
    bundle: &'a mut Bundle,
    bytes: u64,
}

impl Read for Rest<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Bundle { records, listed, .. } = &mut *self.bundle;
        let count = records.take(self.bytes).read(out)?;
        if count == 0 && self.bytes > 0 && !out.is_empty() {
            return Err(cut_short());
        }
        self.bytes -= count as u64;
        // The listing goes on from here, since going back would inflate the block again.
        *listed = listed.map(|_| (records.place(), self.bytes));
        Ok(count)
    }
}

fn cut_short() -> io::Error {
    damaged("a log is shorter than its stated length")
}

#[cfg(test)]
mod tests {
    use ironwool_hadoop_fs::{Access, FileUrl};

    use super::*;
    use crate::records::encode;

    #[test]
    fn a_log_that_is_cut_short_hides_no_other_container() {
        let [cut, whole] = [1, 2].map(|n| format!("container_5_0001_01_00000{n}"));
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = tfile::Writer::new(&mut file, tfile::Compression::Gz).unwrap();
        for (container, length) in [(&cut, "9"), (&whole, "3")] {
            let log = [encode("stdout").unwrap(), encode(length).unwrap(), b"abc".into()].concat();
            writer.append(&encode(container).unwrap(), |value| value.write_all(&log)).unwrap();
        }
        writer.finish().unwrap();
        let files = FileSystem::open(&FileUrl::local("/"), &Access::default()).unwrap();
        let mut bundle = Bundle::open(&files, file.path()).unwrap();
        let mut heads = Vec::new();
        while let Some(entry) = bundle.next_entry().unwrap() {
            let head = io::read_to_string(bundle.read(&entry, 0).unwrap().take(2)).unwrap();
            heads.push((entry.container.to_string(), head));
        }
        assert_eq!(heads, [(cut.clone(), "ab".to_owned()), (whole, "ab".to_owned())]);
        assert_eq!(Vec::from_iter(bundle.faults().iter().map(|(id, _)| id.to_string())), [cut]);
    }
}
