//! The issuers that speak HTTP. They share Hadoop's `?op=…DELEGATIONTOKEN` requests.

use std::net::SocketAddr;

use ironwool_hadoop_rpc::Token;
use ironwool_settings::TimelineSettings;
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

use crate::{Error, Issuers, Kind, routes};

const TIMELINE_PATH: &str = "/ws/v1/timeline/";
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_QUOTED_CHARS: usize = 300;

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Renew,
    Cancel,
}

impl Issuers {
    /// A new token of the site's timeline server.
    pub async fn timeline_token(&self, renewer: &str) -> Result<Token, Error> {
        let get = async {
            let timeline = self.timeline()?;
            let query = [("op", "GETDELEGATIONTOKEN"), ("renewer", renewer)];
            let answer = self.request(Method::GET, self.timeline_url(&query)?, None).await?;
            let text = answer["Token"]["urlString"].as_str().unwrap_or_default();
            let token = Token::from_url_string(text)
                .map_err(|why| Error::refused(format!("the answer holds no token: {why}")))?;
            Ok(Token { service: self.service_at(&timeline.address.to_string()).await?, ..token })
        };
        get.await.map_err(|error: Error| error.during(format!("get a {}", Kind::Timeline.name())))
    }

    /// Posts a document of entities to the site's timeline server, and gives how many it has
    /// turned down.
    pub async fn post_entities(&self, entities: &Value) -> Result<usize, Error> {
        let post =
            async { self.request(Method::POST, self.timeline_url(&[])?, Some(entities)).await };
        let answer = post.await.map_err(|error| error.during("post to the timeline server"))?;
        Ok(answer["errors"].as_array().map_or(0, Vec::len))
    }

    pub(crate) async fn on_the_web(
        &self,
        kind: Kind,
        token: &Token,
        operation: Operation,
    ) -> Result<Value, Error> {
        let (is_https, servers, path) = self.web_route(kind, token).map_err(Error::refused)?;
        let operation = match operation {
            Operation::Renew => "RENEWDELEGATIONTOKEN",
            Operation::Cancel => "CANCELDELEGATIONTOKEN",
        };
        let (secret, mut outcome) = (token.to_url_string(), Ok(Value::Null));
        for server in servers {
            let query = [("op", operation), ("token", &secret)];
            let url = url_of(is_https, &self.trusted(&server).await?, &path, &query)?;
            outcome = self.request(Method::PUT, url, None).await;
            if outcome.as_ref().err().is_none_or(Error::is_refusal) {
                break;
            }
        }
        outcome
    }

    fn web_route(&self, kind: Kind, token: &Token) -> Result<(bool, Vec<String>, String), String> {
        let (service, site) = (token.service.as_str(), &self.settings);
        let (is_https, servers, path) = match (kind, &site.timeline) {
            (Kind::Keys, _) => return routes::key_servers(service, &site.routes),
            (Kind::WebHdfs, _) => {
                (false, routes::namenodes(service, "http", &site.routes), "/webhdfs/v1/")
            }
            (Kind::SecureWebHdfs, _) => {
                (true, routes::namenodes(service, "https", &site.routes), "/webhdfs/v1/")
            }
            (_, Some(own)) if service.is_empty() => {
                (own.is_https, Ok(vec![own.address.to_string()]), TIMELINE_PATH)
            }
            (_, own) => {
                let is_https = own.as_ref().is_some_and(|own| own.is_https);
                (is_https, routes::servers([service]), TIMELINE_PATH)
            }
        };
        Ok((is_https, servers?, path.to_owned()))
    }

    /// The site's name for a server, since tickets and certificates are for names. A ticket for one
    /// port of a host opens its other ports too, so a server that only a job names gets none.
    async fn trusted(&self, server: &str) -> Result<String, Error> {
        let port = |address: &str| address.rsplit(':').next().map(str::to_owned);
        for known in self.web_servers.iter().filter(|known| port(known) == port(server)) {
            if known.eq_ignore_ascii_case(server) || self.service_at(known).await? == server {
                return Ok(known.clone());
            }
        }
        if !self.web_servers.iter().any(|known| known == "*") {
            let key = "ironwool.resourcemanager.web-token-issuers";
            return Err(Error::refused(format!("the site does not name {server}: see {key}")));
        }
        let Ok(address) = server.parse::<SocketAddr>() else { return Ok(server.to_owned()) };
        Ok(match ironwool_kerberos::canonical_host(address.ip()).await {
            host if host.contains(':') => server.to_owned(),
            host => format!("{host}:{}", address.port()),
        })
    }

    fn timeline(&self) -> Result<&TimelineSettings, Error> {
        let off = || Error::refused("yarn.timeline-service.enabled is off");
        self.settings.timeline.as_ref().ok_or_else(off)
    }

    fn timeline_url(&self, query: &[(&str, &str)]) -> Result<Url, Error> {
        let TimelineSettings { is_https, address, .. } = self.timeline()?;
        url_of(*is_https, &address.to_string(), TIMELINE_PATH, query)
    }

    /// The URL may hold a token, so errors name the server alone.
    async fn request(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Value, Error> {
        let server = url.origin().ascii_serialization();
        let secret =
            url.query_pairs().find(|(name, _)| name == "token").map(|it| it.1.into_owned());
        let without_secret = |text: String| match &secret {
            Some(secret) => text.replace(secret, "…"),
            None => text,
        };
        let web = self.web()?;
        let exchange = async {
            let request = web.request(method, url).header("Accept", "application/json");
            let request = body.into_iter().fold(request, |request, body| request.json(body));
            let mut response = web.send(request).await.map_err(|why| why.to_string())?;
            let mut answer = Vec::new();
            while let Some(piece) =
                response.chunk().await.map_err(|it| it.without_url().to_string())?
            {
                answer.extend_from_slice(&piece);
                if answer.len() > MAX_ANSWER_BYTES {
                    return Err(format!("its answer is longer than {MAX_ANSWER_BYTES} bytes"));
                }
            }
            Ok((response.status(), answer))
        };
        let outcome = tokio::time::timeout(self.timeout, exchange).await;
        let outcome = outcome.unwrap_or_else(|_| Err(format!("no answer in {:?}", self.timeout)));
        let (status, answer) = outcome
            .map_err(|why| Error::unavailable(format!("{server}: {}", without_secret(why))))?;
        let document = serde_json::from_slice(&answer).unwrap_or(Value::Null);
        if status.is_success() {
            return Ok(document);
        }
        let page = without_secret(String::from_utf8_lossy(&answer).into_owned());
        let said = document["RemoteException"]["message"].as_str().map(str::to_owned);
        let said = said.map(without_secret).unwrap_or_else(|| title_of(&page).to_owned());
        let message = format!("{server} answered {status}: {said:.MAX_QUOTED_CHARS$}");
        let verdicts = [StatusCode::BAD_REQUEST, StatusCode::FORBIDDEN, StatusCode::NOT_FOUND];
        // A standby NameNode and a failed login are answered with 403 too.
        let may_pass = ["StandbyException", "RetriableException", "SafeMode", "GSS"];
        match verdicts.contains(&status) && !may_pass.iter().any(|word| page.contains(word)) {
            true => Err(Error::refused(message)),
            false => Err(Error::unavailable(message)),
        }
    }
}

fn url_of(is_https: bool, server: &str, path: &str, query: &[(&str, &str)]) -> Result<Url, Error> {
    let scheme = if is_https { "https" } else { "http" };
    Url::parse_with_params(&format!("{scheme}://{server}{path}"), query)
        .map_err(|why| Error::refused(format!("{server:?} is no web address: {why}")))
}

/// Jetty's error pages have the cause in their title.
fn title_of(page: &str) -> &str {
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    title.map_or("", |(title, _)| title.trim())
}
