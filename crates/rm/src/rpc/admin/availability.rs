//! The calls that ask for, and change, the part that this ResourceManager plays.

use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_rpc::{Caller, RemoteException};
use ironwool_model::{Refusal, RefusalKind, ServiceState, ServiceStatus, TransitionSource};
use ironwool_wire::{AvailabilityService, exception_of};
use tokio::time::timeout;

use super::{AdminPort, Reply, audit, refuse};
use crate::desk::audited;
use crate::seat::{Seat, View};

impl AvailabilityService for AdminPort {
    async fn status(&self, _: &Caller, (): ()) -> Reply<ServiceStatus> {
        let is_active = self.0.desk().is_ok();
        let not_ready_reason = hindrance(&self.0.view.borrow());
        Ok(ServiceStatus {
            state: if is_active { ServiceState::Active } else { ServiceState::Standby },
            is_ready: not_ready_reason.is_none(),
            not_ready_reason,
        })
    }

    async fn check_health(&self, _: &Caller, (): ()) -> Reply<()> {
        let hindrance = hindrance(&self.0.view.borrow());
        hindrance.map_or(Ok(()), |why| Err(exception(RefusalKind::Io.because(why))))
    }

    async fn become_active(&self, caller: &Caller, source: TransitionSource) -> Reply<()> {
        self.transition(caller, "transitionToActive", source, step_up(self.0.clone())).await
    }

    async fn become_standby(&self, caller: &Caller, source: TransitionSource) -> Reply<()> {
        self.transition(caller, "transitionToStandby", source, step_down(self.0.clone())).await
    }

    fn undeclared_method(&self, caller: &Caller, method: &str) -> RemoteException {
        refuse(caller, method)
    }
}

impl AdminPort {
    async fn transition(
        &self,
        caller: &Caller,
        operation: &str,
        source: TransitionSource,
        change: impl Future<Output = Result<(), Refusal>> + Send + 'static,
    ) -> Reply<()> {
        let objection = match (source, self.0.is_automatic()) {
            (TransitionSource::User, true) => Some("Failover is automatic, so this must be forced"),
            (TransitionSource::Zkfc, false) => {
                Some("Failover is manual, so no controller may do this")
            }
            _ => None,
        };
        let audit = audit(caller, operation).target("RM");
        match objection {
            None => audited(audit, change).await,
            Some(why) => audit.log(Err(RefusalKind::AccessDenied.because(why))),
        }
        .map_err(exception)
    }
}

/// It takes the lock even when told by hand, so no order can make two ResourceManagers active.
async fn step_up(seat: Arc<Seat>) -> Result<(), Refusal> {
    seat.should_lead.send_replace(true);
    if await_part(&seat, ServiceState::Active).await {
        return Ok(());
    }
    if !seat.is_automatic() {
        seat.should_lead.send_replace(false);
    }
    let view = seat.view.borrow();
    let rival = view.rival.as_ref().map(|id| format!("{id:?} holds the election's lock"));
    let why = rival.or_else(|| hindrance(&view)).unwrap_or_else(|| "it took too long".to_owned());
    Err(RefusalKind::Io.because(format!("This ResourceManager did not become active: {why}")))
}

async fn step_down(seat: Arc<Seat>) -> Result<(), Refusal> {
    seat.should_lead.send_replace(false);
    match await_part(&seat, ServiceState::Standby).await {
        true => Ok(()),
        false => Err(RefusalKind::Io.because("This ResourceManager is still active")),
    }
}

/// Waits for as long as the lock of a dead leader can last.
async fn await_part(seat: &Seat, part: ServiceState) -> bool {
    let zookeeper = seat.settings.recovery.as_ref().and_then(|recovery| recovery.zookeeper());
    let patience = zookeeper.map_or(Duration::ZERO, |zookeeper| zookeeper.session_timeout * 2);
    let mut view = seat.view.subscribe();
    let plays_it = view.wait_for(|view| view.desk.is_some() == (part == ServiceState::Active));
    timeout(patience, plays_it).await.is_ok()
}

/// Why it could not be active, even if nobody else were.
fn hindrance(view: &View) -> Option<String> {
    match view.reaches_zookeeper {
        true => view.obstacle.clone(),
        false => Some("it cannot reach ZooKeeper".to_owned()),
    }
}

/// This protocol is not YARN's, and its clients know no `YarnException`.
fn exception(refusal: Refusal) -> RemoteException {
    match refusal.kind {
        RefusalKind::AccessDenied => RemoteException::access_control(refusal.message),
        _ => exception_of(refusal),
    }
}
