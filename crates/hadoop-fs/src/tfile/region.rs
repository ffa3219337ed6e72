//! One block or section of a file: where it lies, and its unpacked bytes.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::{Decompress, FlushDecompress};

use super::{Compression, damaged, number};

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Region {
    pub(super) offset: u64,
    pub(super) packed_bytes: u64,
    pub(super) unpacked_bytes: u64,
}

impl Region {
    pub(super) fn put(self, out: &mut Vec<u8>) {
        for size in [self.offset, self.packed_bytes, self.unpacked_bytes] {
            number::put_size(out, size);
        }
    }

    pub(super) fn take(input: &mut impl Read, file_bytes: u64) -> io::Result<Self> {
        let mut size = || number::take_size(input);
        let region = Self { offset: size()?, packed_bytes: size()?, unpacked_bytes: size()? };
        if region.offset.saturating_add(region.packed_bytes) > file_bytes {
            return Err(damaged("a block lies past the end"));
        }
        Ok(region)
    }
}

/// Reads one region at a time. To read past its end is an error.
pub(super) struct Unpacker<R> {
    input: BufReader<R>,
    inflater: Option<Decompress>,
    packed_left: u64,
    unpacked_left: u64,
}

impl<R: Read + Seek> Unpacker<R> {
    pub(super) fn new(input: R) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { input, inflater: None, packed_left: 0, unpacked_left: 0 }
    }

    pub(super) fn enter(&mut self, region: Region, compression: Compression) -> io::Result<()> {
        (self.packed_left, self.unpacked_left) = (0, 0);
        self.input.seek(SeekFrom::Start(region.offset))?;
        self.inflater = (compression == Compression::Gz).then(|| Decompress::new(true));
        (self.packed_left, self.unpacked_left) = (region.packed_bytes, region.unpacked_bytes);
        Ok(())
    }

    pub(super) fn bytes_left(&self) -> u64 {
        self.unpacked_left
    }

    pub(super) fn skip(&mut self, bytes: u64) -> io::Result<()> {
        if self.inflater.is_some() || bytes > self.packed_left.min(self.unpacked_left) {
            return io::copy(&mut self.take(bytes), &mut io::sink()).map(drop);
        }
        self.input.seek_relative(bytes.cast_signed())?;
        self.packed_left -= bytes;
        self.unpacked_left -= bytes;
        Ok(())
    }

    /// Gives how many bytes it has consumed and produced.
    fn unpack(&mut self, out: &mut [u8]) -> io::Result<(usize, usize)> {
        let packed = self.input.fill_buf()?;
        let packed = &packed[..at_most(packed.len(), self.packed_left)];
        let Some(inflater) = &mut self.inflater else {
            let count = packed.len().min(out.len());
            out[..count].copy_from_slice(&packed[..count]);
            return Ok((count, count));
        };
        let before = (inflater.total_in(), inflater.total_out());
        let status = inflater.decompress(packed, out, FlushDecompress::None);
        status.map_err(|_| damaged("a block cannot be unpacked"))?;
        Ok(((inflater.total_in() - before.0) as usize, (inflater.total_out() - before.1) as usize))
    }
}

impl<R: Read + Seek> Read for Unpacker<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if out.is_empty() {
            return Ok(0);
        }
        let room = at_most(out.len(), self.unpacked_left);
        loop {
            let (consumed, produced) =
                if room > 0 { self.unpack(&mut out[..room])? } else { (0, 0) };
            self.input.consume(consumed);
            self.packed_left -= consumed as u64;
            self.unpacked_left -= produced as u64;
            match (consumed, produced) {
                (0, 0) => return Err(damaged("a block ends too soon")),
                (_, 0) => {}
                _ => return Ok(produced),
            }
        }
    }
}

pub(super) fn at_most(length: usize, limit: u64) -> usize {
    usize::try_from(limit).map_or(length, |limit| length.min(limit))
}
