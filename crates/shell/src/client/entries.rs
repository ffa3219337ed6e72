//! Reads the journal of one master.

use ironwool_client::model::ContainerId;
use ironwool_client::{LogClient, LogStream};

use crate::Error;
use crate::journal::{Entry, JOURNAL_FILE};

const MAX_ENTRY_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Entries {
    stream: LogStream,
    unread: Vec<u8>,
    taken_bytes: usize,
}

impl Entries {
    pub(super) fn follow(logs: &LogClient, node: &str, master: ContainerId) -> Self {
        let stream = logs.follow(node, master, JOURNAL_FILE, 0);
        Self { stream, unread: Vec::new(), taken_bytes: 0 }
    }

    /// `None` once the master has gone. Nothing is lost if the call is cancelled.
    pub(super) async fn next(&mut self) -> Result<Option<Entry>, Error> {
        let unreadable = |cause: String| Error::Unreadable { what: "the master's journal", cause };
        loop {
            let rest = &self.unread[self.taken_bytes..];
            if let Some(newline) = rest.iter().position(|byte| *byte == b'\n') {
                self.taken_bytes += newline + 1;
                let entry = serde_json::from_slice(&rest[..newline]);
                return entry.map(Some).map_err(|error| unreadable(error.to_string()));
            }
            if rest.len() > MAX_ENTRY_BYTES {
                return Err(unreadable(format!("a line has over {MAX_ENTRY_BYTES} bytes")));
            }
            self.unread.drain(..std::mem::take(&mut self.taken_bytes));
            match self.stream.chunk().await.map_err(|error| unreadable(error.to_string()))? {
                Some(chunk) => self.unread.extend_from_slice(&chunk),
                None => return Ok(None),
            }
        }
    }
}
