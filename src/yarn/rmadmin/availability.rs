//! The flags that ask for, and change, the parts that several ResourceManagers play.

use std::io::{self, Write};

use anyhow::{Context, bail, ensure};
use futures_util::future::join_all;
use ironwool_client::AdminClient;
use ironwool_client::model::ServiceState;
use serde_json::json;

use crate::yarn::session::Session;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// Print whether a ResourceManager is active or a standby (also -getServiceState)
    #[arg(long, alias = "getServiceState", value_name = "ID", group = "action")]
    get_service_state: Option<String>,

    /// Print that for every ResourceManager (also -getAllServiceState)
    #[arg(long, alias = "getAllServiceState", group = "action")]
    get_all_service_state: bool,

    /// Fail if a ResourceManager cannot play its part (also -checkHealth)
    #[arg(long, alias = "checkHealth", value_name = "ID", group = "action")]
    check_health: Option<String>,

    /// Make the ResourceManager ID the active one (also -transitionToActive)
    #[arg(long, alias = "transitionToActive", groups = ["action", "transition"], requires = "id")]
    transition_to_active: bool,

    /// Make the ResourceManager ID a standby (also -transitionToStandby)
    #[arg(long, alias = "transitionToStandby", groups = ["action", "transition"], requires = "id")]
    transition_to_standby: bool,

    /// Make it active without asking whether another one is
    #[arg(long, requires = "transition_to_active")]
    forceactive: bool,

    /// Make a transition although failover is automatic
    #[arg(long, requires = "transition")]
    forcemanual: bool,

    /// The ResourceManager of a transition, as yarn.resourcemanager.ha.rm-ids names it
    #[arg(requires = "transition")]
    id: Option<String>,
}

impl Flags {
    pub(super) async fn run(
        &self,
        admin: &AdminClient,
        session: &mut Session,
    ) -> anyhow::Result<()> {
        let Some(flag) = self.action() else { return Ok(()) };
        if session.settings.rm_ids.is_empty() {
            session
                .out
                .line(format_args!("Cannot run -{flag} when ResourceManager HA is not enabled"));
            bail!("yarn.resourcemanager.ha.enabled is false");
        }
        if let Some(id) = &self.get_service_state {
            let state = admin.service_status(id).await?.state;
            session.out.json(|| json!({ "id": id, "state": state.name() }));
            session.out.line(state);
        } else if let Some(id) = &self.check_health {
            admin.check_health(id).await?;
        } else if let Some(id) = &self.id {
            self.transition(id, admin, session).await?;
        } else {
            list_states(admin, session).await;
        }
        Ok(())
    }

    fn action(&self) -> Option<&'static str> {
        let actions = [
            ("getServiceState", self.get_service_state.is_some()),
            ("getAllServiceState", self.get_all_service_state),
            ("checkHealth", self.check_health.is_some()),
            ("transitionToActive", self.transition_to_active),
            ("transitionToStandby", self.transition_to_standby),
        ];
        actions.into_iter().find_map(|(flag, is_named)| is_named.then_some(flag))
    }

    async fn transition(
        &self,
        id: &str,
        admin: &AdminClient,
        session: &Session,
    ) -> anyhow::Result<()> {
        if self.forcemanual {
            confirm()?;
        } else if session.settings.automatic_failover {
            bail!("failover is automatic here; --forcemanual makes the transition all the same");
        }
        if self.transition_to_standby {
            return Ok(admin.transition_to_standby(id, self.forcemanual).await?);
        }
        let others = session.settings.rm_ids.iter().filter(|other| *other != id);
        for other in others.filter(|_| !self.forceactive) {
            let status = admin.service_status(other).await.with_context(|| {
                format!("{other} may be active; --forceactive goes on without asking it")
            })?;
            ensure!(status.state != ServiceState::Active, "{other} is already active");
        }
        Ok(admin.transition_to_active(id, self.forcemanual).await?)
    }
}

/// One that does not answer gets a line too, and is no failure of the command.
async fn list_states(admin: &AdminClient, Session { settings, out, .. }: &mut Session) {
    let statuses = join_all(settings.rm_ids.iter().map(|id| admin.service_status(id))).await;
    let mut objects = Vec::new();
    for (id, status) in settings.rm_ids.iter().zip(statuses) {
        let rm = settings.resource_managers.iter().find(|rm| rm.id.as_ref() == Some(id));
        let address = rm.map(|rm| rm.admin.to_string()).unwrap_or_default();
        let state = status.as_ref().map(|status| status.state.name()).map_err(ToString::to_string);
        match &state {
            Ok(state) => out.line(format_args!("{address:<50} {state:<10}")),
            Err(why) => out.line(format_args!("{address:<50} Failed to connect: {why}")),
        }
        let (state, error) = (state.as_ref().ok(), state.as_ref().err());
        objects.push(json!({ "id": id, "address": address, "state": state, "error": error }));
    }
    out.json(|| objects.into());
}

/// Scripts written for Apache's command answer its question on stdin.
fn confirm() -> anyhow::Result<()> {
    let _ = write!(io::stderr(), "--forcemanual overrules the election. Go on? (Y or N) ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    let agrees = ["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes));
    ensure!(agrees, "nothing was changed");
    Ok(())
}
