//! A log as a stream of pieces, which are read as the caller takes them.
//!
//! A stream that cannot deliver what it promised ends with an error, which breaks the connection.

use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use axum::body::Bytes;
use futures_util::{Stream, StreamExt, stream};
use ironwool_model::ContainerId;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::log_files::{LogDisks, OpenLog};

const PIECE_BYTES: u64 = 128 * 1024;
/// A follower that finds nothing new looks again after a pause, which doubles between these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(64);

pub(super) trait Pieces: Stream<Item = io::Result<Bytes>> + Send + 'static {}

impl<S: Stream<Item = io::Result<Bytes>> + Send + 'static> Pieces for S {}

/// These bytes of a file, all of which it had when it was opened.
pub(super) fn part(log: &OpenLog, bytes: Range<u64>) -> impl Pieces + use<> {
    stream::try_unfold((log.file.clone(), bytes), |(file, bytes)| async move {
        if bytes.is_empty() {
            return Ok(None);
        }
        let read = move || {
            let mut piece = vec![0; (bytes.end - bytes.start).min(PIECE_BYTES) as usize];
            file.read_exact_at(&mut piece, bytes.start)?;
            let rest = bytes.start + piece.len() as u64..bytes.end;
            Ok(Some((piece.into(), (file, rest))))
        };
        spawn_blocking(read).await?
    })
}

/// `pieces` with a text before and after them.
pub(super) fn between(head: String, pieces: impl Pieces, foot: String) -> impl Pieces {
    let text = |text: String| stream::iter([Ok(text.into())]);
    text(head).chain(pieces).chain(text(foot))
}

/// Reads a file as it is written. The file need not exist yet.
pub(super) struct Follower {
    disks: LogDisks,
    container: ContainerId,
    name: String,
    log: Option<OpenLog>,
    offset: u64,
    last_size_bytes: u64,
}

impl Follower {
    pub(super) fn new(disks: LogDisks, container: ContainerId, name: String, offset: u64) -> Self {
        Self { disks, container, name, log: None, offset, last_size_bytes: 0 }
    }

    /// Ends when all is read that was written before `end` was cancelled.
    pub(super) fn until(self, end: CancellationToken) -> impl Pieces {
        stream::try_unfold(self, move |follower| follower.next_piece(end.clone()))
    }

    async fn next_piece(mut self, end: CancellationToken) -> io::Result<Option<(Bytes, Self)>> {
        let mut pause = SHORTEST_PAUSE;
        loop {
            // In this order, the last read begins after the last write.
            let has_ended = end.is_cancelled();
            let piece;
            (piece, self) = spawn_blocking(move || (self.read(), self)).await?;
            match piece? {
                piece if !piece.is_empty() => return Ok(Some((piece.into(), self))),
                _ if has_ended => return Ok(None),
                _ => drop(tokio::time::timeout(pause, end.cancelled()).await),
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// What is new, up to one piece.
    fn read(&mut self) -> io::Result<Vec<u8>> {
        if self.log.is_none() {
            self.log = self.disks.open(self.container, &self.name)?;
        }
        let Some(log) = &self.log else { return Ok(Vec::new()) };
        let size_bytes = log.file.metadata()?.len();
        // A command that runs again, or that redirects to `/dev/stderr`, empties its log.
        if size_bytes < self.last_size_bytes {
            self.offset = 0;
        }
        self.last_size_bytes = size_bytes;
        let mut piece = vec![0; size_bytes.saturating_sub(self.offset).min(PIECE_BYTES) as usize];
        if !piece.is_empty() {
            let read_bytes = log.file.read_at(&mut piece, self.offset)?;
            piece.truncate(read_bytes);
            self.offset += read_bytes as u64;
        }
        Ok(piece)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::pin::pin;

    use futures_util::TryStreamExt;

    use super::*;
    use crate::log_files::tests::Logs;

    async fn all(pieces: impl Stream<Item = io::Result<Bytes>>) -> io::Result<Vec<u8>> {
        Ok(pieces.try_collect::<Vec<_>>().await?.concat())
    }

    fn follow(logs: &Logs, offset: u64, end: &CancellationToken) -> impl Pieces + use<> {
        Follower::new(logs.disks.clone(), logs.id, "stdout".into(), offset).until(end.clone())
    }

    #[tokio::test]
    async fn a_part_of_a_large_file_comes_whole_or_ends_in_an_error() {
        let (logs, content) = (Logs::new(), Vec::from_iter((0..400_000).map(|n| (n % 251) as u8)));
        fs::write(logs.folders[0].join("stdout"), &content).unwrap();
        let log = logs.disks.open(logs.id, "stdout").unwrap().unwrap();
        assert_eq!(all(part(&log, 7..399_000)).await.unwrap(), content[7..399_000]);

        fs::write(logs.folders[0].join("stdout"), "shorter").unwrap();
        assert_eq!(all(part(&log, 0..100)).await.unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }

    #[tokio::test]
    async fn a_follower_waits_for_its_file_and_reads_on_after_the_end() {
        let (logs, end) = (Logs::new(), CancellationToken::new());
        let mut pieces = pin!(follow(&logs, 1, &end));
        assert!(tokio::time::timeout(SHORTEST_PAUSE * 4, pieces.next()).await.is_err());

        fs::write(logs.folders[1].join("stdout"), "first").unwrap();
        assert_eq!(pieces.next().await.unwrap().unwrap(), "irst");
        fs::write(logs.folders[1].join("stdout"), "first and last").unwrap();
        end.cancel();
        assert_eq!(all(pieces).await.unwrap(), b" and last");
    }

    #[tokio::test]
    async fn a_file_that_was_emptied_is_followed_from_its_start() {
        let (logs, end) = (Logs::new(), CancellationToken::new());
        let mut pieces = pin!(follow(&logs, 0, &end));
        for content in ["the first run", "again"] {
            fs::write(logs.folders[0].join("stdout"), content).unwrap();
            assert_eq!(pieces.next().await.unwrap().unwrap(), content);
        }
    }

    #[tokio::test]
    async fn a_file_that_never_came_or_an_offset_past_its_end_gives_nothing() {
        let (logs, end) = (Logs::new(), CancellationToken::new());
        end.cancel();
        assert_eq!(all(follow(&logs, 0, &end)).await.unwrap(), b"");
        fs::write(logs.folders[0].join("stdout"), "short").unwrap();
        assert_eq!(all(follow(&logs, u64::MAX, &end)).await.unwrap(), b"");
    }
}
