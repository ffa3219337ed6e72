//! Collects the delegation tokens that a job needs on a cluster with Kerberos.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ironwool_delegation::{Issuers, Kind, hdfs_authority};
use ironwool_hadoop_rpc::Credentials;
use ironwool_model::{LaunchContext, Secret};
use ironwool_settings::{CollectorSettings, TimelineSettings};
use tokio::time::sleep;

use super::ClusterClient;
use crate::tokens::credentials_of;
use crate::{Config, Error, Result};

const ISSUER_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Collector {
    issuers: Issuers,
    settings: CollectorSettings,
    /// This process's own.
    held: Credentials,
    has_ticket: bool,
    /// The ResourceManager's principal, with `_HOST` still in it, and its host.
    renewer: (String, String),
}

impl ClusterClient {
    /// Gives a master the tokens for its own files, for the upload of its application's logs, and
    /// for the timeline server. [`ClusterClient::submit`] does this itself. Without Kerberos it does
    /// nothing, and without a ticket it only passes on the tokens that this process has.
    pub async fn add_tokens(&self, master: &mut LaunchContext) -> Result<()> {
        let Some(collector) = &self.collector else { return Ok(()) };
        let files = master.local_resources.values().map(|file| file.url.to_string());
        let urls = Vec::from_iter(files.chain(collector.settings.log_root.clone()));
        let (mut credentials, renewer) = (credentials_of(master)?, collector.renewer().await?);
        collector.add_hdfs_tokens(&mut credentials, &urls, &renewer).await?;
        if let Some(server) = &collector.settings.issuers.timeline {
            collector.add_timeline_token(&mut credentials, server, &renewer).await?;
        }
        master.tokens = Secret(credentials.to_bytes().into());
        Ok(())
    }

    /// The same for the file system of one more URL or path, if that is an HDFS.
    pub async fn add_hdfs_token(&self, master: &mut LaunchContext, url: &str) -> Result<()> {
        let Some(collector) = &self.collector else { return Ok(()) };
        collector.add_one(master, url, &collector.renewer().await?).await
    }

    /// The same with a token that the ResourceManager leaves alone, for an HDFS that it cannot call.
    pub async fn add_unrenewed_hdfs_token(
        &self,
        master: &mut LaunchContext,
        url: &str,
    ) -> Result<()> {
        let Some(collector) = &self.collector else { return Ok(()) };
        collector.add_one(master, url, "").await
    }

    /// The name under which the ResourceManager renews tokens. Empty without Kerberos.
    pub async fn token_renewer(&self) -> Result<String> {
        let Some(collector) = &self.collector else { return Ok(String::new()) };
        collector.renewer().await
    }
}

impl Collector {
    /// `None` without Kerberos.
    pub(super) fn new(config: &Config) -> Option<Arc<Self>> {
        let settings = Some(&config.settings).filter(|settings| settings.security.kerberos)?;
        let issuers = Issuers::new(
            settings.tokens.issuers.clone(),
            config.real_user().unwrap_or(&config.user).to_owned(),
            config.identity.security(&settings.security),
            settings.rpc.call_timeout.unwrap_or(ISSUER_TIMEOUT),
        );
        let principal = settings.security.resource_manager.principal.clone().unwrap_or_default();
        let host = settings.resource_managers.first().map(|rm| rm.client.host.clone());
        Some(Arc::new(Self {
            issuers: issuers.acting_for(&config.user),
            settings: settings.tokens.clone(),
            held: config.credentials.clone(),
            has_ticket: config.has_ticket(),
            renewer: (principal, host.unwrap_or_default()),
        }))
    }

    async fn renewer(&self) -> Result<String> {
        let (principal, host) = &self.renewer;
        if !ironwool_kerberos::names_any_host(principal) {
            return Ok(principal.clone());
        }
        let host = ironwool_kerberos::service_host(host).await;
        let host = host.map_err(|why| Error::Settings(why.to_string()))?;
        Ok(ironwool_kerberos::with_host(principal, &host))
    }

    async fn add_one(&self, master: &mut LaunchContext, url: &str, renewer: &str) -> Result<()> {
        let mut credentials = credentials_of(master)?;
        self.add_hdfs_tokens(&mut credentials, &[url.to_owned()], renewer).await?;
        master.tokens = Secret(credentials.to_bytes().into());
        Ok(())
    }

    async fn add_hdfs_tokens(
        &self,
        all: &mut Credentials,
        urls: &[String],
        renewer: &str,
    ) -> Result<()> {
        let default = &self.settings.issuers.default_file_system;
        for authority in
            BTreeSet::from_iter(urls.iter().filter_map(|it| hdfs_authority(it, default)))
        {
            let added = self.issuers.add_hdfs_token(all, &self.held, (&authority, renewer)).await;
            added.map_err(|why| Error::Token(why.to_string()))?;
        }
        Ok(())
    }

    async fn add_timeline_token(
        &self,
        all: &mut Credentials,
        server: &TimelineSettings,
        renewer: &str,
    ) -> Result<()> {
        let kind = Kind::Timeline.name();
        let token = match (all.token_of_kind(kind), self.held.token_of_kind(kind)) {
            (None, Some(held)) => held.clone(),
            (None, None) if self.has_ticket => {
                let mut retries = 0;
                loop {
                    let may_retry = server.max_retries.is_none_or(|limit| retries < limit);
                    match self.issuers.timeline_token(renewer).await {
                        Ok(token) => break token,
                        Err(why) if may_retry && !why.is_refusal() => {
                            sleep(server.retry_interval).await
                        }
                        Err(why) if server.best_effort => {
                            tracing::warn!("going on without it: {why}");
                            return Ok(());
                        }
                        Err(why) => {
                            let key = "yarn.timeline-service.client.best-effort";
                            return Err(Error::Token(format!(
                                "{why}. To go on without it, set {key}"
                            )));
                        }
                    }
                    retries = retries.saturating_add(1);
                }
            }
            _ => return Ok(()),
        };
        all.add_token(token.service.clone(), token);
        Ok(())
    }
}

impl fmt::Debug for Collector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Collector").field("issuers", &self.issuers).finish_non_exhaustive()
    }
}
