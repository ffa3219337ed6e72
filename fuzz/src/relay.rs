//! A real client and a real server, with a relay between them that spoils one piece of the talk.
//!
//! An input's first byte chooses the direction, the piece, and whether the rest replaces that piece
//! or is XORed into it. The latter keeps nonces fresh, and so gets past a handshake.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_rpc::{
    Caller, Client, ClientBuilder, RemoteException, Server, ServerBuilder, protocol,
    writable_protocol,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

const FROM_SERVER: u8 = 0x80;
const XOR: u8 = 0x40;
const PIECE: u8 = 0x07;
/// With this first byte, nothing is spoilt.
const UNSPOILT: u8 = PIECE;
const HANG: Duration = Duration::from_secs(15);

protocol! {
    protocol("fuzz.Echo", version = 1) {
        client EchoClient;
        service Echo;
        echo = "echo"(String) -> String;
    }
}

writable_protocol! {
    protocol("fuzz.Rows", version = 1) {
        client RowsClient;
        service Rows;
        first = "first"(rows: Vec<Vec<i64>>, label: Option<String>) -> Vec<i64>;
    }
}

struct Service;

impl Echo for Service {
    async fn echo(&self, _: &Caller, text: String) -> Result<String, RemoteException> {
        Ok(text)
    }
}

impl Rows for Service {
    async fn first(
        &self,
        _: &Caller,
        rows: Vec<Vec<i64>>,
        _: Option<String>,
    ) -> Result<Vec<i64>, RemoteException> {
        Ok(rows.into_iter().next().unwrap_or_default())
    }
}

pub(crate) struct Relay {
    server: Server,
    listener: TcpListener,
    runtime: Runtime,
}

impl Relay {
    pub(crate) fn before(server: ServerBuilder) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let server = server.protocol(Echo::into_protocol(Arc::new(Service)));
        let server = server.protocol(Rows::into_protocol(Arc::new(Service)));
        let server = runtime.block_on(server.bind("127.0.0.1:0")).unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        Self { server, listener, runtime }
    }

    /// An input for each piece of a talk that succeeds.
    pub(crate) fn seeds(&self, dress: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Vec<Vec<u8>> {
        let (was_answered, mut pieces) = self.talk(&[UNSPOILT], dress);
        assert!(was_answered, "the talk fails even unspoilt");
        let blanks =
            pieces.iter().map(|piece| [vec![piece[0] | XOR], vec![0; piece.len()]].concat());
        pieces.extend(Vec::from_iter(blanks));
        pieces
    }

    /// Whether both calls were answered, and the pieces, each after the byte that chooses it.
    pub(crate) fn talk(
        &self,
        input: &[u8],
        dress: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> (bool, Vec<Vec<u8>>) {
        let pieces = RefCell::default();
        let address = self.listener.local_addr().unwrap().to_string();
        let calls = async {
            let client = dress(Client::builder([address], "alice")).build();
            EchoClient::new(client.clone()).echo("hello".into()).await.is_ok()
                && RowsClient::new(client).first(vec![vec![1, 2]], Some("a".into())).await.is_ok()
        };
        let relaying = async {
            loop {
                let (mut client, _) = self.listener.accept().await.unwrap();
                let mut server = TcpStream::connect(self.server.local_address()).await.unwrap();
                let ((from_client, to_client), (from_server, to_server)) =
                    (client.split(), server.split());
                tokio::join!(
                    pass(from_client, to_server, 0, input, &pieces),
                    pass(from_server, to_client, FROM_SERVER, input, &pieces),
                );
            }
        };
        let was_answered = self.runtime.block_on(async {
            tokio::select! {
                was_answered = calls => was_answered,
                () = relaying => unreachable!(),
                () = tokio::time::sleep(HANG) => panic!("the client hangs"),
            }
        });
        (was_answered, pieces.into_inner())
    }
}

/// The spoilt piece is the last in its direction, so that neither end waits for more.
async fn pass(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    direction: u8,
    input: &[u8],
    pieces: &RefCell<Vec<Vec<u8>>>,
) {
    let (choice, bytes) = input.split_first().unwrap_or((&UNSPOILT, &[]));
    for this in (0..PIECE).map(|number| direction | number) {
        let mut piece = Vec::with_capacity(4096);
        if !matches!(from.read_buf(&mut piece).await, Ok(1..)) {
            break;
        }
        pieces.borrow_mut().push([&[this], &piece[..]].concat());
        let is_chosen = choice & (FROM_SERVER | PIECE) == this;
        if is_chosen && choice & XOR != 0 {
            piece.iter_mut().zip(bytes).for_each(|(byte, mask)| *byte ^= mask);
        } else if is_chosen {
            piece = bytes.to_vec();
        }
        if to.write_all(&piece).await.is_err() || is_chosen {
            break;
        }
    }
    let _may_be_gone = to.shutdown().await;
}
