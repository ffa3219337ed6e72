//! A master's calls about one container: start, stop, status, update and signal.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironwool_model::{
    AttemptId, ContainerId, ContainerStatus, ContainerTokenIdentifier, ExitStatus, LaunchContext,
    LocalizationStatus, NodeTokenIdentifier, Refusal, RefusalKind, Signal,
};

use crate::container::{Container, Diagnostics, HeldFiles, Phase, Version};
use crate::retry::Retries;
use crate::saving::Change;
use crate::shares::Meter;
use crate::vetting::{self, quoted};
use crate::{ApplicationStage, Effect, Node};

/// How many containers a node holds at once, waiting ones included.
const MAX_CONTAINERS: usize = 16_384;

impl Node {
    /// Starts the container of a genuine token.
    ///
    /// A launch context that cannot run is not refused: its container ends at once and says why,
    /// as in Apache, so that frameworks count it as a failure and do not ask again for ever.
    pub fn start(
        &mut self,
        caller: &NodeTokenIdentifier,
        grant: ContainerTokenIdentifier,
        launch: LaunchContext,
    ) -> Result<(), Refusal> {
        let id = grant.container;
        self.check_grant(caller.attempt, &grant, "start")?;
        self.check_first_start(&grant)?;
        self.check_services(&launch)?;
        let key = self.node_key(caller)?;

        self.used_ids.insert(id, grant.expires);
        let application = self.applications.get_or_add(id.application(), &grant.user, &launch.acls);
        let (user, stage) = (application.user.clone(), application.stage);
        self.applications.keep_node_key(caller.attempt, key);
        if stage == ApplicationStage::Running {
            self.expect_logs(&grant, &launch);
        }
        let launch = Arc::new(launch);
        let mut container = self.new_container(grant, user, launch.clone());
        if stage != ApplicationStage::Running {
            container.diagnostics.add("The container was not started: its application has ended.");
            self.finish(container, ExitStatus::KILLED_AFTER_APPLICATION_END);
        } else if let Err(flaw) = vetting::check_launch(&launch, 0) {
            container.diagnostics.add(&format!("The container was refused. {}", flaw.why));
            self.finish(container, flaw.status);
        } else {
            self.changes.note(Change::Launch(id));
            self.announce_service_data(&container, &launch);
            self.announce_start(&container);
            container.current.files = self.acquire_files(&mut container, &launch.local_resources);
            self.proceed_if_localized(container);
        }
        Ok(())
    }

    /// Kills a container. One that has lately ended needs no killing, which is a success too.
    pub fn stop(&mut self, caller: AttemptId, id: ContainerId) -> Result<(), Refusal> {
        check_owner(caller, id, "stop")?;
        if !self.has_started(id) {
            return Err(self.unknown(id));
        }
        self.kill(id, ExitStatus::KILLED_BY_MASTER, "The container was stopped by its master.");
        Ok(())
    }

    /// A container's status, until its master has heard of its end from the ResourceManager.
    pub fn status(&self, caller: AttemptId, id: ContainerId) -> Result<ContainerStatus, Refusal> {
        check_owner(caller, id, "ask about")?;
        self.container(id).map(|view| view.status).ok_or_else(|| self.unknown(id))
    }

    /// How far each of a container's files has come.
    pub fn localization_statuses(
        &self,
        caller: AttemptId,
        id: ContainerId,
    ) -> Result<Vec<LocalizationStatus>, Refusal> {
        check_owner(caller, id, "ask about")?;
        let live = self.containers.get(&id).map(|container| container.localization_statuses());
        let ended = || Some(self.completions.all.get(&id)?.localization.clone());
        live.or_else(ended).ok_or_else(|| self.unknown(id))
    }

    /// Gives a container the size and execution type of a genuine, newer token.
    pub fn update(
        &mut self,
        caller: &NodeTokenIdentifier,
        grant: ContainerTokenIdentifier,
    ) -> Result<(), Refusal> {
        self.check_grant(caller.attempt, &grant, "update")?;
        let key = self.node_key(caller)?;
        self.applications.keep_node_key(caller.attempt, key);
        self.apply_update(grant)
    }

    /// Signals a container's command. As in Apache, a container that does not run is no error.
    pub fn signal(
        &mut self,
        caller: AttemptId,
        id: ContainerId,
        signal: Signal,
    ) -> Result<(), Refusal> {
        check_owner(caller, id, "signal")?;
        self.send_signal(id, signal, "its master");
        Ok(())
    }

    /// Gives a container what a newer token says. The ResourceManager's orders come here directly.
    pub fn apply_update(&mut self, grant: ContainerTokenIdentifier) -> Result<(), Refusal> {
        let id = grant.container;
        let mut container = self.take(id).ok_or_else(|| self.unknown(id))?;
        let old = &container.grant;
        if grant.version <= old.version {
            let why =
                format!("{id} is at version {}; its token gives {}", old.version, grant.version);
            self.put(container);
            return Err(RefusalKind::General.because(why));
        }
        if old.resource != grant.resource && old.resource.fits_in(&grant.resource) {
            self.increased.insert(id);
            self.effects.push(Effect::Increased(id));
        }
        if let Phase::Queued { since } = &mut container.phase
            && grant.execution_type != container.grant.execution_type
        {
            *since = self.now.steady;
        }
        // This token could start the container too.
        self.used_ids.insert(id, grant.expires);
        let old_share = container.share();
        container.grant = grant;
        if container.is_running() && container.share() != old_share {
            self.effects.push(Effect::Resize(id, container.share()));
        }
        self.put(container);
        Ok(())
    }

    pub(crate) fn send_signal(&mut self, id: ContainerId, signal: Signal, sender: &str) {
        let Some(mut container) = self.take(id) else { return };
        if container.is_running() {
            container.diagnostics.add(&format!("The container got {signal} from {sender}."));
            self.effects.push(Effect::Signal(id, signal));
        }
        self.put(container);
    }

    fn check_grant(
        &self,
        caller: AttemptId,
        grant: &ContainerTokenIdentifier,
        verb: &str,
    ) -> Result<(), Refusal> {
        let id = grant.container;
        let rm_identifier = self.standing.rm_identifier()?;
        if grant.node != self.config.id {
            let why = format!("the token of {id} is not for the node {}", self.config.id);
            return Err(RefusalKind::InvalidToken.because(why));
        }
        check_owner(caller, id, verb)?;
        if grant.expires < self.now.wall {
            return Err(RefusalKind::General.because(format!(
                "the token of {id} expired {} ms ago by this node's clock; if it was granted just \
                 now, the cluster's clocks disagree",
                self.now.wall.since(grant.expires).as_millis()
            )));
        }
        if grant.rm_identifier != rm_identifier {
            let why = format!("{id} was granted by an earlier ResourceManager than this node's");
            return Err(RefusalKind::InvalidContainer.because(why));
        }
        Ok(())
    }

    fn check_first_start(&self, grant: &ContainerTokenIdentifier) -> Result<(), Refusal> {
        let id = grant.container;
        let why = if self.has_started(id) {
            format!("{id} has already been started on this node")
        } else if !vetting::is_folder_name(&grant.user) {
            format!("the user name {} cannot name a folder", quoted(&grant.user))
        } else if self.containers.len() >= MAX_CONTAINERS {
            format!("this node holds {MAX_CONTAINERS} containers, which is its limit")
        } else if self.completions.undelivered() >= MAX_CONTAINERS {
            format!("the ResourceManager has yet to hear of {MAX_CONTAINERS} ends on this node")
        } else {
            return Ok(());
        };
        Err(RefusalKind::General.because(why))
    }

    fn new_container(
        &mut self,
        grant: ContainerTokenIdentifier,
        user: Arc<str>,
        launch: Arc<LaunchContext>,
    ) -> Box<Container> {
        self.arrivals += 1;
        let limit_bytes = self.config.diagnostics_limit_bytes;
        Box::new(Container {
            grant,
            user,
            arrival: self.arrivals,
            phase: Phase::Localizing { since: self.now.steady },
            tokens: launch.tokens.clone(),
            current: Version { launch, files: BTreeMap::new() },
            previous: None,
            files: HeldFiles::default(),
            retries: Retries::default(),
            gpus: Vec::new(),
            meter: Meter::default(),
            exit_status: ExitStatus::INVALID,
            diagnostics: Diagnostics { text: String::new(), limit_bytes },
            acknowledged: false,
        })
    }

    fn has_started(&self, id: ContainerId) -> bool {
        self.is_live(id) || self.completions.all.contains_key(&id) || self.used_ids.contains(id)
    }

    fn unknown(&self, id: ContainerId) -> Refusal {
        let why = if self.has_started(id) { "has ended" } else { "is not known to this node" };
        RefusalKind::General.because(format!("{id} {why}"))
    }
}

/// Any attempt may handle the containers of any attempt of its application.
pub(crate) fn check_owner(caller: AttemptId, id: ContainerId, verb: &str) -> Result<(), Refusal> {
    if caller.application == id.application() {
        return Ok(());
    }
    let why = format!("{caller} may not {verb} {id}, which belongs to another application");
    Err(RefusalKind::General.because(why))
}
