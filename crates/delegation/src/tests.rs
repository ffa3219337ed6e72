//! Calls to stand-ins on loopback. Apache's own servers are called in `compat/scenarios/tokens.py`.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{Method, StatusCode, Uri};
use ironwool_hadoop_rpc::writable::Writer;
use ironwool_hadoop_rpc::{Caller, ClientSecurity, RemoteException, Server, Token};
use ironwool_model::Timestamp;
use ironwool_settings::{ClientSettings, Site};
use tokio::net::TcpListener;

use crate::protocols::{Expiry, NameNodeService, TokenRequest};
use crate::{Issuers, Kind, Terms};

type Reply<T> = Result<T, RemoteException>;

struct NameNode {
    is_active: bool,
}

impl NameNodeService for NameNode {
    async fn token(&self, caller: &Caller, request: TokenRequest) -> Reply<Option<Token>> {
        let real_user = caller.real_user.as_deref().unwrap_or_default();
        let mut identifier = Writer::default();
        identifier.raw(&[0]).text(&caller.user).text(&request.renewer).text(real_user);
        identifier.vlong(1).vlong(9000).vint(1).vint(1);
        Ok(Some(Token { identifier: identifier.into_bytes(), ..token(Kind::Hdfs, "") }))
    }

    async fn renew(&self, _: &Caller, sent: Option<Token>) -> Reply<Expiry> {
        match sent.unwrap_or_default().password == b"the password" {
            _ if !self.is_active => Err(RemoteException::standby("not now")),
            true => Ok(Expiry { milliseconds: 5000 }),
            false => Err(RemoteException::invalid_token("it is unknown")),
        }
    }

    async fn cancel(&self, _: &Caller, _: Option<Token>) -> Reply<()> {
        Ok(())
    }
}

async fn namenode(is_active: bool) -> Server {
    let protocol = Arc::new(NameNode { is_active }).into_protocol();
    Server::builder().allow_simple().protocol(protocol).bind("127.0.0.1:0").await.unwrap()
}

fn issuers(site: &Site) -> Issuers {
    let settings = ClientSettings::from_site(site).unwrap();
    Issuers::new(
        settings.tokens.issuers,
        "yarn".into(),
        ClientSecurity::default(),
        Duration::from_secs(60),
    )
}

fn token(kind: Kind, service: &str) -> Token {
    let (kind, password) = (kind.name().into(), b"the password".to_vec());
    Token { identifier: b"who".to_vec(), password, kind, service: service.into() }
}

/// As Java writes it, with one source for each value.
fn tokens_conf(values: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.vint(values.len() as i32);
    for (key, value) in values {
        writer.text(key).text(value).int(1).int(2).raw(b"gz");
    }
    writer.into_bytes()
}

#[tokio::test]
async fn a_tokens_conf_leads_past_a_standby_to_a_name_service_that_the_site_lacks() {
    let (standby, active) = (namenode(false).await, namenode(true).await);
    let [standby_at, active_at] = [&standby, &active].map(|it| it.local_address().to_string());
    let (ids, second) = ("dfs.ha.namenodes.far", "dfs.namenode.rpc-address.far.b");
    let conf = tokens_conf(&[
        (ids, "a, b"),
        ("dfs.namenode.rpc-address.far.a", &standby_at),
        (second, &active_at),
    ]);
    let (plain, far) = (issuers(&Site::empty()), token(Kind::Hdfs, "ha-hdfs:far"));
    let unknown = plain.renew(&far).await.unwrap_err();
    assert!(unknown.is_refusal() && unknown.to_string().ends_with(ids), "{unknown}");
    assert_eq!(plain.with_tokens_conf(&conf).unwrap().renew(&far).await, Ok(Timestamp(5000)));

    let of_site = issuers(&Site::empty().with(second, &standby_at)).with_tokens_conf(&conf);
    assert!(!of_site.unwrap().renew(&far).await.unwrap_err().is_refusal(), "the site's value wins");
    for length in 1..conf.len() {
        assert!(plain.with_tokens_conf(&conf[..length]).is_err());
    }
}

#[tokio::test]
async fn a_token_is_obtained_for_another_user_under_the_ip_address_and_a_forged_one_is_refused() {
    let (server, issuers) = (namenode(true).await, issuers(&Site::empty()));
    let by_name = format!("localhost:{}", server.local_address().port());
    let service = issuers.hdfs_service(&by_name).await.unwrap();
    let new =
        issuers.clone().acting_for("alice").hdfs_token(&service, "rm").await.unwrap().unwrap();
    assert_eq!(new.service, server.local_address().to_string());
    assert!(new.identifier.starts_with(b"\0\x05alice\x02rm\x04yarn"));
    let terms = Terms { renewer: "rm".into(), maximum_expiry: Timestamp(9000) };
    assert_eq!(Kind::Hdfs.terms(&new.identifier), Some(terms));
    assert_eq!(issuers.cancel(&new).await, Ok(()));
    let forged = Token { password: Vec::new(), ..new };
    assert!(issuers.renew(&forged).await.unwrap_err().is_refusal());
}

#[tokio::test]
async fn web_issuers_that_the_site_names_are_asked_and_their_errors_do_not_repeat_the_token() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let at = format!("localhost:{}", listener.local_addr().unwrap().port());
    let answer = async |method: Method, uri: Uri| match (method, uri.query().unwrap()) {
        (Method::PUT, query) if query.starts_with("op=RENEWDELEGATIONTOKEN&token=") => {
            (StatusCode::OK, format!(r#"{{"long": {}}}"#, uri.path().len()))
        }
        (_, query) => (StatusCode::FORBIDDEN, format!("<title>no to {query}</title>")),
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    let unnamed = issuers(&Site::empty()).renew(&token(Kind::WebHdfs, &at)).await.unwrap_err();
    assert!(
        unnamed.is_refusal() && unnamed.to_string().ends_with("web-token-issuers"),
        "{unnamed}"
    );
    let issuers = issuers(&Site::empty().with("dfs.namenode.http-address", &at));
    for (token, path) in [
        (token(Kind::Keys, &format!("kms://http@{at}/kms")), "/kms/v1/"),
        (token(Kind::WebHdfs, &at), "/webhdfs/v1/"),
        (token(Kind::Timeline, &at.replace("localhost", "127.0.0.1")), "/ws/v1/timeline/"),
    ] {
        assert_eq!(issuers.renew(&token).await, Ok(Timestamp(path.len() as i64)));
        let error = issuers.cancel(&token).await.unwrap_err();
        assert!(error.is_refusal() && error.to_string().contains("no to op=CANCEL"), "{error}");
        assert!(!format!("{error:?}").contains(&token.to_url_string()));
    }
}
