//! What the node's auxiliary services are told, and the refusal of data for one that it lacks.

use std::sync::Arc;

use ironwool_model::{
    ApplicationId, ContainerId, LaunchContext, Refusal, RefusalKind, Resource, Secret,
};

use crate::container::Container;
use crate::vetting::quoted;
use crate::{Effect, Node};

/// News for the auxiliary services.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// A launch context has data for one service. As in Apache, every such context repeats it.
    ServiceData {
        /// The service's name.
        service: String,
        /// The container's application.
        application: ApplicationId,
        /// Its owner, whose name is safe as the name of a folder.
        user: Arc<str>,
        /// What the context holds.
        data: Secret,
    },
    /// The node has taken a container on.
    ContainerStarted(ContainerFacts),
    /// A container has ended. One that was refused ends without having started.
    ContainerEnded(ContainerId),
    /// An application has ended, and has no container left.
    ApplicationEnded(ApplicationId),
}

/// What services learn of a container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerFacts {
    /// The container.
    pub id: ContainerId,
    /// Its owner.
    pub user: Arc<str>,
    /// Its size at the start.
    pub resource: Resource,
    /// Whether it holds its application's master.
    pub is_master: bool,
}

impl Node {
    pub(crate) fn check_services(&self, launch: &LaunchContext) -> Result<(), Refusal> {
        let mut names = launch.service_data.keys();
        let Some(name) = names.find(|name| !self.config.aux_services.contains(name)) else {
            return Ok(());
        };
        Err(RefusalKind::InvalidAuxService.because(format!(
            "the node {} does not run the auxiliary service {}: add it to \
             yarn.nodemanager.aux-services in that node's yarn-site.xml",
            self.config.id,
            quoted(name)
        )))
    }

    pub(crate) fn announce_start(&mut self, container: &Container) {
        self.announce(Notice::ContainerStarted(ContainerFacts {
            id: container.id(),
            user: container.user.clone(),
            resource: container.grant.resource.clone(),
            is_master: container.grant.is_master,
        }));
    }

    pub(crate) fn announce_service_data(&mut self, container: &Container, launch: &LaunchContext) {
        for (service, data) in &launch.service_data {
            self.applications.keep_service_data(container.id().application(), service, data);
            self.announce(Notice::ServiceData {
                service: service.clone(),
                application: container.id().application(),
                user: container.user.clone(),
                data: data.clone(),
            });
        }
    }

    pub(crate) fn announce(&mut self, notice: Notice) {
        if !self.config.aux_services.is_empty() {
            self.effects.push(Effect::Announce(notice));
        }
    }
}
