//! A peer that speaks in bytes, independently of the library's own encoding.

use std::net::SocketAddr;

use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::workshop::soon;

pub(crate) const SIMPLE_PREAMBLE: &[u8] = b"hrpc\x09\x00\x00";
pub(crate) const SASL_PREAMBLE: &[u8] = b"hrpc\x09\x00\xdf";
pub(crate) const FATAL: i32 = 2;

#[derive(Message)]
pub(crate) struct Response {
    #[prost(uint32, required, tag = "1")]
    pub(crate) call_id: u32,
    #[prost(int32, required, tag = "2")]
    pub(crate) status: i32,
    #[prost(string, tag = "4")]
    pub(crate) class: String,
    #[prost(string, tag = "5")]
    pub(crate) message: String,
    #[prost(int32, tag = "6")]
    pub(crate) code: i32,
}

fn delimited(bytes: &[u8]) -> Vec<u8> {
    let mut output = Vec::new();
    prost::encode_length_delimiter(bytes.len(), &mut output).unwrap();
    [&output, bytes].concat()
}

pub(crate) fn field(number: u8, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [vec![number << 3 | 2], delimited(bytes.as_ref())].concat()
}

/// A frame of the protobuf engine.
pub(crate) fn frame(call_id: i8, messages: &[&[u8]]) -> Vec<u8> {
    let zigzag_id = (call_id << 1 ^ call_id >> 7).cast_unsigned();
    let mut body = delimited(&[0x08, 2, 0x10, 0, 0x18, zigzag_id, 0x22, 0]);
    body.extend(messages.iter().flat_map(|message| delimited(message)));
    [(body.len() as u32).to_be_bytes().to_vec(), body].concat()
}

pub(crate) fn context(user: &str) -> Vec<u8> {
    frame(-3, &[&field(2, field(1, user))])
}

pub(crate) fn greeting() -> Vec<u8> {
    [SIMPLE_PREAMBLE, &context("alice")].concat()
}

pub(crate) fn call(call_id: i8, method: &str, text: &str) -> Vec<u8> {
    frame(
        call_id,
        &[&[field(1, method), field(2, "test.Workshop"), vec![0x18, 1]].concat(), &field(1, text)],
    )
}

pub(crate) fn sasl(state: u8, method: Option<(&str, &str)>) -> Vec<u8> {
    let choice = method
        .map(|(method, mechanism)| field(4, [field(1, method), field(2, mechanism)].concat()));
    frame(-33, &[&[vec![0x10, state], choice.unwrap_or_default()].concat()])
}

pub(crate) struct Peer(pub(crate) TcpStream);

impl Peer {
    pub(crate) async fn send_to(address: SocketAddr, parts: &[&[u8]]) -> Self {
        let mut peer = Self(TcpStream::connect(address).await.unwrap());
        peer.send(&parts.concat()).await;
        peer
    }

    pub(crate) async fn accept(listener: &TcpListener) -> Self {
        Self(soon(listener.accept()).await.unwrap().0)
    }

    pub(crate) async fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).await.unwrap();
    }

    pub(crate) async fn frame(&mut self) -> Vec<u8> {
        let mut frame = vec![0; soon(self.0.read_u32()).await.unwrap() as usize];
        soon(self.0.read_exact(&mut frame)).await.unwrap();
        frame
    }

    pub(crate) async fn response(&mut self) -> Response {
        Response::decode_length_delimited(&self.frame().await[..]).unwrap()
    }

    /// A fatal response, which must be the last thing that comes.
    pub(crate) async fn refusal(&mut self) -> Response {
        let response = self.response().await;
        assert_eq!(response.status, FATAL, "{response:?}");
        assert_eq!(self.rest().await, b"");
        response
    }

    pub(crate) async fn rest(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        soon(self.0.read_to_end(&mut rest)).await.unwrap();
        rest
    }
}
