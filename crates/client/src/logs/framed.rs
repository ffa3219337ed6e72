//! Exact bytes from an offset, out of Apache's REST route for a log.
//!
//! That route has no offset. It gives a header with the file's length, the file's last `size`
//! bytes, and a trailer. The length says where those bytes begin, so we ask for a tail that should
//! reach back to our offset, and ask again if the file has outgrown it. (The HTML page takes an
//! offset, but decodes the bytes as text.)

use bytes::{Buf, Bytes};
use ironwool_model::ContainerId;
use reqwest::Response;

use super::http::NodeWeb;
use crate::{Error, Result};

const FIRST_TAIL_BYTES: u64 = 16 << 10;
/// After so many tails that were too short, we ask for the whole file.
const MAX_TAILS: usize = 4;
const MAX_HEADER_BYTES: usize = 16 << 10;

/// The part of one reply that lies between our offset and the file's end.
#[derive(Debug)]
pub(super) struct Framed {
    response: Response,
    unread: Bytes,
    skip_bytes: u64,
    left_bytes: u64,
}

impl Framed {
    /// `None` if the node has no such file.
    pub(super) async fn open(
        node: &NodeWeb,
        container: ContainerId,
        file: &str,
        offset: u64,
    ) -> Result<Option<Self>> {
        let path = ["ws", "v1", "node", "containers", &container.to_string(), "logs", file];
        let mut tail_bytes = (offset > 0).then_some(FIRST_TAIL_BYTES);
        let mut tails = 0;
        loop {
            let query = tail_bytes.map(|bytes| ("size", format!("-{bytes}")));
            let Some(mut response) = node.get(&path, query.as_slice()).await? else {
                return Ok(None);
            };
            let (length, unread) = read_header(node, &mut response).await?;
            let begins = tail_bytes.map_or(0, |bytes| length.saturating_sub(bytes));
            let left_bytes = length.saturating_sub(offset);
            if let Some(skip_bytes) = offset.checked_sub(begins) {
                return Ok(Some(Self { response, unread, skip_bytes, left_bytes }));
            }
            tails += 1;
            let longer = left_bytes.saturating_mul(2).min(i64::MAX.unsigned_abs());
            tail_bytes = (tails < MAX_TAILS).then_some(longer);
        }
    }

    pub(super) async fn chunk(&mut self, node: &NodeWeb) -> Result<Option<Bytes>> {
        while self.left_bytes > 0 {
            let skipped = at_most(self.skip_bytes, &self.unread);
            self.unread.advance(skipped);
            self.skip_bytes -= skipped as u64;
            if !self.unread.is_empty() {
                let chunk = self.unread.split_to(at_most(self.left_bytes, &self.unread));
                self.left_bytes -= chunk.len() as u64;
                return Ok(Some(chunk));
            }
            self.unread = node.chunk(&mut self.response).await?.ok_or_else(|| {
                Error::bad_reply(node.address(), "a log is shorter than its header says")
            })?;
        }
        // Reading on to the end frees the connection for the next poll. An uploaded copy of the
        // log may follow the trailer, and is not worth that.
        let mut spare_bytes = 0;
        while spare_bytes < 2 * FIRST_TAIL_BYTES
            && let Ok(Some(spare)) = node.chunk(&mut self.response).await
        {
            spare_bytes += spare.len() as u64;
        }
        Ok(None)
    }
}

fn at_most(limit: u64, bytes: &Bytes) -> usize {
    bytes.len().min(limit.try_into().unwrap_or(usize::MAX))
}

/// The file's length, and the bytes that came after the header.
async fn read_header(node: &NodeWeb, response: &mut Response) -> Result<(u64, Bytes)> {
    const END: &[u8] = b"\nLogContents:\n";
    let mut read = Vec::new();
    while read.len() < MAX_HEADER_BYTES
        && let Some(chunk) = node.chunk(response).await?
    {
        read.extend_from_slice(&chunk);
        if let Some(end) = read.windows(END.len()).position(|window| window == END) {
            let header = String::from_utf8_lossy(&read[..end]);
            match header.rsplit_once("\nLogLength:").and_then(|(_, length)| length.parse().ok()) {
                Some(length) => return Ok((length, Bytes::from(read).split_off(end + END.len()))),
                None => break,
            }
        }
    }
    Err(Error::bad_reply(node.address(), "a log came without its length"))
}
