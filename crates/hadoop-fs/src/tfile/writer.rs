//! Writes a file from front to back, and holds only a chunk and the list of blocks.

use std::io::{self, Write};

use flate2::write::ZlibEncoder;

use super::number::{put, put_size, put_string};
use super::region::Region;
use super::{
    BLOCKS_SECTION, Compression, KEYS_SECTION, MAGIC, MAX_KEY_BYTES, SUMMARY_SECTION, VERSION,
};

/// A block ends with the record that takes it to this size, unpacked.
const BLOCK_BYTES: u64 = 256 << 10;
const CHUNK_BYTES: usize = 1 << 20;

/// A new TFile. It is unreadable without [`finish`](Self::finish), and after any error.
pub struct Writer<W> {
    out: Packer<W>,
    blocks: Vec<Region>,
    /// The first key, and then for each block its last key and its count of records.
    keys: Vec<u8>,
    last_key: Vec<u8>,
    records: u64,
    records_in_block: u64,
}

impl<W: Write> Writer<W> {
    /// Begins the file. `out` gets many small writes.
    pub fn new(mut out: W, compression: Compression) -> io::Result<Self> {
        out.write_all(&MAGIC)?;
        let region = Region { offset: MAGIC.len() as u64, ..Region::default() };
        Ok(Self {
            out: Packer { out, compression, deflater: None, region },
            blocks: Vec::new(),
            keys: Vec::new(),
            last_key: Vec::new(),
            records: 0,
            records_in_block: 0,
        })
    }

    /// Adds a record, whose value is all that `write_value` writes.
    pub fn append(
        &mut self,
        key: &[u8],
        write_value: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        if key.len() > MAX_KEY_BYTES {
            return Err(io::Error::other(format!("a key is over {MAX_KEY_BYTES} bytes")));
        }
        self.last_key.clear();
        put_string(&mut self.last_key, key);
        if self.records == 0 {
            put_string(&mut self.keys, &self.last_key);
        }
        self.out.pack(&self.last_key)?;
        let mut value = Chunks { out: &mut self.out, held: Vec::new() };
        write_value(&mut value)?;
        value.send(true)?;
        self.records += 1;
        self.records_in_block += 1;
        if self.out.region.unpacked_bytes >= BLOCK_BYTES { self.end_block() } else { Ok(()) }
    }

    /// Writes the lists and the trailer, and hands back the output, unflushed.
    pub fn finish(mut self) -> io::Result<W> {
        if self.records_in_block > 0 {
            self.end_block()?;
        }
        if self.records == 0 {
            put_string(&mut self.keys, b"");
        }
        let compression = self.out.compression.name().as_bytes();
        let mut blocks = Vec::new();
        put_string(&mut blocks, compression);
        put_size(&mut blocks, self.blocks.len() as u64);
        self.blocks.iter().for_each(|block| block.put(&mut blocks));
        let mut summary = VERSION.to_vec();
        put_size(&mut summary, self.records);
        // No comparator is named, which says that the keys are not sorted.
        put_string(&mut summary, b"");

        let sections =
            [(BLOCKS_SECTION, blocks), (KEYS_SECTION, self.keys), (SUMMARY_SECTION, summary)];
        let mut contents = Vec::new();
        put_size(&mut contents, sections.len() as u64);
        for (name, bytes) in sections {
            self.out.pack(&bytes)?;
            put_string(&mut contents, name.as_bytes());
            put_string(&mut contents, compression);
            self.out.end_region()?.put(&mut contents);
        }
        let Packer { mut out, region, .. } = self.out;
        out.write_all(&[&contents[..], &region.offset.to_be_bytes(), &VERSION, &MAGIC].concat())?;
        Ok(out)
    }

    fn end_block(&mut self) -> io::Result<()> {
        self.blocks.push(self.out.end_region()?);
        let mut entry = self.last_key.clone();
        put_size(&mut entry, std::mem::take(&mut self.records_in_block));
        put_string(&mut self.keys, &entry);
        Ok(())
    }
}

/// Writes one region after another.
struct Packer<W> {
    out: W,
    compression: Compression,
    deflater: Option<ZlibEncoder<Vec<u8>>>,
    /// The one under way.
    region: Region,
}

impl<W: Write> Packer<W> {
    fn pack(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.region.unpacked_bytes += bytes.len() as u64;
        if self.compression == Compression::None {
            return self.emit(bytes);
        }
        let new = || ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        let deflater = self.deflater.get_or_insert_with(new);
        deflater.write_all(bytes)?;
        let packed = std::mem::take(deflater.get_mut());
        self.emit(&packed)
    }

    fn end_region(&mut self) -> io::Result<Region> {
        if let Some(deflater) = self.deflater.take() {
            self.emit(&deflater.finish()?)?;
        }
        let next =
            Region { offset: self.region.offset + self.region.packed_bytes, ..Region::default() };
        Ok(std::mem::replace(&mut self.region, next))
    }

    fn emit(&mut self, packed: &[u8]) -> io::Result<()> {
        self.region.packed_bytes += packed.len() as u64;
        self.out.write_all(packed)
    }
}

/// Cuts a value into chunks. All but the last give their length as a negative number.
struct Chunks<'a, W> {
    out: &'a mut Packer<W>,
    held: Vec<u8>,
}

impl<W: Write> Chunks<'_, W> {
    fn send(&mut self, is_last: bool) -> io::Result<()> {
        let (mut head, length) = (Vec::new(), self.held.len() as i64);
        put(&mut head, if is_last { length } else { -length });
        self.out.pack(&head)?;
        self.out.pack(&self.held)?;
        self.held.clear();
        Ok(())
    }
}

impl<W: Write> Write for Chunks<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.held.len() == CHUNK_BYTES {
            self.send(false)?;
        }
        let count = bytes.len().min(CHUNK_BYTES - self.held.len());
        self.held.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
