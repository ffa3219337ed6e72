//! The cluster and its history server, as a job's client sees them.

use std::io::{self, Read};
use std::time::Duration;

use ironwool_client::model::{ApplicationFilter, ApplicationReport, ApplicationState};
use ironwool_client::{ClusterClient, Config};
use ironwool_hadoop_rpc::{Client, ClientBuilder, Credentials, ServerPrincipal, Token};
use ironwool_settings::ClientSettings;
use ironwool_wire::{DELEGATION_TOKEN_KIND, from_rpc_token, to_rpc_token};

use crate::conf::STAGING;
use crate::credentials::{self, HISTORY_TOKEN_KIND};
use crate::files::Files;
use crate::protocols::{HistoryClient, MasterClient};
use crate::{Error, JobConf, JobId, Result, pb};

pub(crate) const APPLICATION_TYPE: &str = "MAPREDUCE";
pub(crate) const HISTORY_ADDRESS: &str = "mapreduce.jobhistory.address";

/// Somebody else can usually answer in place of a server that is slow to connect.
const LONGEST_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Where the site sets no limit. The history server reads a job's whole history at its first call.
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_JOB_FILE_BYTES: u64 = 64 << 20;

/// Submits jobs, and finds them.
#[derive(Clone)]
pub struct JobClient {
    pub(crate) conf: JobConf,
    pub(crate) cluster: ClusterClient,
    pub(crate) history: Option<HistoryClient>,
    pub(crate) credentials: Credentials,
    config: Config,
    settings: ClientSettings,
    is_secure: bool,
}

impl JobClient {
    /// Reads the credentials files, but talks to nobody.
    pub fn new(conf: &JobConf, mut config: Config) -> Result<Self> {
        let (credentials, is_secure) = (credentials::gather(conf)?, conf.is_secure()?);
        let token = |kind| credentials.token_of_kind(kind).filter(|_| is_secure);
        if let Some(token) = token(DELEGATION_TOKEN_KIND).filter(|_| !config.has_ticket()) {
            config = config.delegation_token(from_rpc_token(token));
        }
        let cluster = ClusterClient::new(&config);
        let settings = ClientSettings::from_site(conf.site())?;
        let address = conf.exact(HISTORY_ADDRESS)?;
        let address = address.as_ref().map_or("0.0.0.0:10020", |value| value.trimmed());
        let history = (!address.is_empty()).then(|| {
            let principal = ServerPrincipal {
                setting: Some("mapreduce.jobhistory.principal".to_owned()),
                name: settings.tokens.issuers.history_principal.clone(),
                pattern: None,
            };
            let builder = builder(address, &config, &settings).server_principal(principal);
            HistoryClient::new(with_token(builder, token(HISTORY_TOKEN_KIND).cloned()))
        });
        Ok(Self { conf: conf.clone(), cluster, history, credentials, config, settings, is_secure })
    }

    /// The ResourceManager.
    pub fn cluster(&self) -> &ClusterClient {
        &self.cluster
    }

    /// The applications that are jobs, oldest first.
    pub async fn list(&self, with_ended: bool) -> Result<Vec<ApplicationReport>> {
        let states = ApplicationState::ALL.iter().filter(|state| with_ended || !state.is_final());
        let filter = ApplicationFilter {
            types: [APPLICATION_TYPE.to_owned()].into(),
            states: states.copied().collect(),
            ..ApplicationFilter::default()
        };
        let mut jobs = self.cluster.applications(&filter).await?;
        jobs.sort_by_key(|job| job.id);
        Ok(jobs)
    }

    /// The contents of the `job.xml` that a report names.
    pub async fn read_job_file(&self, file: &str) -> Result<Vec<u8>> {
        let (files, file) = (Files::new(&self.conf, self.cluster.user())?, file.to_owned());
        blocking(move || {
            let (url, mut bytes) = (files.locate(&file)?, Vec::new());
            let reader = files.system(&url)?.read(&url.path)?;
            if reader.take(MAX_JOB_FILE_BYTES).read_to_end(&mut bytes)? as u64 == MAX_JOB_FILE_BYTES
            {
                return Err(Error::Invalid(format!("{url} is too large to be a job's file")));
            }
            Ok(bytes)
        })
        .await
    }

    /// Where a job's `job.xml` lies while it runs.
    pub(crate) fn staged_job_file(&self, user: &str, job: JobId) -> Result<String> {
        Ok(format!("{}/{user}/.staging/{job}/job.xml", self.conf.text_or(STAGING, "")?))
    }

    /// The master of a running application, unless the report hides its address.
    pub(crate) fn master_of(&self, application: &ApplicationReport) -> Option<MasterClient> {
        let ApplicationReport { host, rpc_port, client_to_master_token, .. } = application;
        if matches!(host.as_str(), "" | "N/A") || *rpc_port <= 0 {
            return None;
        }
        let is_bare_ipv6 = host.contains(':') && !host.starts_with('[');
        let address = if is_bare_ipv6 {
            format!("[{host}]:{rpc_port}")
        } else {
            format!("{host}:{rpc_port}")
        };
        let token = client_to_master_token.as_ref().filter(|_| self.is_secure).map(to_rpc_token);
        let builder = builder(&address, &self.config, &self.settings);
        Some(MasterClient::new(with_token(builder, token)))
    }

    /// A job that may submit others, as Oozie's launchers do, must also be able to ask how they
    /// ended. Without Kerberos it needs no token for that.
    pub(crate) async fn add_history_token(&self, credentials: &mut Credentials) -> Result<()> {
        let holds = |kind| credentials.token_of_kind(kind).is_some();
        let is_needed =
            self.is_secure && holds(DELEGATION_TOKEN_KIND) && !holds(HISTORY_TOKEN_KIND);
        let Some(history) = self.history.as_ref().filter(|_| is_needed) else { return Ok(()) };
        let renewer = self.cluster.token_renewer().await?;
        let reply = match history.token(pb::TokenRequest { renewer }).await {
            // Without a ticket none can be had, and the job may never need it.
            Err(_) if !self.config.has_ticket() => return Ok(()),
            reply => reply?,
        };
        let (rpc, by_ip) =
            (history.rpc(), self.conf.flag("hadoop.security.token.service.use_ip", true)?);
        let Some(pb::Token { identifier, password, kind, .. }) = reply.token else {
            return Err(Error::Invalid(format!(
                "the history server at {} gave no token",
                rpc.address()
            )));
        };
        // Java clients pick a token by this text.
        let peer = rpc.peer_address().filter(|_| by_ip);
        let service = peer.map_or_else(|| rpc.address().to_owned(), |peer| peer.to_string());
        credentials.add_token(service.clone(), Token { identifier, password, kind, service });
        Ok(())
    }
}

fn builder(address: &str, config: &Config, settings: &ClientSettings) -> ClientBuilder {
    let rpc = &settings.rpc;
    ironwool_client::internal::rpc_client(config, address)
        .connect_timeout(rpc.connect_timeout.min(LONGEST_CONNECT_TIMEOUT))
        .call_timeout(rpc.call_timeout.unwrap_or(CALL_TIMEOUT))
}

fn with_token(builder: ClientBuilder, token: Option<Token>) -> Client {
    token.into_iter().fold(builder, ClientBuilder::token).build()
}

/// File systems block, so they are used on a thread of their own.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}
