//! The bytes of replies, but for the map outputs themselves.

use std::time::Duration;

use ironwool_hadoop_rpc::writable::Writer;

use crate::index::Partition;

const PROTOCOL: &str = "name: mapreduce\r\nversion: 1.0.0\r\n";

/// A request that gets no map outputs. Its connection is closed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Unauthorized(String),
    #[error("only GET is served")]
    MethodNotAllowed,
    #[error("the node has as many connections as mapreduce.shuffle.max.connections allows")]
    Busy,
    #[error("{0}")]
    Unreadable(String),
}

impl Failure {
    pub(crate) fn reply(&self) -> String {
        let (status, headers) = match self {
            Self::BadRequest(_) => ("400 Bad Request", ""),
            Self::Unauthorized(_) => ("401 Unauthorized", ""),
            Self::MethodNotAllowed => ("405 Method Not Allowed", "Allow: GET\r\n"),
            // Reducers read this as milliseconds.
            Self::Busy => ("429 Too Many Requests", "Retry-After: 1000\r\n"),
            Self::Unreadable(_) => ("500 Internal Server Error", ""),
        };
        let body = format!("{self}\n");
        format!(
            "HTTP/1.1 {status}\r\n{PROTOCOL}{headers}Connection: close\r\n\
             Content-Type: text/plain; charset=UTF-8\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    }
}

pub(crate) fn head(reply_hash: &str, keep_alive: Option<Duration>, body_bytes: u64) -> String {
    let connection = match keep_alive {
        Some(timeout) => format!("keep-alive\r\nKeep-Alive: timeout={}", timeout.as_secs()),
        None => "close".to_owned(),
    };
    format!(
        "HTTP/1.1 200 OK\r\nReplyHash: {reply_hash}\r\n{PROTOCOL}Connection: {connection}\r\n\
         Content-Length: {body_bytes}\r\n\r\n"
    )
}

/// What goes before each map's bytes.
pub(crate) fn preamble(map: &str, partition: Partition, reduce: i32) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.text(map).vlong(partition.stored_bytes.cast_signed());
    writer.vlong(partition.raw_bytes.cast_signed()).vint(reduce);
    writer.into_bytes()
}
