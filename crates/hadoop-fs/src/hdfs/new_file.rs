//! Writes a file, also while a DataNode is down.
//!
//! A NameNode goes on offering a dead DataNode for ten minutes. Hadoop's client then asks for
//! another, and this one cannot. So the file is begun again, each time on fewer DataNodes, and the
//! NameNode makes the other copies afterwards. That is possible only early in its first block.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};

use super::calls::{Attempt, call, explain, is_put_off};
use crate::backend::Sink;
use crate::blocking::wait;

/// One write is one step, whose time is limited.
const MAX_WRITE_BYTES: usize = 1 << 20;
/// More than the client sends before it notices that its DataNodes take nothing.
const MAX_KEPT_BYTES: usize = 16 << 20;
const MAX_NEW_BEGINNINGS: usize = 16;
/// A DataNode that is silent costs two minutes each time.
const PATIENCE: Duration = Duration::from_secs(180);

pub(super) struct NewFile {
    client: Client,
    path: String,
    options: WriteOptions,
    writer: FileWriter,
    written_bytes: usize,
    /// All that has been written, or `None` once that is too much.
    kept: Option<Vec<Bytes>>,
    /// How many copies it is to have, once it is written with fewer.
    copies_owed: Option<u32>,
}

impl NewFile {
    pub(super) fn create(client: &Client, path: &str, options: WriteOptions) -> io::Result<Self> {
        Ok(Self {
            writer: call(|| client.create(path, &options))?,
            client: client.clone(),
            path: path.to_owned(),
            options,
            written_bytes: 0,
            kept: Some(Vec::new()),
            copies_owed: None,
        })
    }

    /// Takes a step, and again in a new file if its DataNodes fail.
    fn take(&mut self, step: impl Fn(&mut FileWriter) -> Attempt<()>) -> io::Result<()> {
        let began = Instant::now();
        let mut outcome = step(&mut self.writer)?;
        for _ in 0..MAX_NEW_BEGINNINGS {
            let may_pass = outcome.as_ref().is_err_and(|error| {
                matches!(error, HdfsError::IOError(_) | HdfsError::DataTransferError(_))
                    || is_put_off(error)
            });
            // If no new file can be had, the first failure is the one to tell.
            if !may_pass
                || self.kept.is_none()
                || began.elapsed() > PATIENCE
                || self.begin_again().is_err()
            {
                break;
            }
            outcome = match self.write_kept()? {
                Ok(()) => step(&mut self.writer)?,
                failure => failure,
            };
        }
        outcome.map_err(explain)
    }

    fn begin_again(&mut self) -> io::Result<()> {
        let Self { client, path, options, .. } = self;
        let copies = match options.replication {
            Some(copies) => copies,
            None => call(|| client.get_file_info(path))?.replication.unwrap_or(1),
        };
        self.copies_owed.get_or_insert(copies);
        (options.replication, options.overwrite) = (Some(copies.div_ceil(2)), true);
        self.writer = call(|| client.create(path, &*options))?;
        Ok(())
    }

    fn write_kept(&mut self) -> Attempt<()> {
        for piece in self.kept.iter().flatten() {
            if let Err(error) = write_piece(&mut self.writer, piece)? {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }
}

fn write_piece(writer: &mut FileWriter, piece: &Bytes) -> Attempt<()> {
    Ok(wait(writer.write_bytes(piece.clone()))?.map(drop))
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = Bytes::copy_from_slice(&bytes[..bytes.len().min(MAX_WRITE_BYTES)]);
        self.take(|writer| write_piece(writer, &piece))?;
        self.written_bytes = self.written_bytes.saturating_add(piece.len());
        match &mut self.kept {
            Some(kept) if self.written_bytes <= MAX_KEPT_BYTES => kept.push(piece.clone()),
            _ => self.kept = None,
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for NewFile {
    fn finish(&mut self) -> io::Result<()> {
        self.take(|writer| wait(writer.close()))?;
        let Some(copies) = self.copies_owed else { return Ok(()) };
        call(|| self.client.set_replication(&self.path, copies)).map(drop)
    }
}
