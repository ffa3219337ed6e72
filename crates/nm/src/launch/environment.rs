//! The variables that a container gets from its node, and what the site adds to its own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ironwool_model::NodeId;
use ironwool_nm_core::{LaunchPlan, TOKENS_FILE};
use ironwool_settings::NmSettings;

use super::variables::substitute;
use crate::layout::{Layout, PRELAUNCH_ERR, PRELAUNCH_OUT};
use crate::services::Services;

/// The part of the environment that is the same for all containers.
#[derive(Debug, Default)]
pub(crate) struct NodeEnvironment {
    pub(super) node: NodeId,
    pub(super) http_port: u16,
    /// The daemon's own variables, which the site's additions may name.
    pub(super) own: BTreeMap<String, String>,
    /// Those of them that containers inherit.
    pub(crate) whitelisted: Vec<(String, String)>,
    pub(super) additions: Vec<(String, String)>,
    pub(super) forced_path: Option<String>,
    pub(super) home: String,
    pub(super) add_opens: bool,
    pub(crate) services: Arc<Services>,
    /// The name of each GPU, where containers must be told which are theirs.
    pub(crate) gpu_names: Option<BTreeMap<u32, String>>,
}

impl NodeEnvironment {
    pub(crate) fn new(settings: &NmSettings, node: NodeId, http_port: u16) -> Self {
        let mut own: BTreeMap<_, _> = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .chain(settings.environment.iter().cloned())
            .collect();
        // Hadoop's start scripts set this, and the default `admin-env` hands it on. Without it, a
        // JVM takes far more memory.
        own.entry("MALLOC_ARENA_MAX".to_owned()).or_insert_with(|| "4".to_owned());
        let inherited = |name: &String| Some((name.clone(), own.get(name)?.clone()));
        Self {
            node,
            http_port,
            whitelisted: settings.env_whitelist.iter().filter_map(inherited).collect(),
            additions: settings.admin_env.clone(),
            forced_path: settings.force_path.clone(),
            home: settings.user_home_dir.clone(),
            add_opens: settings.add_opens,
            services: Arc::default(),
            gpu_names: None,
            own,
        }
    }

    /// The variables that no container can override, in Apache's order.
    pub(super) fn defined_for(&self, plan: &LaunchPlan, layout: &Layout) -> Vec<(String, String)> {
        let (id, user) = (plan.container, &*plan.user);
        let (work, logs) = (layout.work_folder(user, id), layout.log_folder(id));
        let fixed = [
            ("PRELAUNCH_OUT", list([logs.join(PRELAUNCH_OUT)])),
            ("PRELAUNCH_ERR", list([logs.join(PRELAUNCH_ERR)])),
            ("HADOOP_TOKEN_FILE_LOCATION", list([work.join(TOKENS_FILE)])),
            ("CONTAINER_ID", id.to_string()),
            ("NM_PORT", self.node.port.to_string()),
            ("NM_HOST", self.node.host.to_string()),
            ("NM_HTTP_PORT", self.http_port.to_string()),
            ("LOCAL_DIRS", list(layout.application_folders(user, id))),
            // Joining nothing gives the final slash that Apache's have.
            (
                "LOCAL_USER_DIRS",
                list(layout.user_folders(user, id).into_iter().map(|folder| folder.join(""))),
            ),
            ("LOG_DIRS", list(layout.log_folders(id))),
            ("USER", user.to_owned()),
            ("LOGNAME", user.to_owned()),
            ("HOME", self.home.clone()),
            ("PWD", list([work])),
            ("LOCALIZATION_COUNTERS", plan.counters.to_string()),
        ];
        let metadata = self.services.metadata().into_iter();
        let services =
            metadata.map(|(name, data)| (format!("NM_AUX_SERVICE_{name}"), STANDARD.encode(data)));
        let gpus = self.gpu_names.as_ref().map(|names| {
            let own = plan.gpus.iter().filter_map(|gpu| names.get(gpu).map(String::as_str));
            ("CUDA_VISIBLE_DEVICES", Vec::from_iter(own).join(","))
        });
        fixed
            .into_iter()
            .chain(gpus)
            .map(|(name, value)| (name.to_owned(), value))
            .chain(services)
            .collect()
    }

    /// A container's own variables, with the site's `admin-env` and `force.path` applied.
    pub(super) fn amend(&self, variables: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        let mut variables = variables.clone();
        for (name, addition) in &self.additions {
            let lookup =
                |name: &str| variables.get(name).or(self.own.get(name)).map(String::as_str);
            let addition = substitute(addition, lookup);
            let value = match variables.get(name) {
                Some(value) => format!("{value}:{addition}"),
                None => addition,
            };
            variables.insert(name.clone(), value);
        }
        if let Some(forced) = &self.forced_path {
            let path = variables.get("PATH").filter(|path| !path.is_empty());
            let path = format!("{forced}:{}", path.map_or("$PATH", String::as_str));
            variables.insert("PATH".to_owned(), path);
        }
        variables
    }
}

fn list(paths: impl IntoIterator<Item = PathBuf>) -> String {
    let paths: Vec<_> = paths.into_iter().map(|path| path.display().to_string()).collect();
    paths.join(",")
}
