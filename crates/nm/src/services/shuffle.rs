//! Runs Ironwool's own shuffle service inside the node.

use bytes::Bytes;
use ironwool_nm_core::Notice;
use ironwool_settings::{Address, NmSettings, ShuffleSettings};
use ironwool_shuffle::{Job, Shuffle};

use crate::Error;
use crate::recovery::Ports;

const SHUFFLE_KEY: &str = "mapreduce.shuffle.port";
const TLS_KEY: &str = "mapreduce.shuffle.ssl.enabled";

#[derive(Debug)]
pub(super) struct NativeShuffle {
    names: Vec<String>,
    pub(super) service: Shuffle,
}

impl NativeShuffle {
    pub(super) fn start(
        node: &NmSettings,
        settings: &ShuffleSettings,
        ports: &mut Ports,
    ) -> Result<Self, Error> {
        let address = Address { port: settings.port, ..node.rpc_listener.bind.clone() };
        let (listener, _) = ports.listen(SHUFFLE_KEY, &address)?;
        let tls = settings.tls.clone().map(ironwool_tls::Acceptor::new).transpose();
        let unusable =
            |why: ironwool_tls::Error| Error::Setting { key: TLS_KEY, why: why.to_string() };
        let config = ironwool_shuffle::Config {
            tls: tls.map_err(unusable)?,
            local_dirs: node.local_dirs.clone(),
            keep_alive: settings.keep_alive,
            keep_alive_timeout: settings.keep_alive_timeout,
            stall_timeout: settings.stall_timeout,
            max_connections: settings.max_connections,
            backlog: settings.backlog,
            threads: settings.threads,
            index_cache_bytes: settings.index_cache_bytes,
        };
        let service = Shuffle::serve(listener, config).map_err(|cause| Error::Listen {
            key: SHUFFLE_KEY,
            address: address.to_string(),
            cause: cause.into(),
        })?;
        tracing::info!("serving map outputs on port {}", service.port());
        Ok(Self { names: settings.names.clone(), service })
    }

    pub(super) fn metadata(&self) -> impl Iterator<Item = (String, Bytes)> {
        self.names.iter().map(|name| (name.clone(), Bytes::from_owner(self.service.metadata())))
    }

    pub(super) fn tell(&self, notice: &Notice) {
        match notice {
            Notice::ServiceData { service, application, user, data } => {
                let job = Job { application: *application, user: user.clone() };
                if self.names.contains(service)
                    && let Err(why) = self.service.add_job(job, &data.0)
                {
                    tracing::warn!("{service} cannot serve {application}: {why}");
                }
            }
            Notice::ApplicationEnded(id) => self.service.remove_job(*id),
            // Map outputs outlive the containers that wrote them.
            Notice::ContainerStarted(_) | Notice::ContainerEnded(_) => {}
        }
    }
}
