//! Index files, which say where each reducer's part of a map output lies, and their cache.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use ironwool_model::ApplicationId;

const RECORD_BYTES: usize = 24;
const CHECKSUM_BYTES: usize = 8;
const MAX_PARTITIONS: usize = 1_000_000;
/// A guess at what an entry of the cache costs besides its name and its records.
const ENTRY_BYTES: usize = 160;

/// One reducer's part. No number is over `i64::MAX`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Partition {
    pub(crate) offset: u64,
    pub(crate) raw_bytes: u64,
    pub(crate) stored_bytes: u64,
}

/// Three big-endian longs for each partition.
#[derive(Clone, Debug)]
pub(crate) struct Index(Arc<Vec<u8>>);

impl Index {
    pub(crate) fn read(mut file: impl Read, file_bytes: u64) -> io::Result<Self> {
        let length = usize::try_from(file_bytes).unwrap_or(usize::MAX);
        if length / RECORD_BYTES > MAX_PARTITIONS {
            return Err(io::Error::other(format!("it has over {MAX_PARTITIONS} partitions")));
        }
        if length % RECORD_BYTES != CHECKSUM_BYTES {
            return Err(io::Error::other(format!("no index has {length} bytes")));
        }
        let (mut records, mut checksum) = (vec![0; length - CHECKSUM_BYTES], [0; CHECKSUM_BYTES]);
        file.read_exact(&mut records)?;
        file.read_exact(&mut checksum)?;
        if u64::from(crc32fast::hash(&records)) != u64::from_be_bytes(checksum) {
            return Err(io::Error::other("its checksum is wrong"));
        }
        Ok(Self(Arc::new(records)))
    }

    pub(crate) fn partition(&self, reduce: i32) -> io::Result<Partition> {
        let mut records = self.0.as_chunks::<8>().0.as_chunks::<3>().0.iter();
        let record = usize::try_from(reduce).ok().and_then(|number| records.nth(number));
        let record =
            record.ok_or_else(|| io::Error::other(format!("it has no partition {reduce}")))?;
        match record.map(|long| u64::try_from(i64::from_be_bytes(long))) {
            [Ok(offset), Ok(raw_bytes), Ok(stored_bytes)] => {
                Ok(Partition { offset, raw_bytes, stored_bytes })
            }
            _ => Err(io::Error::other(format!("partition {reduce} has a negative number"))),
        }
    }
}

/// An application and one of its map ids.
pub(crate) type Key = (ApplicationId, String);

/// Two generations, each of half the size. When the young one is full, the old one goes, and with
/// it whatever has not been used since the last time.
#[derive(Debug, Default)]
pub(crate) struct IndexCache {
    generation_bytes: usize,
    young_bytes: usize,
    young: HashMap<Key, Index>,
    old: HashMap<Key, Index>,
}

impl IndexCache {
    pub(crate) fn new(limit_bytes: usize) -> Self {
        Self { generation_bytes: limit_bytes / 2, ..Self::default() }
    }

    pub(crate) fn get(&mut self, key: &Key) -> Option<Index> {
        if let Some((key, index)) = self.old.remove_entry(key) {
            self.insert(key, index);
        }
        self.young.get(key).cloned()
    }

    pub(crate) fn insert(&mut self, key: Key, index: Index) {
        let bytes = ENTRY_BYTES + key.1.len() + index.0.len();
        if bytes > self.generation_bytes {
            return;
        }
        if self.young_bytes + bytes > self.generation_bytes {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += bytes;
        self.young.insert(key, index);
    }

    pub(crate) fn forget(&mut self, application: ApplicationId) {
        self.young.retain(|key, _| key.0 != application);
        self.old.retain(|key, _| key.0 != application);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_stays_within_its_size_and_keeps_what_is_in_use() {
        let key = |number: u32| (ApplicationId::default(), number.to_string());
        let index = |bytes| Index(Arc::new(vec![0; bytes]));
        let mut cache = IndexCache::new(10_000);
        for number in 0..100 {
            cache.insert(key(number), index(960));
            assert!(cache.get(&key(0)).is_some());
            assert!(cache.young.len() + cache.old.len() <= 10);
        }
        assert!(cache.get(&key(1)).is_none());
        cache.insert(key(100), index(10_000));
        assert!(cache.get(&key(100)).is_none() && cache.get(&key(99)).is_some());
    }
}
