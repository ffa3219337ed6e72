//! A protocol for the tests, and a service whose handlers the tests can hold, release and count.

use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_rpc::{
    Caller, Client, ClientBuilder, Limits, RemoteException, Server, ServerBuilder, Token,
    TokenOwner, TokenVerifier, protocol, token_password,
};
use proptest::test_runner::{Config, RngSeed};
use tokio::sync::watch;

pub(crate) const NEVER: Duration = Duration::MAX;
pub(crate) const MOMENT: Duration = Duration::from_millis(20);
const KEY: &[u8] = b"master key";

#[derive(prost::Message)]
pub(crate) struct Line {
    #[prost(string, required, tag = "1")]
    pub(crate) text: String,
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self { text }
    }
}

impl From<Line> for String {
    fn from(line: Line) -> Self {
        line.text
    }
}

impl From<usize> for Line {
    fn from(number: usize) -> Self {
        number.to_string().into()
    }
}

impl TryFrom<Line> for usize {
    type Error = std::num::ParseIntError;

    fn try_from(line: Line) -> Result<Self, Self::Error> {
        line.text.parse()
    }
}

protocol! {
    pub(crate) protocol("test.Workshop", version = 1) {
        client WorkshopClient;
        service Workshop;
        echo = "echo"(String as Line) -> String as Line, idempotent;
        fill = "fill"(usize as Line) -> String as Line;
        hold = "hold"(()) -> ();
        hold_idempotent = "holdIdempotent"(()) -> (), idempotent;
        fail = "fail"(Line) -> ();
        panic = "panic"(()) -> ();
    }
}

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) callers: Vec<Caller>,
    pub(crate) held: usize,
    pub(crate) released: bool,
    /// What `echo` answers first, last to first.
    pub(crate) refusals: Vec<RemoteException>,
}

#[derive(Default)]
pub(crate) struct Bench(pub(crate) watch::Sender<Record>);

impl Bench {
    pub(crate) async fn until(&self, condition: impl FnMut(&Record) -> bool) {
        soon(self.0.subscribe().wait_for(condition)).await.unwrap();
    }

    pub(crate) fn release(&self) {
        self.0.send_modify(|record| record.released = true);
    }

    pub(crate) fn callers(&self) -> Vec<Caller> {
        self.0.borrow().callers.clone()
    }

    fn note(&self, caller: &Caller) {
        self.0.send_modify(|record| record.callers.push(caller.clone()));
    }
}

struct Holding<'a>(&'a Bench);

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|record| record.held -= 1);
    }
}

impl Workshop for Bench {
    async fn echo(&self, caller: &Caller, text: String) -> Result<String, RemoteException> {
        self.note(caller);
        let mut refusal = None;
        self.0.send_modify(|record| refusal = record.refusals.pop());
        refusal.map_or(Ok(text), Err)
    }

    async fn fill(&self, _: &Caller, length: usize) -> Result<String, RemoteException> {
        Ok("x".repeat(length))
    }

    async fn hold(&self, caller: &Caller, (): ()) -> Result<(), RemoteException> {
        self.note(caller);
        self.0.send_modify(|record| record.held += 1);
        let _holding = Holding(self);
        self.0.subscribe().wait_for(|record| record.released).await.unwrap();
        Ok(())
    }

    async fn hold_idempotent(&self, caller: &Caller, (): ()) -> Result<(), RemoteException> {
        self.hold(caller, ()).await
    }

    async fn fail(&self, _: &Caller, class: Line) -> Result<(), RemoteException> {
        Err(RemoteException::new(class.text, "as asked"))
    }

    async fn panic(&self, _: &Caller, (): ()) -> Result<(), RemoteException> {
        panic!("as asked")
    }
}

/// A token's identifier is its user's name.
pub(crate) struct Names;

impl TokenVerifier for Names {
    async fn verify(&self, identifier: &[u8]) -> Result<TokenOwner, RemoteException> {
        if identifier == b"expired" {
            return Err(RemoteException::invalid_token("the token has expired"));
        }
        let user = String::from_utf8_lossy(identifier).into_owned();
        Ok(TokenOwner { password: token_password(KEY, identifier), user, real_user: None })
    }
}

pub(crate) fn token(user: &str) -> Token {
    Token {
        identifier: user.into(),
        password: token_password(KEY, user.as_bytes()),
        ..Token::default()
    }
}

pub(crate) async fn start(builder: ServerBuilder) -> (Server, Arc<Bench>) {
    let bench = Arc::new(Bench::default());
    (builder.protocol(Arc::clone(&bench).into_protocol()).bind("127.0.0.1:0").await.unwrap(), bench)
}

/// Limits under which no timer ends anything, however slow the machine.
pub(crate) fn patient() -> Limits {
    Limits {
        idle_timeout: NEVER,
        authentication_timeout: NEVER,
        write_timeout: NEVER,
        ..Limits::default()
    }
}

pub(crate) fn simple() -> ServerBuilder {
    Server::builder().allow_simple().limits(patient())
}

pub(crate) fn alice(server: &Server) -> ClientBuilder {
    Client::builder([server.local_address().to_string()], "alice").idle_timeout(NEVER)
}

pub(crate) fn connect(builder: ClientBuilder) -> WorkshopClient {
    WorkshopClient::new(builder.build())
}

pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), future)
        .await
        .expect("nothing happened for two minutes")
}

pub(crate) fn hold_in_background(
    client: &WorkshopClient,
) -> tokio::task::JoinHandle<Result<(), ironwool_hadoop_rpc::CallError>> {
    let client = client.clone();
    tokio::spawn(async move { client.hold(()).await })
}

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub(crate) fn assert_mentions(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "{text:?} does not mention {words:?}");
}
