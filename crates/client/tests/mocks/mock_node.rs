//! A node's container port that is not ready at first.

use std::sync::atomic::{AtomicU32, Ordering};

use ironwool_hadoop_rpc::{Caller, RemoteException, TokenOwner, TokenVerifier};
use ironwool_model::*;
use ironwool_wire::*;

use crate::mock_scheduler::ATTEMPT;
use crate::{refuse, unserved};

type Reply<T> = Result<T, RemoteException>;

pub(crate) struct MockNode {
    pub(crate) starts_until_ready: AtomicU32,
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
        let outcomes = Outcomes { succeeded: vec![id], failed: Vec::new() };
        Ok(StartOutcomes { outcomes, services: [("shuffle".into(), "port".into())].into() })
    }

    async fn stop(&self, _: &Caller, ids: Vec<ContainerId>) -> Reply<Outcomes> {
        let failed = vec![(ids[0], RefusalKind::General.because("not on this node"))];
        Ok(Outcomes { succeeded: Vec::new(), failed })
    }

    async fn statuses(&self, _: &Caller, _: Vec<ContainerId>) -> Reply<Outcomes<ContainerStatus>> {
        std::future::pending().await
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
