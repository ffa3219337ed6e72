//! Hands the core's effects to the tasks that call other daemons.

use std::sync::Arc;

use ironwool_access::Account;
use ironwool_delegation::Issuers;
use ironwool_rm_core::Effect;
use ironwool_settings::RmSettings;
use tokio_util::sync::CancellationToken;

use crate::event_loop::CoreHandle;
use crate::launch::MasterLauncher;
use crate::renewer::Renewer;
use crate::timeline::{self, Publisher};

/// Errands end with the term, at `stop`, since the next leader makes its own.
pub(crate) fn dispatcher(
    core: &CoreHandle,
    settings: &Arc<RmSettings>,
    account: &Account,
    stop: CancellationToken,
) -> impl FnMut(Effect) + use<> {
    let site = &settings.renewer;
    let user = settings.access.own_user.clone().unwrap_or_else(ironwool_accounts::own_user_name);
    let principal = account.login().map_or(user.as_str(), |login| login.principal()).to_owned();
    let issuers = Issuers::new(site.issuers.clone(), user, account.client_security(), site.timeout);
    let server = timeline::scope(site).and(site.issuers.timeline.clone());
    if site.publishes && server.is_none() {
        let key = "yarn.system-metrics-publisher.enabled";
        tracing::warn!(target: "settings", "{key} has no effect: version 1 of the timeline service is off");
    }
    let publisher = server.map(|server| Publisher::start(issuers.clone(), server));
    let renewer = Renewer::new(core.clone(), site, issuers, principal);
    let launcher = MasterLauncher::new(core.clone(), settings.clone());
    move |effect| match (effect, &publisher) {
        (Effect::LaunchMaster(master), _) => drop(tokio::spawn(launcher.clone().launch(*master))),
        (Effect::Errand(errand), _) => {
            tokio::spawn(stop.clone().run_until_cancelled_owned(renewer.clone().run(*errand)));
        }
        (Effect::Publish(milestones), Some(publisher)) => {
            milestones.into_iter().for_each(|milestone| publisher.publish(milestone));
        }
        // The event loop carries out the others itself.
        _ => {}
    }
}
