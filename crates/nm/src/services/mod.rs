//! The node's auxiliary services: Ironwool's own shuffle service.

use std::collections::BTreeMap;
use std::net::TcpListener;

use bytes::Bytes;
use ironwool_nm_core::Notice;
use ironwool_settings::{Address, NmSettings, ShuffleSettings};
use ironwool_shuffle::{Job, Shuffle};

use crate::Error;

const SHUFFLE_KEY: &str = "mapreduce.shuffle.port";

/// What each service tells its users, by its name.
pub(crate) type Metadata = BTreeMap<String, Bytes>;

#[derive(Debug, Default)]
pub(crate) struct Services {
    shuffle: Option<NativeShuffle>,
}

#[derive(Debug)]
struct NativeShuffle {
    names: Vec<String>,
    service: Shuffle,
}

impl Services {
    /// Blocks until all have started.
    pub(crate) fn start(settings: &NmSettings) -> Result<Self, Error> {
        if settings.services.jvm.is_some() {
            let why = "only Ironwool's own shuffle service can run".to_owned();
            return Err(Error::Setting { key: "yarn.nodemanager.aux-services", why });
        }
        let shuffle = settings.services.shuffle.as_ref();
        let shuffle = shuffle.map(|shuffle| NativeShuffle::start(settings, shuffle)).transpose()?;
        Ok(Self { shuffle })
    }

    pub(crate) fn metadata(&self) -> Metadata {
        let mut metadata = Metadata::new();
        if let Some(NativeShuffle { names, service }) = &self.shuffle {
            let port = Bytes::from_owner(service.metadata());
            metadata.extend(names.iter().map(|name| (name.clone(), port.clone())));
        }
        metadata
    }

    /// Never waits.
    pub(crate) fn tell(&self, notice: &Notice) {
        if let Some(shuffle) = &self.shuffle {
            shuffle.tell(notice);
        }
    }
}

impl NativeShuffle {
    fn start(node: &NmSettings, settings: &ShuffleSettings) -> Result<Self, Error> {
        let address = Address { port: settings.port, ..node.rpc_listener.bind.clone() }.to_string();
        let config = ironwool_shuffle::Config {
            local_dirs: node.local_dirs.clone(),
            keep_alive: settings.keep_alive,
            keep_alive_timeout: settings.keep_alive_timeout,
            stall_timeout: settings.stall_timeout,
            max_connections: settings.max_connections,
            backlog: settings.backlog,
            threads: settings.threads,
            index_cache_bytes: settings.index_cache_bytes,
        };
        let service = TcpListener::bind(&address)
            .and_then(|listener| Shuffle::serve(listener, config))
            .map_err(|cause| Error::Listen { key: SHUFFLE_KEY, address, cause: cause.into() })?;
        tracing::info!("serving map outputs on port {}", service.port());
        Ok(Self { names: settings.names.clone(), service })
    }

    fn tell(&self, notice: &Notice) {
        match notice {
            Notice::ServiceData { service, application, user, data } => {
                // Containers run as the node's own user.
                let owner_uid = rustix::process::geteuid().as_raw();
                let job = Job { application: *application, user: user.clone(), owner_uid };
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
