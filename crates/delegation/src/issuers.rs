//! The calls that get, renew and cancel tokens.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ironwool_hadoop_rpc::{
    CallError, Client, ClientSecurity, Credentials, ServerPrincipal, Token, class,
};
use ironwool_model::Timestamp;
use ironwool_settings::IssuerSettings;
use ironwool_web_client::WebClient;
use ironwool_wire::{ApplicationClient, YARN_EXCEPTION, from_rpc_token};

use crate::protocols::{HistoryClient, NameNodeClient, TokenRequest};
use crate::web::Operation;
use crate::{Error, Kind, routes};

const LONGEST_CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// Calls the issuers of tokens as one user. It connects anew for each call, and tries each of a
/// service's servers once.
#[derive(Clone)]
pub struct Issuers {
    pub(crate) settings: IssuerSettings,
    user: String,
    security: ClientSecurity,
    /// Another user, for whom `user` acts.
    owner: Option<String>,
    web: Arc<OnceLock<Result<WebClient, Error>>>,
    /// Those that the site names. A `tokens_conf` adds none.
    pub(crate) web_servers: Vec<String>,
    pub(crate) timeout: Duration,
}

impl std::fmt::Debug for Issuers {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Issuers").field("user", &self.user).finish_non_exhaustive()
    }
}

impl Issuers {
    /// Each server has `timeout` to answer.
    pub fn new(
        settings: IssuerSettings,
        user: String,
        security: ClientSecurity,
        timeout: Duration,
    ) -> Self {
        let web_servers = routes::web_servers(&settings);
        Self { settings, user, security, owner: None, web: Arc::default(), web_servers, timeout }
    }

    /// The same as a proxy user, so that new tokens are `owner`'s.
    #[must_use]
    pub fn acting_for(self, owner: &str) -> Self {
        Self { owner: (owner != self.user).then(|| owner.to_owned()), ..self }
    }

    /// The same, with the name services that an application's `tokens_conf` adds. It cannot
    /// redefine the site's own.
    pub fn with_tokens_conf(&self, tokens_conf: &[u8]) -> Result<Self, Error> {
        let added = routes::read_tokens_conf(tokens_conf)
            .map_err(|why| Error::refused(why).during("read the application's tokens_conf"))?;
        let mut issuers = self.clone();
        for (key, value) in added {
            issuers.settings.routes.entry(key).or_insert(value);
        }
        Ok(issuers)
    }

    /// The service under which clients look for the token of the HDFS at this authority.
    pub async fn hdfs_service(&self, authority: &str) -> Result<String, Error> {
        match routes::hdfs_service(authority, &self.settings.routes) {
            name if name.starts_with("ha-hdfs:") => Ok(name),
            address => self.service_at(&address).await,
        }
    }

    /// A new HDFS token. A NameNode without security gives none.
    pub async fn hdfs_token(&self, service: &str, renewer: &str) -> Result<Option<Token>, Error> {
        let get = async {
            let request = TokenRequest { renewer: renewer.to_owned() };
            let token = self.namenode(service)?.token(request).await;
            token.map_err(|error| match error.is(class::AUTHORIZATION) {
                true => Error::refused(error),
                false => judge(error),
            })
        };
        let (kind, user) = (Kind::Hdfs.name(), self.owner.as_ref().unwrap_or(&self.user));
        let during = |error: Error| error.during(format!("get an {kind} of {user} for {service}"));
        Ok(get.await.map_err(during)?.map(|token| Token { service: service.to_owned(), ..token }))
    }

    /// Adds a token for the HDFS at this authority, unless there is one. It is taken from `held` if
    /// that has it. A caller without a ticket can get no other, and then none is added.
    pub async fn add_hdfs_token(
        &self,
        credentials: &mut Credentials,
        held: &Credentials,
        (authority, renewer): (&str, &str),
    ) -> Result<(), Error> {
        let service = self.hdfs_service(authority).await?;
        let by_name = routes::hdfs_service(authority, &self.settings.routes);
        let find = |credentials: &Credentials| {
            let mut tokens = credentials.tokens().map(|(_, token)| token);
            let fits = |token: &&Token| [&service, &by_name].contains(&&token.service);
            tokens.find(|token| Kind::of(token) == Some(Kind::Hdfs) && fits(token)).cloned()
        };
        let token = match (find(credentials), find(held)) {
            (Some(_), _) => None,
            (None, Some(token)) => Some(token),
            (None, None) if self.security.kerberos.login().is_none() => None,
            (None, None) => self.hdfs_token(&service, renewer).await?,
        };
        token.into_iter().for_each(|token| credentials.add_token(token.service.clone(), token));
        Ok(())
    }

    /// Extends a token whose renewer the caller is, and gives its new expiry.
    pub async fn renew(&self, token: &Token) -> Result<Timestamp, Error> {
        let renew = async {
            let sent = Some(token.clone());
            let expiry = match known_kind(token)? {
                Kind::Hdfs => self.namenode(&token.service)?.renew(sent).await,
                Kind::JobHistory => self.history_server(token)?.renew(sent).await,
                Kind::ResourceManager => {
                    let peer = self.resource_manager(token)?;
                    return peer.renew_delegation_token(from_rpc_token(token)).await.map_err(judge);
                }
                kind => {
                    let answer = self.on_the_web(kind, token, Operation::Renew).await?;
                    let expiry = answer["long"].as_i64().map(Timestamp);
                    return expiry.ok_or_else(|| Error::unavailable("the answer has no expiry"));
                }
            };
            Ok(Timestamp(expiry.map_err(judge)?.milliseconds.try_into().unwrap_or(i64::MAX)))
        };
        renew.await.map_err(|error| error.during(format!("renew {}", describe(token))))
    }

    /// Ends a token whose owner or renewer the caller is.
    pub async fn cancel(&self, token: &Token) -> Result<(), Error> {
        let cancel = async {
            let sent = Some(token.clone());
            match known_kind(token)? {
                Kind::Hdfs => self.namenode(&token.service)?.cancel(sent).await,
                Kind::JobHistory => self.history_server(token)?.cancel(sent).await,
                Kind::ResourceManager => {
                    let peer = self.resource_manager(token)?;
                    peer.cancel_delegation_token(from_rpc_token(token)).await
                }
                kind => return self.on_the_web(kind, token, Operation::Cancel).await.map(drop),
            }
            .map_err(judge)
        };
        cancel.await.map_err(|error| error.during(format!("cancel {}", describe(token))))
    }

    /// Java clients pick a token by this text, and prefer IPv4.
    pub(crate) async fn service_at(&self, address: &str) -> Result<String, Error> {
        if !self.settings.service_by_ip {
            return Ok(address.to_lowercase());
        }
        let unknown = |why| Error::unavailable(why).during(format!("find {address}"));
        let found = tokio::net::lookup_host(address).await.map_err(|it| unknown(it.to_string()))?;
        let best = found.min_by_key(SocketAddr::is_ipv6).map(|address| address.to_string());
        best.ok_or_else(|| unknown("it has no address".to_owned()))
    }

    pub(crate) fn web(&self) -> Result<WebClient, Error> {
        let login = self.security.kerberos.login().cloned();
        let make = || WebClient::new(&self.settings.web, &self.user, login).map_err(Error::refused);
        let own = self.web.get_or_init(make).clone()?;
        Ok(self.owner.as_ref().map_or_else(|| own.clone(), |owner| own.acting_for(owner)))
    }

    fn namenode(&self, service: &str) -> Result<NameNodeClient, Error> {
        let servers = routes::namenodes(service, "rpc", &self.settings.routes);
        let principal = ServerPrincipal {
            pattern: Some(self.settings.namenode_pattern.clone()),
            ..named(&None, "dfs.namenode.kerberos.principal")
        };
        Ok(NameNodeClient::new(self.client(servers, principal)?))
    }

    fn history_server(&self, token: &Token) -> Result<HistoryClient, Error> {
        let principal = named(&self.settings.history_principal, "mapreduce.jobhistory.principal");
        let servers = routes::servers([token.service.as_str()]);
        Ok(HistoryClient::new(self.client(servers, principal)?))
    }

    /// That of another cluster, whose principal must be like this one's.
    fn resource_manager(&self, token: &Token) -> Result<ApplicationClient, Error> {
        let servers = routes::servers(token.service.split(','));
        let principal =
            named(&self.settings.resource_manager_principal, "yarn.resourcemanager.principal");
        Ok(ApplicationClient::new(self.client(servers, principal)?))
    }

    fn client(
        &self,
        servers: Result<Vec<String>, String>,
        principal: ServerPrincipal,
    ) -> Result<Client, Error> {
        let user = self.owner.as_ref().unwrap_or(&self.user);
        let builder = Client::builder(servers.map_err(Error::refused)?, user)
            .security(self.security.clone())
            .server_principal(principal)
            .connect_timeout(self.timeout.min(LONGEST_CONNECT_TIMEOUT))
            .call_timeout(self.timeout);
        Ok(match self.owner {
            Some(_) => builder.real_user(&self.user).build(),
            None => builder.build(),
        })
    }
}

fn named(name: &Option<String>, setting: &str) -> ServerPrincipal {
    ServerPrincipal { setting: Some(setting.to_owned()), name: name.clone(), pattern: None }
}

fn known_kind(token: &Token) -> Result<Kind, Error> {
    Kind::of(token).ok_or_else(|| Error::refused("tokens of this kind are not supported"))
}

fn describe(token: &Token) -> String {
    format!("the {} for {}", token.kind, token.service)
}

/// Only a verdict on the token is final. Safe mode, a standby or a failed login may pass.
fn judge(error: CallError) -> Error {
    let verdicts = [class::INVALID_TOKEN, class::ACCESS_CONTROL, YARN_EXCEPTION];
    match verdicts.iter().any(|verdict| error.is(verdict)) {
        true => Error::refused(error),
        false => Error::unavailable(error),
    }
}
