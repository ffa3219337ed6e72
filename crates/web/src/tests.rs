//! The server's bounds and replies, as a client on a plain socket sees them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use ironwool_model::Rule;
use ironwool_settings::HttpLimits;
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Barrier, oneshot};
use tokio::time::timeout;

use crate::*;

#[derive(Deserialize)]
struct Order {
    size: Option<Size>,
}

#[derive(Deserialize)]
struct Size {
    memory: u32,
}

async fn serve(router: Table, options: Options) -> Server {
    let order = |body: JsonBody<Order>| async move {
        JsonReply((body.value.size.map(|size| size.memory), body.ignored))
    };
    let router = router
        .get("/ws/me", Rule::Read, |caller: Caller| async move { caller.user })
        .post("/ws/order", Rule::Read, order);
    Server::serve(TcpListener::bind("127.0.0.1:0").await.unwrap(), router, options).unwrap()
}

fn within(change: impl FnOnce(&mut HttpLimits)) -> Options {
    let mut options = Options::default();
    change(&mut Arc::make_mut(&mut options.security.site).limits);
    options
}

async fn send(server: &Server, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.local_address()).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

/// All that the server says before it closes the connection.
async fn reply(mut stream: TcpStream) -> String {
    let mut reply = Vec::new();
    let _may_be_reset = stream.read_to_end(&mut reply).await;
    String::from_utf8(reply).unwrap()
}

fn request(line: &str, headers: &str, body: &str) -> String {
    format!("{line} HTTP/1.1\r\nconnection: close\r\n{headers}\r\n{body}")
}

fn order(length: usize, body: &str) -> String {
    let headers = format!("content-type: application/json\r\ncontent-length: {length}\r\n");
    request("POST /ws/order", &headers, body)
}

async fn expect(server: &Server, request: &str, status: u16, text: &str) {
    let reply = reply(send(server, request).await).await;
    assert!(reply.starts_with(&format!("HTTP/1.1 {status} ")) && reply.contains(text), "{reply}");
}

#[tokio::test]
async fn the_caller_is_the_named_user_or_else_the_static_one() {
    let server = serve(Table::new(), Options::default()).await;
    expect(&server, &request("GET /ws/me/?user.name=al%69ce", "", ""), 200, "\r\nalice").await;
    expect(&server, &request("GET /ws/me?user.name=", "", ""), 200, "\r\ndr.who").await;
}

#[tokio::test]
async fn a_user_who_is_named_in_an_options_request_is_remembered_by_a_cookie() {
    let server = serve(Table::new(), Options::default()).await;
    let cookie = r#"hadoop.auth="u=a%3B%0Ab&p=a%3B%0Ab&t=simple&e=-1""#;
    let introduction = request("OPTIONS /ws/me?user.name=a;%0Ab", "", "");
    expect(&server, &introduction, 200, &format!("set-cookie: {cookie};")).await;
    let header = format!("cookie: other=1; {cookie}\r\n");
    expect(&server, &request("GET /ws/me", &header, ""), 200, "\r\na;\nb").await;
    expect(&server, &request("GET /ws/me?user.name=bob", &header, ""), 200, "\r\nbob").await;
}

#[tokio::test]
async fn what_is_not_served_is_refused_by_name() {
    let server = serve(Table::new(), Options::default()).await;
    expect(&server, &request("GET /ws/x", "", ""), 404, r#""exception":"NotFoundException""#).await;
    expect(&server, &request("DELETE /ws/me", "", ""), 405, "DELETE is not served").await;
    let in_xml = request("GET /ws/x", "accept: application/xml\r\n", "");
    expect(&server, &in_xml, 404, "?><RemoteException><exception>NotFoundException<").await;
    let form = request("POST /ws/order", "content-type: text/plain\r\ncontent-length: 2\r\n", "{}");
    expect(&server, &form, 415, "text/plain").await;
}

#[tokio::test]
async fn a_bad_field_is_named_and_an_unknown_one_is_noted() {
    let server = serve(Table::new(), Options::default()).await;
    let whole = |body: &str| order(body.len(), body);
    expect(&server, &whole(r#"{"size":{"memory":[]}}"#), 400, "size.memory: invalid type").await;
    expect(&server, &whole("{} {}"), 400, "trailing characters").await;
    expect(&server, &whole(r#"{"size":{"memory":5,"disk":1}}"#), 200, r#"[5,["size.disk"]]"#).await;
}

#[tokio::test]
async fn a_body_past_the_limit_is_refused_before_it_is_sent() {
    let server = serve(Table::new(), within(|limits| limits.max_body_bytes = 8)).await;
    expect(&server, &order(9, ""), 413, "larger than 8 bytes").await;
    let chunked = "content-type: application/json\r\ntransfer-encoding: chunked\r\n";
    expect(&server, &request("POST /ws/order", chunked, "9\r\n123456789\r\n"), 413, "").await;
}

#[tokio::test]
async fn a_request_that_stalls_loses_its_connection() {
    let options = within(|limits| limits.read_timeout = Duration::from_millis(300));
    let server = serve(Table::new(), options).await;
    assert_eq!(reply(send(&server, "GET /ws/me HT").await).await, "");
    assert!(!reply(send(&server, &order(2, "{")).await).await.contains("200 OK"));
}

#[tokio::test]
async fn a_caller_that_stops_reading_loses_its_connection() {
    // Far more than the sockets hold. The reply keeps it alive for as long as it is being sent.
    let content = Bytes::from(vec![0; 64 << 20]);
    let (sender, dropped) = oneshot::channel::<()>();
    let owner = Arc::new(Mutex::new(Some(Watched { content, _sender: sender })));
    let large = move || async move { Bytes::from_owner(owner.lock().unwrap().take().unwrap()) };
    let options = Options { write_timeout: Duration::from_millis(100), ..Options::default() };
    let server = serve(Table::new().get("/large", Rule::Read, large), options).await;
    let _unread = send(&server, "GET /large HTTP/1.1\r\n\r\n").await;
    assert!(timeout(Duration::from_secs(30), dropped).await.is_ok());
}

/// Bytes whose end closes a channel.
struct Watched {
    content: Bytes,
    _sender: oneshot::Sender<()>,
}

impl AsRef<[u8]> for Watched {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}

#[tokio::test]
async fn a_connection_past_the_limit_is_turned_away() {
    let server = serve(Table::new(), within(|limits| limits.max_connections = 1)).await;
    let mut first = send(&server, "").await;
    expect(&server, "", 503, "(ironwool.http.max-connections)\n").await;
    first.write_all(request("GET /ws/me", "", "").as_bytes()).await.unwrap();
    assert!(reply(first).await.ends_with("dr.who"));
}

/// A server, and a request to it whose handler has begun and waits to meet the test once more.
async fn with_reply_under_way(shutdown_grace: Duration) -> (Server, TcpStream, Arc<Barrier>) {
    let meeting = Arc::new(Barrier::new(2));
    let handlers = meeting.clone();
    let slow = move || async move {
        handlers.wait().await;
        handlers.wait().await;
        "done"
    };
    let options = Options { shutdown_grace, ..Options::default() };
    let server = serve(Table::new().get("/slow", Rule::Read, slow), options).await;
    let stream = send(&server, "GET /slow HTTP/1.1\r\n\r\n").await;
    meeting.wait().await;
    (server, stream, meeting)
}

#[tokio::test]
async fn a_shutdown_lets_a_reply_finish_and_waits_for_no_idle_connection() {
    let (server, stream, meeting) = with_reply_under_way(Duration::from_secs(3600)).await;
    let mut idle = send(&server, "GET /ws/me HTTP/1.1\r\n\r\n").await;
    idle.read_u8().await.unwrap();
    tokio::join!(server.shutdown(), async {
        reply(idle).await;
        meeting.wait().await;
    });
    assert!(reply(stream).await.ends_with("done"));
}

#[tokio::test]
async fn a_shutdown_cuts_off_a_reply_that_outlasts_the_grace() {
    let (server, stream, _meeting) = with_reply_under_way(Duration::ZERO).await;
    server.shutdown().await;
    assert_eq!(reply(stream).await, "");
}

#[tokio::test]
async fn a_route_for_administrators_refuses_everybody_else() {
    let own = ironwool_access::own_user_name();
    let table = Table::new().post("/ws/reset", Rule::Administer, async || "done");
    let server = serve(table, Options::default()).await;
    expect(&server, &request("POST /ws/reset?user.name=bob", "", ""), 401, "yarn.admin.acl").await;
    expect(&server, &request(&format!("POST /ws/reset?user.name={own}"), "", ""), 200, "done")
        .await;
}

#[derive(Debug)]
struct OneToken;

impl DelegationTokens for OneToken {
    fn owner<'a>(
        &'a self,
        token: &'a str,
    ) -> std::pin::Pin<Box<dyn Future<Output = Result<String, WebError>> + Send + 'a>> {
        let owner = (token == "good").then(|| "alice".to_owned());
        Box::pin(std::future::ready(owner.ok_or_else(|| WebError::forbidden("a bad token"))))
    }
}

#[tokio::test]
async fn a_delegation_token_wins_over_a_name_and_makes_nobody_a_proxy_user() {
    let how =
        |caller: Caller| async move { format!("{} {:?}", caller.user, caller.authentication) };
    let options = Options { delegation_tokens: Some(Arc::new(OneToken)), ..Options::default() };
    let server = serve(Table::new().get("/how", Rule::Read, how), options).await;
    for (query, header, status, text) in [
        ("user.name=bob", "", 200, "bob Claimed"),
        ("user.name=bob&delegation=good", "", 200, "alice DelegationToken"),
        ("", "X-Hadoop-Delegation-Token: good\r\n", 200, "alice DelegationToken"),
        ("", "Hadoop-YARN-Auth-Delegation-Token: good\r\n", 200, "alice DelegationToken"),
        ("user.name=bob&delegation=bad", "", 403, "a bad token"),
        ("delegation=good&doAs=bob", "", 403, "doAs is not for"),
    ] {
        expect(&server, &request(&format!("GET /how?{query}"), header, ""), status, text).await;
    }
}
