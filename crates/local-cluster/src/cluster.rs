//! Starts the daemons, and takes them down in order.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use futures_util::future::{join_all, select_all};
use ironwool_nm::NodeManager;
use ironwool_rm::ResourceManager;
use ironwool_settings::{Address, NmSettings, RmSettings, Site};

use crate::folder::Folder;
use crate::site::Properties;
use crate::{Error, homes};

/// Each node has a process, threads and two ports of its own.
pub(crate) const MAX_NODES: usize = 100;

/// Describes a [`LocalCluster`] before it starts.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    program: PathBuf,
    nodes: usize,
    stated: BTreeMap<String, String>,
}

impl Builder {
    /// How many nodes it has: from 1, the default, to 100. They share the machine's memory.
    pub fn nodes(self, nodes: usize) -> Self {
        Self { nodes, ..self }
    }

    /// Sets any key of the site files, but for the daemons' addresses and the nodes' folders.
    pub fn set(mut self, key: impl Into<String>, value: impl ToString) -> Self {
        self.stated.insert(key.into(), value.to_string());
        self
    }

    /// Starts the cluster, and returns once every node takes containers.
    pub async fn start(self) -> Result<LocalCluster, Error> {
        if !(1..=MAX_NODES).contains(&self.nodes) {
            return Err(Error::NodeCount(self.nodes));
        }
        let folder = Folder::create()?;
        let mut properties = Properties::new(folder.path(), self.nodes, self.stated)?;
        let settings = RmSettings::from_site(&properties.site()).map_err(Error::settings)?;
        let rm = ResourceManager::start(settings).await.map_err(Error::resource_manager)?;
        let at = rm.addresses();
        properties.set_addresses([&at.client, &at.scheduler, &at.tracker, &at.admin, &at.web]);

        let (site, conf_dir) = (properties.site(), folder.path().join("conf"));
        let mut cluster = LocalCluster { nodes: Vec::new(), rm, site, conf_dir, folder };
        let started = async {
            properties.write(&cluster.conf_dir)?;
            cluster.start_nodes(&self.program, self.nodes).await
        };
        match started.await {
            Ok(()) => Ok(cluster),
            Err(error) => {
                let _ = cluster.shutdown().await;
                Err(error)
            }
        }
    }
}

/// A running cluster. End it with [`LocalCluster::shutdown`]: dropping it stops it too, but does
/// not wait for its containers to die. They die with this process in any case.
pub struct LocalCluster {
    nodes: Vec<NodeManager>,
    rm: ResourceManager,
    site: Site,
    conf_dir: PathBuf,
    folder: Folder,
}

impl fmt::Debug for LocalCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalCluster").field("conf_dir", &self.conf_dir).finish_non_exhaustive()
    }
}

impl LocalCluster {
    /// `program` is the path of the `ironwool` binary, with which the nodes start containers.
    pub fn builder(program: impl Into<PathBuf>) -> Builder {
        Builder { program: program.into(), nodes: 1, stated: BTreeMap::new() }
    }

    /// The folder of its site files. Containers have it as `HADOOP_CONF_DIR`.
    pub fn conf_dir(&self) -> &Path {
        &self.conf_dir
    }

    /// What those files say.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The ResourceManager's web server.
    pub fn web_address(&self) -> &Address {
        &self.rm.addresses().web
    }

    /// Waits until an error has ended one of the daemons.
    pub async fn stopped(&self) -> Error {
        let nodes = select_all(self.nodes.iter().map(|node| Box::pin(node.stopped())));
        tokio::select! {
            error = self.rm.stopped() => Error::resource_manager(error),
            (error, ..) = nodes => Error::node_manager(error),
        }
    }

    /// Kills the containers, stops the daemons, and removes every file.
    pub async fn shutdown(self) -> Result<(), Error> {
        join_all(self.nodes.iter().map(NodeManager::shutdown)).await;
        self.rm.shutdown().await;
        self.folder.remove()
    }

    async fn start_nodes(&mut self, program: &Path, count: usize) -> Result<(), Error> {
        let mut settings = NmSettings::from_site(&self.site).map_err(Error::settings)?;
        for finding in &settings.findings {
            tracing::warn!(target: "settings", "{finding}");
        }
        // Nothing would come back for the containers, so they must die with this process.
        if settings.recovery.take().is_some() {
            let key = "yarn.nodemanager.recovery.enabled";
            tracing::warn!(target: "settings", "{key} is ignored by the nodes of a local cluster");
        }
        settings.environment.extend(homes::missing_variables());
        let conf_dir = self.conf_dir.display().to_string();
        settings.environment.push(("HADOOP_CONF_DIR".to_owned(), conf_dir));

        for number in 1..=count {
            let home = self.folder.path().join(format!("node{number}"));
            settings.local_dirs = vec![home.join("local")];
            settings.log_dirs = vec![home.join("logs")];
            let node = NodeManager::start(settings.clone(), program).await;
            self.nodes.push(node.map_err(Error::node_manager)?);
        }
        for node in &self.nodes {
            node.registered().await.map_err(Error::node_manager)?;
        }
        Ok(())
    }
}
