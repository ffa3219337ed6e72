//! Unpacks tar archives, plain or gzipped.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::time::{Duration, UNIX_EPOCH};

use flate2::bufread::GzDecoder;
use tar::{Archive, Entry, EntryType};

use crate::Problem;
use crate::output::Output;

/// The tar library keeps long names and extended headers in memory, however large they claim to be.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// How much padding after the last entry is read to reach gzip's checksum.
const MAX_PADDING_BYTES: u64 = 16 << 20;

const BUFFER_BYTES: usize = 128 * 1024;

pub(crate) fn unpack_gzipped(source: impl Read, output: &mut Output) -> Result<(), Problem> {
    let mut members = Members(Some(GzDecoder::new(BufReader::with_capacity(BUFFER_BYTES, source))));
    unpack(&mut members, output)?;
    io::copy(&mut members.take(MAX_PADDING_BYTES), &mut io::sink()).map_err(Problem::BadArchive)?;
    Ok(())
}

pub(crate) fn unpack(source: impl Read, output: &mut Output) -> Result<(), Problem> {
    let allowance_bytes = Cell::new(MAX_HEADER_BYTES);
    let source = BufReader::with_capacity(BUFFER_BYTES, source);
    let mut archive = Archive::new(Rationed { source, allowance_bytes: &allowance_bytes });
    for entry in archive.entries().map_err(Problem::BadArchive)? {
        let entry = entry.map_err(Problem::BadArchive)?;
        let is_header = entry.header().entry_type() == EntryType::XGlobalHeader;
        allowance_bytes.set(if is_header { MAX_HEADER_BYTES } else { u64::MAX });
        unpack_entry(entry, output)?;
        allowance_bytes.set(MAX_HEADER_BYTES);
    }
    Ok(())
}

fn unpack_entry(mut entry: Entry<'_, impl Read>, output: &mut Output) -> Result<(), Problem> {
    let name = entry.path().map_err(Problem::BadArchive)?.into_owned();
    let target = entry.link_name().map_err(Problem::BadArchive)?.unwrap_or_default().into_owned();
    match entry.header().entry_type() {
        EntryType::Directory => output.folder(&name),
        // The oldest format marks a folder by its name alone.
        EntryType::Regular if entry.path_bytes().ends_with(b"/") => output.folder(&name),
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            if is_pax_sparse(&mut entry).map_err(Problem::BadArchive)? {
                return Err(Problem::refused(
                    &name,
                    "sparse files in pax format are not supported",
                ));
            }
            // Python trusts its compiled files only while their sources keep these times.
            let seconds = entry.header().mtime().ok().map(Duration::from_secs);
            let modified = seconds.and_then(|seconds| UNIX_EPOCH.checked_add(seconds));
            let bytes = entry.size();
            output.file(&name, entry, bytes, modified)
        }
        EntryType::Symlink => output.symlink(&name, &target),
        EntryType::Link => output.hard_link(&name, &target),
        // A comment on the whole archive, such as the commit that `git archive` notes.
        EntryType::XGlobalHeader => output.count_entry(),
        _ => Err(Problem::refused(&name, "it is not a file, a folder or a link")),
    }
}

/// The library would give such a file's map and data as its content.
fn is_pax_sparse(entry: &mut Entry<'_, impl Read>) -> io::Result<bool> {
    let mut fields = entry.pax_extensions()?.into_iter().flatten().flatten();
    Ok(fields.any(|field| field.key_bytes().starts_with(b"GNU.sparse.")))
}

/// Fails once an allowance is used up, which its owner renews.
struct Rationed<'a, R> {
    source: R,
    allowance_bytes: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        let left = self.allowance_bytes.get().checked_sub(length as u64).ok_or_else(|| {
            io::Error::other(format!("an entry has more than {MAX_HEADER_BYTES} bytes of headers"))
        })?;
        self.allowance_bytes.set(left);
        Ok(length)
    }
}

/// All members of a gzip file. Unlike the library's reader for this, and like gzip, it accepts the
/// zeros with which some tars pad their compressed output.
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let another = member.get_mut().fill_buf()?.first().is_some_and(|&byte| byte != 0);
            self.0 =
                self.0.take().filter(|_| another).map(|done| GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}
