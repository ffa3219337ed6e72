//! All of the daemon's start that blocks: the disks, the stored state, the ports and the helpers.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use ironwool_model::{ContainerId, NodeId};
use ironwool_nm_core::{Config, Effect, Node};
use ironwool_settings::{Address, NmSettings};
use tokio::sync::Notify;

use crate::Error;
use crate::aggregation::{self, Leftover, Note, Uploader};
use crate::claim::{self, Claim};
use crate::containment::Containment;
use crate::driver::{Clock, Core, Driver, Workers};
use crate::health::Role;
use crate::janitor::Janitor;
use crate::launch::{NodeEnvironment, Preparer};
use crate::layout::Layout;
use crate::localizer::Localizer;
use crate::processes::{LauncherEnd, Processes};
use crate::recovery::{Inheritance, leftovers, supervisors};
use crate::services::Services;
use crate::users;

pub(crate) const RPC_KEY: &str = "yarn.nodemanager.address";

/// A node that has taken over from its last run, and does not answer yet.
pub(crate) struct Ready {
    pub(crate) id: NodeId,
    pub(crate) web_address: Address,
    pub(crate) rpc: TcpListener,
    pub(crate) web: TcpListener,
    pub(crate) driver: Driver,
    /// What the driver has to do first.
    pub(crate) effects: Vec<Effect>,
    pub(crate) launcher: LauncherEnd,
    pub(crate) claim: Claim,
}

pub(crate) fn get_ready(
    program: &Path,
    settings: &NmSettings,
    core: &Core,
) -> Result<Ready, Error> {
    let mut launcher = Command::new(program);
    launcher.arg("launcher");
    let containment = Containment::establish(settings)?;
    containment.hand_to(&mut launcher);
    let (users, launcher) = users::take_office(program, settings, launcher)?;
    let (mut layout, mut claim) = claim::claim(settings)?;
    layout.users = users;
    let Inheritance { snapshot, continuity, mut ports, lost_records, store } =
        Inheritance::read(settings.recovery.as_ref(), &layout)?;
    let (rpc, rpc_port) = ports.listen(RPC_KEY, &settings.rpc_listener.bind)?;
    let (web, web_port) = ports.listen(settings.http.address_key, &settings.web_listener.bind)?;
    let id = NodeId::new(settings.rpc_listener.advertised(rpc_port).host, rpc_port);

    let (config, clock) = (config(settings, id.clone(), web_port), Clock::start());
    let mut node = Node::restore(config, snapshot, continuity, clock.now());
    let (mut effects, mut notices, mut adopted) = (Vec::new(), Vec::new(), BTreeSet::new());
    for effect in node.take_effects() {
        match effect {
            // The journal begins with the whole state.
            Effect::Store(_) => {}
            Effect::Announce(notice) => notices.push(notice),
            Effect::Adopt { container, .. } => {
                adopted.insert(container);
                effects.push(effect);
            }
            _ => effects.push(effect),
        }
    }
    let is_resumed = store.as_ref().is_some_and(|store| store.is_resumed);
    let running = supervisors::take_stock(&layout, adopted, lost_records, store.as_ref())?;
    clear_disks(&mut claim, &layout, &node, is_resumed, &running)?;

    let layout = Arc::new(layout);
    let janitor = Janitor::start(layout.clone());
    if settings.delete_delay.is_some() {
        janitor.remove(std::mem::take(&mut claim.trash));
    }
    let mut environment = NodeEnvironment::new(settings, id.clone(), web_port);
    environment.gpu_names = containment.gpu_names();
    environment.services = Arc::new(Services::start(settings, &layout, &mut ports, notices)?);
    let uploader = Uploader::new(program, settings, &id, &layout)?;
    let keeper = store.map(|store| store.begin(ports, &node)).transpose()?;

    // The core has these noted anew. Any other note is of logs that no stored state knows.
    let is_known = |application| node.uploads_logs_of(application);
    let log_disks = layout.disks.reachable(Role::Logs);
    Note::discard(&log_disks, claim.shares_logs.then_some(&id), is_known);
    if let Some(uploader) = uploader.clone().filter(|_| !claim.shares_logs) {
        let leftovers = Leftover::find(&log_disks);
        let janitor = settings.delete_delay.map(|_| janitor.clone());
        let catch_up = async move { uploader.catch_up(leftovers, janitor).await };
        tokio::spawn(core.clone().while_it_runs(catch_up));
    }

    let localizer = Arc::new(Localizer::new(program, settings, layout.clone()));
    let preparer = Arc::new(Preparer { layout, environment });
    let (processes, launcher) = Processes::start(launcher, containment, settings, &preparer, core)?;
    let news = Arc::new(Notify::new());
    let workers = Workers { preparer, localizer, uploader, processes, janitor, news };
    let driver = Driver::new(node, clock, keeper, core.clone(), workers);
    let web_address = settings.web_listener.advertised(web_port);
    Ok(Ready { id, web_address, rpc, web, driver, effects, launcher, claim })
}

fn clear_disks(
    claim: &mut Claim,
    layout: &Layout,
    node: &Node,
    is_resumed: bool,
    running: &BTreeSet<ContainerId>,
) -> Result<(), Error> {
    for disk in &layout.disks.reachable(Role::Local) {
        let leftovers = match is_resumed || !running.is_empty() {
            true => [leftovers::unknown_on(disk, node, running), layout.users.outdated_on(disk)]
                .concat(),
            false => leftovers::all_on(disk),
        };
        claim.clear_local(layout, disk, leftovers)?;
    }
    let noted = BTreeSet::from_iter(Note::applications(&layout.disks.reachable(Role::Logs)));
    claim.clear_logs(layout, |id| noted.contains(&id) || node.application(id).is_some())
}

fn config(settings: &NmSettings, id: NodeId, http_port: u16) -> Config {
    Config {
        id,
        http_port,
        capacity: settings.capacity.clone(),
        gpus: (settings.limits.gpus.as_ref())
            .map(|gpus| gpus.iter().filter(|gpu| gpu.is_offered).map(|gpu| gpu.number).collect()),
        sigkill_delay: settings.sigkill_delay,
        opportunistic_queue_length: settings.opportunistic_queue_length,
        cache_target_bytes: settings.cache_target_bytes,
        downloads_per_application: settings.fetch_threads,
        diagnostics_limit_bytes: settings.diagnostics_limit_chars,
        retry_minimum_interval: settings.retry_minimum_interval,
        delete_delay: settings.delete_delay,
        log_retention: settings.log_retention,
        aggregation: settings.aggregation.as_ref().map(aggregation::config),
        aux_services: settings.services.names().cloned().collect(),
        recovers: settings.recovery.is_some(),
    }
}
