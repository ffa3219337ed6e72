//! A node's container port that is not ready at first.

use std::sync::atomic::{AtomicU32, Ordering};

use ironwool_hadoop_rpc::{Caller, RemoteException, TokenOwner, TokenVerifier};
use ironwool_model::*;
use ironwool_wire::*;

use crate::mock_scheduler::ATTEMPT;
use crate::{refuse, unserved};

type Reply<T> = Result<T, RemoteException>;

#[derive(Default)]
pub(crate) struct MockNode {
    pub(crate) starts_until_ready: AtomicU32,
    /// If set, it never answers a start, but tells the test that it has it.
    pub(crate) swallows_starts: Option<tokio::sync::Notify>,
    /// If set, it refuses starts, and a status either with this or, if it is empty, not at all.
    pub(crate) refuses_starts: Option<&'static str>,
}

impl TokenVerifier for MockNode {
    async fn verify(&self, identifier: &[u8]) -> Reply<TokenOwner> {
        let password = password_of(identifier, &MasterKey::default());
        Ok(TokenOwner { password, user: ATTEMPT.to_string(), real_user: None })
    }
}

impl ContainerService for MockNode {
    async fn start(&self, _: &Caller, requests: Vec<StartRequest>) -> Reply<StartOutcomes> {
        let count_down = |left: u32| left.checked_sub(1);
        if self
            .starts_until_ready
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, count_down)
            .is_ok()
        {
            return refuse(RefusalKind::NodeNotReady, "not registered yet");
        }
        let id =
            ContainerTokenIdentifier::from_bytes(&requests[0].token.identifier).unwrap().container;
        if let Some(swallowed) = &self.swallows_starts {
            swallowed.notify_one();
            return std::future::pending().await;
        }
        let mut outcomes = Outcomes { succeeded: vec![id], failed: Vec::new() };
        outcomes
            .failed
            .extend(self.refuses_starts.map(|_| (id, RefusalKind::General.because("no"))));
        Ok(StartOutcomes { outcomes, services: [("shuffle".into(), "port".into())].into() })
    }

    async fn stop(&self, _: &Caller, ids: Vec<ContainerId>) -> Reply<Outcomes> {
        let failed = vec![(ids[0], RefusalKind::General.because("not on this node"))];
        Ok(Outcomes { succeeded: Vec::new(), failed })
    }

    async fn statuses(
        &self,
        _: &Caller,
        ids: Vec<ContainerId>,
    ) -> Reply<Outcomes<ContainerStatus>> {
        let Some(why) = self.refuses_starts else { return std::future::pending().await };
        let succeeded = vec![ContainerStatus { id: ids[0], ..Default::default() }];
        let failed = (!why.is_empty()).then(|| (ids[0], RefusalKind::General.because(why)));
        Ok(Outcomes { succeeded, failed: Vec::from_iter(failed) })
    }

    unserved! {
        update(Vec<Token>) -> Outcomes;
        increase(Vec<Token>) -> Outcomes;
        signal(SignalRequest) -> ();
        localize(LocalizeRequest) -> ();
        localizations(Vec<ContainerId>) -> Outcomes<Localizations>;
        reinitialize(ReinitializeRequest) -> ();
        restart(ContainerId) -> ();
        rollback(ContainerId) -> ();
        commit(ContainerId) -> ();
    }
}
