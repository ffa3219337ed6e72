//! An open file: this host's, or a stream of pieces from elsewhere.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use crate::blocking::wait;

/// Up to here, reading on is cheaper than a new request.
const MAX_SKIP_BYTES: u64 = 1 << 20;

pub(crate) type Pieces = BoxStream<'static, io::Result<Bytes>>;

pub(crate) enum Source {
    Local(File),
    Remote(Remote),
}

pub(crate) struct Remote {
    /// An HTTP server need not tell it.
    pub(crate) length: Option<u64>,
    /// Gives the file from an offset on, which is before its end.
    request: Box<dyn Fn(u64) -> io::Result<Pieces> + Send>,
    position: u64,
    stream: Option<Stream>,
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
        request: impl Fn(u64) -> io::Result<Pieces> + Send + 'static,
    ) -> Self {
        let stream = start.map(|pieces| Stream { pieces, piece: Bytes::new(), offset: 0 });
        Self::Remote(Remote { length, request: Box::new(request), position: 0, stream })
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
            None => {
                Stream { pieces: (self.request)(position)?, piece: Bytes::new(), offset: position }
            }
        };
        while position - stream.offset >= stream.piece.len() as u64 {
            stream.offset += stream.piece.len() as u64;
            stream.piece = match (wait(stream.pieces.next())?, self.length) {
                (Some(piece), _) => piece?,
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
        let request = move |offset| {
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
}
