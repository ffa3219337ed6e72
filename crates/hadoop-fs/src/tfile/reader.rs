//! Reads a file's records in order, and returns to any place in them.

use std::io::{self, Read, Seek, SeekFrom};

use super::region::{Region, Unpacker, at_most};
use super::{BLOCKS_SECTION, Compression, MAGIC, MAX_KEY_BYTES, VERSION, damaged, number};

/// Hadoop ends a block only after 256 KiB, so this allows a file of 256 GiB at the least.
const MAX_BLOCKS: u64 = 1 << 20;
const MAX_NAME_BYTES: usize = 1024;
const TRAILER_BYTES: u64 = (size_of::<u64>() + VERSION.len() + MAGIC.len()) as u64;

/// An open TFile. As a [`Read`], it gives the value of the key that it gave last.
pub struct Reader<R> {
    input: Unpacker<R>,
    compression: Compression,
    blocks: Vec<Region>,
    /// How many blocks have been entered. The last of them is being read.
    entered: usize,
    chunk: Chunk,
}

/// A place in one file, which may be in the middle of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    entered: usize,
    block_bytes_left: u64,
    chunk: Chunk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Chunk {
    bytes_left: u64,
    is_last: bool,
}

impl<R: Read + Seek> Reader<R> {
    /// Reads the list of blocks of a file of this length.
    pub fn open(mut input: R, file_bytes: u64) -> io::Result<Self> {
        let contents = read_trailer(&mut input, file_bytes)?;
        let mut input = Unpacker::new(input);
        input.enter(contents, Compression::None)?;
        enter_list_of_blocks(&mut input, file_bytes)?;
        let compression = Compression::named(&number::take_string(&mut input, MAX_NAME_BYTES)?)?;
        let count = number::take_size(&mut input)?;
        if count > MAX_BLOCKS {
            return Err(io::Error::other(format!("the TFile has over {MAX_BLOCKS} blocks")));
        }
        let mut blocks = Vec::<Region>::new();
        for _ in 0..count {
            let block = Region::take(&mut input, file_bytes)?;
            // Else a small file could take for ever to read.
            if blocks.last().is_some_and(|last| last.offset + last.packed_bytes > block.offset) {
                return Err(damaged("its blocks overlap"));
            }
            blocks.push(block);
        }
        input.enter(Region::default(), Compression::None)?;
        let chunk = Chunk { bytes_left: 0, is_last: true };
        Ok(Self { input, compression, blocks, entered: 0, chunk })
    }

    /// Moves on to the next record, if there is one.
    pub fn next_key(&mut self) -> io::Result<Option<Vec<u8>>> {
        self.skip(u64::MAX)?;
        while self.input.bytes_left() == 0 {
            let Some(block) = self.blocks.get(self.entered) else { return Ok(None) };
            self.input.enter(*block, self.compression)?;
            self.entered += 1;
        }
        let key = number::take_string(&mut self.input, MAX_KEY_BYTES)?;
        self.chunk.is_last = false;
        Ok(Some(key))
    }

    /// Whether any of the value is left.
    pub fn has_more(&mut self) -> io::Result<bool> {
        while self.chunk.bytes_left == 0 && !self.chunk.is_last {
            let length = number::take(&mut self.input)?;
            self.chunk = Chunk { bytes_left: length.unsigned_abs(), is_last: length >= 0 };
        }
        Ok(self.chunk.bytes_left > 0)
    }

    /// Passes over up to so many bytes of the value, and says how many there were.
    pub fn skip(&mut self, bytes: u64) -> io::Result<u64> {
        let mut skipped = 0;
        while skipped < bytes && self.has_more()? {
            let step = self.chunk.bytes_left.min(bytes - skipped);
            self.input.skip(step)?;
            self.chunk.bytes_left -= step;
            skipped += step;
        }
        Ok(skipped)
    }

    /// Where the reader is.
    pub fn place(&self) -> Place {
        Place {
            entered: self.entered,
            block_bytes_left: self.input.bytes_left(),
            chunk: self.chunk,
        }
    }

    /// Goes to a place that a reader of the same file has been at.
    pub fn go_to(&mut self, place: Place) -> io::Result<()> {
        if place.entered != self.entered || place.block_bytes_left > self.input.bytes_left() {
            let block = place.entered.checked_sub(1).and_then(|index| self.blocks.get(index));
            self.input.enter(block.copied().unwrap_or_default(), self.compression)?;
            self.entered = place.entered;
        }
        let distance = self.input.bytes_left().checked_sub(place.block_bytes_left);
        self.input.skip(distance.ok_or_else(|| damaged("it has changed while it was read"))?)?;
        self.chunk = place.chunk;
        Ok(())
    }
}

impl<R: Read + Seek> Read for Reader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if !self.has_more()? {
            return Ok(0);
        }
        let room = at_most(out.len(), self.chunk.bytes_left);
        let count = self.input.read(&mut out[..room])?;
        self.chunk.bytes_left -= count as u64;
        Ok(count)
    }
}

/// Gives the place of the table of contents.
fn read_trailer(input: &mut (impl Read + Seek), file_bytes: u64) -> io::Result<Region> {
    let end = file_bytes.checked_sub(TRAILER_BYTES).ok_or_else(|| damaged("it is too short"))?;
    let (mut offset, mut version, mut magic) = ([0; 8], [0; 4], [0; 16]);
    input.seek(SeekFrom::Start(end))?;
    for field in [&mut offset[..], &mut version, &mut magic] {
        input.read_exact(field)?;
    }
    if magic != MAGIC {
        return Err(damaged("it is cut short, or in another format such as IFile"));
    }
    if version[..2] != VERSION[..2] {
        return Err(damaged("its major version is not 1"));
    }
    let offset = u64::from_be_bytes(offset);
    let bytes = end.checked_sub(offset).ok_or_else(|| damaged("its contents lie past the end"))?;
    Ok(Region { offset, packed_bytes: bytes, unpacked_bytes: bytes })
}

fn enter_list_of_blocks<R: Read + Seek>(
    input: &mut Unpacker<R>,
    file_bytes: u64,
) -> io::Result<()> {
    for _ in 0..number::take_size(input)? {
        let name = number::take_string(input, MAX_NAME_BYTES)?;
        let compression = number::take_string(input, MAX_NAME_BYTES)?;
        let region = Region::take(input, file_bytes)?;
        if name == BLOCKS_SECTION.as_bytes() {
            return input.enter(region, Compression::named(&compression)?);
        }
    }
    Err(damaged("it has no list of blocks"))
}
