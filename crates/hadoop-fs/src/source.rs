//! An open file: this host's, or a stream of pieces from elsewhere.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::thread;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use crate::blocking::wait;

/// Up to here, reading on is cheaper than a new request.
const MAX_SKIP_BYTES: u64 = 1 << 20;

/// Before each try to go on after a break. Together they outlast the restart of a DataNode.
const RESUMPTION_PAUSES: [Duration; 4] =
    [Duration::ZERO, Duration::from_secs(3), Duration::from_secs(6), Duration::from_secs(9)];

pub(crate) type Pieces = BoxStream<'static, io::Result<Bytes>>;

pub(crate) enum Source {
    Local(File),
    Remote(Remote),
}

pub(crate) struct Remote {
    /// An HTTP server need not tell it.
    pub(crate) length: Option<u64>,
    /// Gives the file from an offset on, which is before its end.
    request: Box<dyn FnMut(u64, Occasion) -> io::Result<Pieces> + Send>,
    /// Empty if a stream that breaks is not taken up again.
    resumption_pauses: &'static [Duration],
    position: u64,
    stream: Option<Stream>,
}

/// Why a stream is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Position,
    /// The last one broke.
    Resumption,
}

struct Stream {
    pieces: Pieces,
    piece: Bytes,
    /// Where in the file `piece` starts.
    offset: u64,
}

impl Source {
    /// `start` is the answer to a request from offset 0, if one has been made.
    pub(crate) fn remote(
        length: Option<u64>,
        start: Option<Pieces>,
        request: impl FnMut(u64, Occasion) -> io::Result<Pieces> + Send + 'static,
    ) -> Self {
        let stream = start.map(|pieces| Stream { pieces, piece: Bytes::new(), offset: 0 });
        let request = Box::new(request);
        Self::Remote(Remote { length, request, resumption_pauses: &[], position: 0, stream })
    }

    /// Has it go on after a break. Its request must then fail if the file has changed.
    pub(crate) fn resuming(mut self) -> Self {
        if let Self::Remote(remote) = &mut self {
            remote.resumption_pauses = &RESUMPTION_PAUSES;
        }
        self
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Local(file) => file.read(buffer),
            Self::Remote(remote) => remote.read(buffer),
        }
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let remote = match self {
            Self::Local(file) => return file.seek(to),
            Self::Remote(remote) => remote,
        };
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => remote.position.checked_add_signed(step),
            SeekFrom::End(step) => remote.length.and_then(|end| end.checked_add_signed(step)),
        };
        let nowhere = || io::Error::new(ErrorKind::InvalidInput, "there is no such position");
        remote.position = position.ok_or_else(nowhere)?;
        Ok(remote.position)
    }
}

impl Remote {
    fn stream(&mut self, occasion: Occasion) -> io::Result<Stream> {
        let pieces = (self.request)(self.position, occasion)?;
        Ok(Stream { pieces, piece: Bytes::new(), offset: self.position })
    }
}

impl Read for Remote {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let position = self.position;
        if buffer.is_empty() || self.length.is_some_and(|length| position >= length) {
            return Ok(0);
        }
        let is_near = |stream: &Stream| {
            position.checked_sub(stream.offset).is_some_and(|ahead| ahead <= MAX_SKIP_BYTES)
        };
        // A stream that fails is dropped, so that its end is never taken for the file's.
        let mut stream = match self.stream.take().filter(is_near) {
            Some(stream) => stream,
            None => self.stream(Occasion::Position)?,
        };
        let mut pauses = self.resumption_pauses.iter();
        while position - stream.offset >= stream.piece.len() as u64 {
            stream.offset += stream.piece.len() as u64;
            stream.piece = match (wait(stream.pieces.next())?, self.length) {
                (Some(Ok(piece)), _) => piece,
                (Some(Err(cause)), _) => {
                    thread::sleep(*pauses.next().ok_or(cause)?);
                    stream = self.stream(Occasion::Resumption)?;
                    continue;
                }
                (None, None) => {
                    self.length = Some(stream.offset);
                    return Ok(0);
                }
                (None, Some(length)) => {
                    let message = format!("it ends after {} of {length} bytes", stream.offset);
                    return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
                }
            };
        }
        stream.piece.advance((position - stream.offset) as usize);
        let count = buffer.len().min(stream.piece.len());
        stream.piece.copy_to_slice(&mut buffer[..count]);
        self.position += count as u64;
        stream.offset = self.position;
        self.stream = Some(stream);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;

    /// A file whose byte at each offset is that offset modulo 251, and the offsets of its requests.
    fn source(claimed: u64, actual: u64) -> (Source, Arc<Mutex<Vec<u64>>>) {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let noted = requests.clone();
        let request = move |offset, _| {
            noted.lock().unwrap().push(offset);
            let piece = move |start: u64| {
                Ok((start..actual.min(start + 1000)).map(|at| (at % 251) as u8).collect())
            };
            Ok(futures_util::stream::iter((offset..actual).step_by(1000).map(piece)).boxed())
        };
        (Source::remote(Some(claimed), None, request), requests)
    }

    #[test]
    fn only_a_seek_that_goes_back_or_far_ahead_costs_a_request() {
        let (mut source, requests) = source(4 << 20, 4 << 20);
        for position in [0, 2, 999, 5000, 4999, 3 << 20] {
            let mut bytes = [0; 2];
            source.seek(SeekFrom::Start(position)).unwrap();
            source.read_exact(&mut bytes).unwrap();
            assert_eq!(bytes, [position, position + 1].map(|at| (at % 251) as u8));
        }
        assert_eq!(*requests.lock().unwrap(), [0, 4999, 3 << 20]);
        source.seek(SeekFrom::End(7)).unwrap();
        assert_eq!(source.read(&mut [0]).unwrap(), 0);
    }

    #[test]
    fn a_stream_that_ends_early_is_an_error() {
        let error = source(3000, 2500).0.read_to_end(&mut Vec::new()).unwrap_err();
        assert_eq!(error.to_string(), "it ends after 2500 of 3000 bytes");
    }

    #[test]
    fn a_file_outlasts_any_number_of_breaks_but_only_a_few_in_one_place() {
        let read = |served_bytes: u64| {
            let request = move |offset: u64, _| {
                let served = (offset..served_bytes).take(1).map(|at| Ok(vec![at as u8].into()));
                let pieces = served.chain([Err(io::Error::other("it broke"))]);
                Ok(futures_util::stream::iter(pieces).boxed())
            };
            let (request, resumption_pauses) = (Box::new(request), &[Duration::ZERO; 2]);
            let mut remote =
                Remote { length: Some(5), request, resumption_pauses, position: 0, stream: None };
            let mut bytes = Vec::new();
            remote.read_to_end(&mut bytes).map(|_| bytes).map_err(|error| error.to_string())
        };
        assert_eq!(read(5), Ok(vec![0, 1, 2, 3, 4]));
        assert_eq!(read(3), Err("it broke".to_owned()));
    }
}
