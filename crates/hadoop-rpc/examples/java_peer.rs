//! The Rust counterpart of `compat/java/RpcPeer.java`: the same protocols, served and called the same way.
//!
//! - `serve` prints the ports of its Writable, token-only and mixed servers, and serves until its input ends.
//! - `call WRITABLE TOKEN MIXED` calls such servers, and prints what each call gave.
//! - `credentials FROM TO` adds a token to a credentials file, and prints the others in their URL form.

use std::error::Error;
use std::fmt::Debug;
use std::sync::Arc;

use ironwool_hadoop_rpc::writable::{DecodeError, EncodeError, Reader, Text, Writable, Writer};
use ironwool_hadoop_rpc::{
    CallError, Caller, Client, ClientBuilder, Credentials, RemoteException, Server, Token,
    TokenOwner, TokenVerifier, class, protocol, token_password, writable_protocol,
};

type Answer<T> = Result<T, RemoteException>;

const KEY: &[u8] = b"master key";

#[derive(Debug)]
struct VLong(i64);

impl Writable for VLong {
    const CLASS: &str = "org.apache.hadoop.io.VLongWritable";

    fn write(&self, writer: &mut Writer) -> Result<(), EncodeError> {
        writer.vlong(self.0);
        Ok(())
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.vlong().map(Self)
    }
}

writable_protocol! {
    protocol("example.Desk", version = 7) {
        client DeskClient;
        service Desk;
        describe = "describe"(flag: bool, byte: i8, letter: u16, short: i16, float: f32) -> String;
        add = "add"(left: i32, right: i64) -> i64;
        add_rows = "add"(rows: Vec<Vec<f64>>) -> f64;
        reverse_ints = "reverse"(values: Vec<i32>) -> Vec<i32>;
        reverse_bytes = "reverse"(values: Vec<u8>) -> Vec<u8>;
        reverse_strings = "reverse"(values: Vec<Option<String>>) -> Vec<Option<String>>;
        label = "label"(text: Option<String>) -> Option<Text>;
        negate = "negate"(value: VLong) -> VLong;
        check = "check"(complaint: Text) -> ();
    }
}

#[derive(prost::Message)]
struct UserName {
    #[prost(string, required, tag = "1")]
    name: String,
}

#[derive(prost::Message)]
struct GroupNames {
    #[prost(string, repeated, tag = "1")]
    names: Vec<String>,
}

protocol! {
    protocol("org.apache.hadoop.tools.GetUserMappingsProtocol", version = 1) {
        client GroupsClient;
        service Groups;
        groups = "getGroupsForUser"(UserName) -> GroupNames;
    }
}

struct Peer;

impl Desk for Peer {
    async fn describe(
        &self,
        _: &Caller,
        flag: bool,
        byte: i8,
        letter: u16,
        short: i16,
        float: f32,
    ) -> Answer<String> {
        Ok(format!("{flag} {byte} {} {short} {float}", String::from_utf16_lossy(&[letter])))
    }

    async fn add(&self, _: &Caller, left: i32, right: i64) -> Answer<i64> {
        Ok(right.wrapping_add(left.into()))
    }

    async fn add_rows(&self, _: &Caller, rows: Vec<Vec<f64>>) -> Answer<f64> {
        Ok(rows.iter().flatten().sum())
    }

    async fn reverse_ints(&self, _: &Caller, values: Vec<i32>) -> Answer<Vec<i32>> {
        Ok(values.into_iter().rev().collect())
    }

    async fn reverse_bytes(&self, _: &Caller, values: Vec<u8>) -> Answer<Vec<u8>> {
        Ok(values.into_iter().rev().collect())
    }

    async fn reverse_strings(
        &self,
        _: &Caller,
        values: Vec<Option<String>>,
    ) -> Answer<Vec<Option<String>>> {
        Ok(values.into_iter().rev().collect())
    }

    async fn label(&self, _: &Caller, text: Option<String>) -> Answer<Option<Text>> {
        Ok(text.map(Text))
    }

    async fn negate(&self, _: &Caller, value: VLong) -> Answer<VLong> {
        Ok(VLong(value.0.wrapping_neg()))
    }

    async fn check(&self, _: &Caller, Text(complaint): Text) -> Answer<()> {
        if complaint.is_empty() { Ok(()) } else { Err(RemoteException::new(class::IO, complaint)) }
    }
}

/// The "groups" are the name that was asked for, the caller, and how it authenticated.
impl Groups for Peer {
    async fn groups(&self, caller: &Caller, user: UserName) -> Answer<GroupNames> {
        let method = if caller.token_identifier().is_some() { "TOKEN" } else { "SIMPLE" };
        Ok(GroupNames { names: vec![user.name, caller.user.clone(), method.to_owned()] })
    }
}

/// A token's identifier is its user's name as a `Text`.
impl TokenVerifier for Peer {
    async fn verify(&self, identifier: &[u8]) -> Answer<TokenOwner> {
        match Reader::new(identifier).text() {
            Ok("expired") | Err(_) => Err(RemoteException::invalid_token("no such token")),
            Ok(user) => Ok(TokenOwner {
                password: token_password(KEY, identifier),
                user: user.into(),
                real_user: None,
            }),
        }
    }
}

fn token(user: &str) -> Token {
    let mut writer = Writer::default();
    writer.text(user);
    let identifier = writer.into_bytes();
    Token {
        password: token_password(KEY, &identifier),
        identifier,
        kind: "NAME".into(),
        service: "rust".into(),
    }
}

async fn serve() -> Result<(), Box<dyn Error>> {
    let peer = Arc::new(Peer);
    let groups =
        || Server::builder().allow_tokens(Peer).protocol(Groups::into_protocol(peer.clone()));
    let desk = Server::builder().allow_simple().protocol(Desk::into_protocol(peer.clone()));
    let mut servers = Vec::new();
    for builder in [desk, groups(), groups().allow_simple()] {
        servers.push(builder.bind("127.0.0.1:0").await?);
    }
    let ports: Vec<_> =
        servers.iter().map(|server| server.local_address().port().to_string()).collect();
    println!("{}", ports.join(" "));
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
    Ok(())
}

fn alice(port: &str) -> ClientBuilder {
    Client::builder([format!("127.0.0.1:{port}")], "alice")
}

/// Prints a result much as Java does, with no quotes.
fn show(name: &str, outcome: Result<impl Debug, CallError>) {
    match outcome {
        Ok(value) => println!("{name} = {}", format!("{value:?}").replace('"', "")),
        Err(CallError::Remote { exception, .. }) => println!("{name} = throws {}", exception.class),
        Err(other) => println!("{name} = {other}"),
    }
}

async fn call_desk(port: &str, protobuf_port: &str) {
    let desk = DeskClient::new(alice(port).build());
    let or_null = |text: Option<String>| text.unwrap_or_else(|| "null".to_owned());
    show("primitives", desk.describe(true, -2, 0x20ac, -300, 1.5).await);
    show("add", desk.add(-1, 1 << 40).await);
    show("rows", desk.add_rows(vec![vec![0.5, 1.0], vec![], vec![2.0]]).await);
    show("ints", desk.reverse_ints(vec![1, -2, i32::MAX]).await);
    show("bytes", desk.reverse_bytes(vec![1, 2, 3]).await);
    let strings = desk.reverse_strings(vec![Some("é🐑".into()), None, Some("b".into())]).await;
    show("strings", strings.map(|strings| strings.into_iter().map(or_null).collect::<Vec<_>>()));
    for (name, text) in [("text", Some("é🐑".to_owned())), ("null", None)] {
        show(name, desk.label(text).await.map(|label| or_null(label.map(|text| text.0))));
    }
    show("writable", desk.negate(VLong(1 << 33)).await.map(|value| value.0));
    show("void", desk.check(Text::default()).await.map(|()| "done"));
    show("exception", desk.check(Text("no".into())).await);
    let misplaced = DeskClient::new(alice(protobuf_port).build());
    show("wrong-port", misplaced.add(1, 2).await);
}

async fn call_groups(writable_port: &str, token_port: &str, mixed_port: &str) {
    let forged = Token { password: b"guess".to_vec(), ..token("bob") };
    for (name, builder) in [
        ("token", alice(token_port).token(token("bob"))),
        ("wrong-password", alice(token_port).token(forged)),
        ("expired", alice(token_port).token(token("expired"))),
        ("no-token", alice(token_port)),
        ("mixed.token", alice(mixed_port).token(token("bob"))),
        ("mixed.simple", alice(mixed_port)),
        ("unwanted-token", alice(writable_port).token(token("bob"))),
    ] {
        let groups =
            GroupsClient::new(builder.build()).groups(UserName { name: "asked".into() }).await;
        show(name, groups.map(|groups| groups.names));
    }
}

fn extend_credentials(from: &str, to: &str) -> Result<(), Box<dyn Error>> {
    let mut credentials = Credentials::from_bytes(&std::fs::read(from)?)?;
    for (alias, token) in credentials.tokens() {
        println!("{alias} = {}", token.to_url_string());
    }
    credentials.add_token("added", token("alice"));
    Ok(std::fs::write(to, credentials.to_bytes())?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve"] => serve().await,
        ["call", writable_port, token_port, mixed_port] => {
            call_desk(writable_port, mixed_port).await;
            call_groups(writable_port, token_port, mixed_port).await;
            Ok(())
        }
        ["credentials", from, to] => extend_credentials(from, to),
        _ => Err("usage: java_peer serve | call WRITABLE TOKEN MIXED | credentials FROM TO".into()),
    }
}
